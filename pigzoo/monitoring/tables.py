"""The tidy tables and the summary, derived from the store."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import xlsxwriter

from ..files import atomic, csv_rows, write_json
from .store import FORMAT, Store
from .tally import Period, Tally

_WHEN = ("time", "utc_offset_h", "time_s")
_BUDGET = ("observed_s", "by", "name", "pig_s", "share")
HEADERS = {
    "detections": (*_WHEN, "class", "confidence", "x1", "y1", "x2", "y2"),
    "counts": (*_WHEN, "duration_s", "behaviour", "pigs"),
    "budget_hourly": (*_WHEN, *_BUDGET),
    "budget_daily": ("day", *_BUDGET),
    "use_hourly": (*_WHEN, "observed_s", "kind", "name", "pig_s", "occupied_s"),
    "events": ("behaviour", "start", "end", "utc_offset_h", "start_s", "end_s", "duration_s", "pigs", "snapshot"),
    "gaps": ("start", "end", "utc_offset_h", "start_s", "end_s", "duration_s"),
    "alerts": (*_WHEN, "kind", "behaviour", "message", "snapshot"),
}


def write_tables(store: Store) -> tuple[list[Tally], dict[str, Any]]:
    """Rewrite every table and summary.json. Returns each camera's tally, and the summary."""
    tallies = [
        Tally(number, name, store.settings, store.recordings(number)) for number, name in store.cameras().items()
    ]
    with ExitStack() as stack:
        tables = {
            n: stack.enter_context(csv_rows(store.folder / f"{n}.csv", ("camera", *h))) for n, h in HEADERS.items()
        }
        for tally in tallies:
            _CameraRows(store, tally, tables).write()
            _write_boris(store, tally, store.folder / "boris" / f"camera{tally.number}.xlsx")
    cameras = {tally.name: _summary(store, tally) for tally in tallies}
    totals = {key: round(sum(one[key] for one in cameras.values()), 3) for key in ("observed_s", "unobserved_s")}
    settings = {
        key: getattr(store.settings, key) for key in ("every", "conf", "hold", "cooldown", "silence", "timezone")
    }
    summary = {"format": FORMAT, **totals, "settings": settings, "cameras": cameras}
    write_json(store.folder / "summary.json", summary)
    return tallies, summary


class _CameraRows:
    def __init__(self, store: Store, tally: Tally, tables: dict[str, Callable[[Iterable[object]], None]]) -> None:
        self.store, self.tally, self.tables = store, tally, tables

    def add(self, table: str, *cells: object) -> None:
        self.tables[table]((self.tally.name, *cells))

    def when(self, time: float) -> tuple[object, ...]:
        return *self.tally.clock.cells(time), round(time - self.tally.start, 3)

    def span(self, start: float, end: float) -> tuple[object, ...]:
        (first, offset, start_s), (last, _, end_s) = self.when(start), self.when(end)
        return first, last, offset, start_s, end_s, round(end - start, 3)

    def budget(self, table: str, when: Sequence[object], period: Period) -> None:
        for by, name, seconds, share in self.tally.budget(period):
            self.add(table, *when, round(period.observed, 3), by, name, round(seconds, 3), share and round(share, 5))

    def write(self) -> None:
        tally, settings = self.tally, self.store.settings
        for moment, seconds, counts in tally.add(self.store.moments(tally.number)):
            when, found = self.when(moment.time), moment.found
            scores, corners = (
                found.confidence.astype(float).round(3).tolist(),
                found.xyxy.astype(float).round(1).tolist(),
            )
            for name, score, box in zip(found.names, scores, corners, strict=True):
                self.add("detections", *when, name, score, *box)
            for k in settings.behaviours:
                self.add("counts", *when, round(seconds, 3), found.classes[k], counts[k])
        for hour, period in tally.hours.items():
            self.budget("budget_hourly", self.when(hour), period)
            for place, use in zip(tally.places, period.use.round(3).tolist(), strict=True):
                self.add("use_hourly", *self.when(hour), round(period.observed, 3), *place, *use)
        for day, period in tally.grouped(by_day=True).items():
            self.budget("budget_daily", [day], period)
        for event in self.store.events(tally.number):
            self.add("events", event.behaviour, *self.span(event.start, event.end), event.pigs, event.snapshot)
        for gap in tally.gaps:
            self.add("gaps", *self.span(*gap))
        for time, alert in self.store.alerts(tally.number):
            self.add("alerts", *self.when(time), *(alert[key] for key in ("kind", "behaviour", "message", "snapshot")))


def _write_boris(store: Store, tally: Tally, path: Path) -> None:
    """The spreadsheet that BORIS imports into an observation: a state event is a row to start and a row to stop."""
    marks = [
        (round(time - tally.start, 3), tally.name, event.behaviour, "", comment)
        for event in store.events(tally.number)
        for time, comment in ((event.start, "start"), (max(event.end, event.start + 0.001), "stop"))
    ]
    as_text = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    with atomic(path) as partial, partial.open("wb") as file, xlsxwriter.Workbook(file, as_text) as book:
        sheet = book.add_worksheet("events")
        for number, row in enumerate([("time", "subject", "code", "modifier", "comment"), *sorted(marks)]):
            for column, value in enumerate(row):
                (sheet.write_string if isinstance(value, str) else sheet.write_number)(number, column, value)


def _summary(store: Store, tally: Tally) -> dict[str, Any]:
    total = tally.total
    budget: dict[str, dict[str, float | None]] = {}
    for by, name, _, share in tally.budget(total):
        budget.setdefault(by, {})[name] = share and round(share, 5)
    return {
        "number": tally.number,
        "times": "wall clock" if tally.clock.absolute else "offsets from the start; no time of day is known",
        "time_from": sorted({one.clock for one in tally.recordings}),
        "start": tally.clock.show(tally.start) if tally.recordings else None,
        "end": tally.clock.show(tally.end) if tally.recordings else None,
        "observed_s": round(total.observed, 3),
        "unobserved_s": round(tally.unobserved, 3),
        "samples": tally.samples,
        "mean_pigs": round(float(total.pig_seconds.sum()) / total.observed, 2) if total.observed else None,
        "budget": budget,
        "events": sum(1 for _ in store.events(tally.number)),
        "alerts": sum(1 for _ in store.alerts(tally.number)),
        "faults": [one.fault for one in tally.recordings if one.fault],
    }
