"""Telling the user of each alert that is news, once: on standard error, and through the webhook."""

import logging
import time
from collections.abc import Iterable
from typing import Any

from ..observation.store import Store
from .alerts import Alert, alerts_of
from .budget import TimeBudget
from .cameras import Camera
from .clock import HOUR
from .webhook import Webhook

log = logging.getLogger(__name__)

NEWS_S = 3 * HOUR
"""An alert from longer ago is history. This leaves time for a recorder to finish its file, and for a run to read it."""
LAST_DELIVERIES_S = 30.0


def is_news(alert: Alert, camera: Camera) -> bool:
    """A gap between files is never news, since the next file may only be late."""
    if not camera.clock.absolute or (alert.kind == "silent" and not camera.is_live):
        return False
    return -HOUR < time.time() - alert.time < NEWS_S


def announce(store: Store, budgets: Iterable[TimeBudget], webhook: Webhook | None) -> None:
    """Alerts go out only once they are stored, so that a kill can repeat one but never lose one."""
    news = [(budget.camera, alert) for budget in budgets for alert in alerts_of(budget)]
    with store.db:
        for camera, alert in news:
            if is_news(alert, camera) and store.add_alert(_body(alert, camera), pending=webhook is not None):
                log.warning(f"ALERT {camera.name}: {alert.message}")
    if webhook:
        _deliver(store, webhook)


def finish_deliveries(store: Store, webhook: Webhook) -> None:
    deadline = time.monotonic() + LAST_DELIVERIES_S
    _deliver(store, webhook)
    while webhook.waiting and time.monotonic() < deadline:
        time.sleep(0.05)
        _deliver(store, webhook)
    if webhook.waiting:
        log.warning(f"The webhook has not taken {len(webhook.waiting)} alert(s); the same command sends them again")


def _body(alert: Alert, camera: Camera) -> dict[str, Any]:
    identity = f"{camera.name}/{alert.kind}/{alert.behaviour or ''}/{alert.time:.3f}"
    return alert._asdict() | {"camera": camera.name, "time": camera.clock.show(alert.time), "id": identity}


def _deliver(store: Store, webhook: Webhook) -> None:
    with store.db:
        while not webhook.delivered.empty():
            row = webhook.delivered.get()
            store.mark_delivered(row)
            webhook.waiting.discard(row)
    for row, body in store.pending_alerts():
        webhook.send(row, body)
