"""Time: seconds since 1970 where a recording's start is known, and otherwise offsets."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from ..errors import PigzooError

HOUR = 3600

_IN_NAME = re.compile(r"(?<!\d)(20\d\d)[-_./]?(\d\d)[-_./]?(\d\d)[T _./-]*(\d\d)[-_.:h]?(\d\d)[-_.:m]?(\d\d)(Z\b)?")


def parse_zone(name: str | None) -> tzinfo | None:
    """None stands for this computer's zone, as it does in `datetime`."""
    try:
        if found := re.fullmatch(r"(?:UTC|GMT)?([+-])(\d\d?):?(\d\d)?", name or ""):
            return timezone(int(f"{found[1]}1") * timedelta(hours=int(found[2]), minutes=int(found[3] or 0)))
        return ZoneInfo(name) if name else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise PigzooError(f"Unknown time zone {name!r}; write it like Europe/Amsterdam or +08:00") from None


def parse_start(text: str | datetime, zone: tzinfo | None) -> float:
    try:
        start = text if isinstance(text, datetime) else datetime.fromisoformat(text.replace("Z", "+00:00"))
    except ValueError:
        raise PigzooError(f"--start {text!r} is not a time like 2027-01-31T06:00:00") from None
    return (start if start.tzinfo else start.replace(tzinfo=zone)).timestamp()


def time_in_name(path: Path, zone: tzinfo | None) -> float | None:
    """A date and a time of day, year first, in the file's name, or in its folder's name and its own together."""
    for text in (path.stem, f"{path.parent.name}/{path.stem}"):
        found = _IN_NAME.search(text)
        if found and found.end() > len(text) - len(path.stem):
            try:
                year, month, day, hour, minute, second = map(int, found.groups()[:6])
                return datetime(
                    year, month, day, hour, minute, second, 0, timezone.utc if found[7] else zone
                ).timestamp()
            except ValueError:
                continue
    return None


@dataclass(frozen=True)
class Clock:
    """Turns one camera's times into hours, days and text."""

    zone: tzinfo | None
    absolute: bool

    def local(self, time: float) -> datetime:
        return datetime.fromtimestamp(time, timezone.utc).astimezone(self.zone if self.absolute else timezone.utc)

    def hour_start(self, time: float) -> float:
        """Some zones are a half or three quarters of an hour off UTC."""
        offset = (self.local(time).utcoffset() or timedelta()).total_seconds()
        return (time + offset) // HOUR * HOUR - offset

    def day(self, time: float) -> str:
        return self.local(time).date().isoformat() if self.absolute else f"day {int(time // (24 * HOUR)) + 1}"

    def cells(self, time: float) -> tuple[str, float | None]:
        """For tables: the local time as R and Excel read it, and its offset from UTC in hours. Empty if unknown."""
        if not self.absolute:
            return "", None
        local = self.local(time)
        return local.isoformat(" ", "milliseconds")[:23], (local.utcoffset() or timedelta()).total_seconds() / HOUR

    def show(self, time: float) -> str:
        return (
            self.local(time).isoformat(timespec="seconds")
            if self.absolute
            else f"offset {timedelta(seconds=int(time))}"
        )
