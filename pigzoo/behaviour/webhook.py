"""Posting alerts on a thread of their own. An alert stays pending in the store until the webhook has taken it."""

import http.client
import logging
import queue
import re
import threading
import urllib.error
import urllib.request
from contextlib import suppress

from ..errors import require

log = logging.getLogger(__name__)

TIMEOUT_S, LONGEST_WAIT_S = 10, 30


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Following one would turn the POST into a GET, and the alert would count as delivered."""

    def redirect_request(self, *_: object) -> None:
        return None


class Webhook:
    def __init__(self, address: str) -> None:
        plain = re.fullmatch(r"https?://[^\s/@]+(/[!-~]*)?", address)
        require(plain, "--webhook must be an http:// or https:// address, with no spaces, no user and no password")
        self._address = address
        self._outbox: queue.SimpleQueue[tuple[int, str] | None] = queue.SimpleQueue()
        self.delivered: queue.SimpleQueue[int] = queue.SimpleQueue()
        self.waiting: set[int] = set()
        """The rows that were handed over and not yet marked as delivered. Only the caller's thread changes it."""
        threading.Thread(target=self._deliver, daemon=True).start()

    def send(self, row: int, body: str) -> None:
        if row not in self.waiting:
            self.waiting.add(row)
            self._outbox.put((row, body))

    def close(self) -> None:
        self._outbox.put(None)

    def _deliver(self) -> None:
        """One alert that is always refused does not hold up those behind it."""
        failed: list[tuple[int, str]] = []
        wait = 0.5
        while True:
            with suppress(queue.Empty):
                if (alert := self._outbox.get(timeout=wait if failed else None)) is None:
                    return
                if not self._post(*alert, first=True):
                    failed.append(alert)
                continue
            failed = [alert for alert in failed if not self._post(*alert, first=False)]
            wait = min(2 * wait, LONGEST_WAIT_S) if failed else 0.5

    def _post(self, row: int, body: str, first: bool) -> bool:
        try:
            request = urllib.request.Request(self._address, body.encode(), {"Content-Type": "application/json"})
            urllib.request.build_opener(_NoRedirects).open(request, timeout=TIMEOUT_S).close()
        except (OSError, ValueError, http.client.HTTPException) as error:
            # The address often holds a token, so neither it nor a message that might repeat it is shown.
            cause = f"status {error.code}" if isinstance(error, urllib.error.HTTPError) else "no answer"
            if first:
                log.warning(f"The webhook did not take an alert ({cause}); it will be sent again")
            return False
        self.delivered.put(row)
        return True
