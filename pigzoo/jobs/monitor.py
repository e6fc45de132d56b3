"""`pigzoo.monitor`: pen video in; time budgets, events, alerts and a report out."""

from __future__ import annotations

import copy
import hashlib
import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import require
from ..ethogram import Ethogram, Meanings
from ..files import PathLike, exclusive, output_folder, read_yaml
from ..inference.predictor import Predictor
from ..media.sources import Sources
from ..models.zoo import DEFAULT_MODEL
from ..monitoring.cameras import cameras_in
from ..monitoring.clock import parse_start, parse_zone
from ..monitoring.run import Monitor
from ..monitoring.settings import Settings
from ..monitoring.store import open_store
from ..monitoring.tables import write_tables
from ..monitoring.webhook import Webhook
from ..monitoring.zones import check_cameras
from ..workers import Periodic

if TYPE_CHECKING:
    from ..models.detector import Detector

log = logging.getLogger(__name__)

REFRESH_S = 600


@dataclass(frozen=True)
class Monitored:
    out: Path
    summary: dict[str, Any]
    """As in summary.json."""
    failed: list[str]

    def __str__(self) -> str:
        lines = []
        for name, camera in self.summary["cameras"].items():
            shares = sorted(
                ((share, key) for key, share in camera["budget"].get("behaviour", {}).items() if share), reverse=True
            )
            times = f"{camera['observed_s']:.0f} s observed, {camera['unobserved_s']:.0f} s unobserved"
            lines.append(
                f"{name}: {times}, {camera['events']} events, {camera['alerts']} alerts; times are {camera['times']}"
            )
            lines += ["  " + ", ".join(f"{key} {share:.0%}" for share, key in shares)] if shares else []
        return "\n".join([*lines, f"Report: {self.out / 'report.html'}"])


def monitor(
    sources: Sources | Mapping[str, Sources],
    weights: Predictor | Detector | PathLike = DEFAULT_MODEL,
    *,
    out: PathLike,
    every: float = 2.0,
    start: str | datetime | None = None,
    timezone: str | None = None,
    zones: Mapping[str, Any] | PathLike | None = None,
    events: Sequence[str] = (),
    hold: float = 4.0,
    cooldown: float = 300.0,
    silence: float = 60.0,
    webhook: str | None = None,
    video: bool = False,
    duration: float | None = None,
    ethogram: Meanings | None = None,
    **inference: Any,
) -> Monitored:
    """Watch cameras. The same call goes on after a kill, and takes in recordings that were added since.

    sources: one camera each; or a mapping from a camera's name to its sources.
    The other options are those of `pigzoo monitor`, and `inference` is passed to `Predictor`.
    """
    folder, failed = output_folder(out, "monitor"), list[str]()
    require(duration is None or duration > 0, "--duration must be more than 0 seconds")
    cameras = cameras_in(sources, folder, failed)
    for fault in failed:
        log.warning(fault)
    zone = parse_zone(timezone)
    layout = dict(zones if isinstance(zones, Mapping) else read_yaml(Path(zones)) if zones else {})
    check_cameras(layout, [camera.name for camera in cameras])
    predictor = copy.copy(weights) if isinstance(weights, Predictor) else Predictor(weights, **inference)
    predictor.ethogram = Ethogram.of(predictor.ethogram, ethogram)
    settings = Settings(
        model=hashlib.sha256(predictor.card.to_json().encode()).hexdigest(),
        classes=predictor.ethogram.to_mapping(),
        conf=predictor.conf,
        imgsz=predictor.imgsz,
        every=float(every),
        start=None if start is None else parse_start(start, zone),
        timezone=timezone,
        zones=layout,
        events=sorted(events),
        hold=float(hold),
        cooldown=float(cooldown),
        silence=float(silence),
    )
    _announce(settings)
    with ExitStack() as stack:
        if poster := Webhook(webhook) if webhook else None:
            stack.callback(poster.close)
        stack.enter_context(exclusive(folder))
        watch = Monitor(stack.enter_context(open_store(folder, settings)), cameras, predictor, poster, video)
        with Periodic(lambda: _refresh(folder, [*failed, *watch.failed]), REFRESH_S), predictor.sharing_cores():
            watch.run(duration)
        failed += sorted(watch.failed)
        summary = write_results(folder, failed)
        watch.finish_deliveries()
    return Monitored(folder, summary, failed)


def write_results(folder: PathLike, failed: Sequence[str] = ()) -> dict[str, Any]:
    """Write the tables and the report afresh from a folder's monitor.sqlite, and return the summary."""
    from ..reports.monitoring import write_report

    with open_store(Path(folder)) as store:
        store.db.execute("BEGIN")  # one view of the store, while a run may be adding to it
        tallies, summary = write_tables(store)
        write_report(store, tallies, failed)
    return summary


def _refresh(folder: Path, failed: Sequence[str]) -> None:
    try:
        write_results(folder, failed)
    except OSError as error:  # on Windows, a table that is open in Excel cannot be replaced
        log.warning(f"The tables could not be refreshed ({error}); monitoring goes on")


def _announce(settings: Settings) -> None:
    ethogram = settings.ethogram
    if not any(meaning.abnormal for meaning in ethogram.meanings):
        log.warning(
            f"This model has no abnormal class (only {', '.join(ethogram.classes)}), "
            "so it cannot alert to fighting or the like"
        )
    if unknown := [name for name in ethogram.classes if not (ethogram[name].pig or ethogram[name].facility)]:
        log.warning(
            f"{', '.join(unknown)}: unknown to the ethogram, and counted as pigs. --ethogram can say otherwise."
        )
    if settings.timezone is None:
        log.info("Times of day are in this computer's time zone; --timezone sets another")
