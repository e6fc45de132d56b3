"""The monitoring report: for each camera a timeline, the daily rhythm, the time budget, a map, and events."""

import heapq
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from matplotlib.patches import Patch

from ..media.images import encode_jpeg, fit, read_image
from ..monitoring.recorder import backdrop_of
from ..monitoring.store import Store
from ..monitoring.tally import Tally
from .figures import colour, figure, legend
from .page import write_page
from .tables import Table, percent

SHOWN = 48
"""Of events, alerts and gaps. The tables beside the page have them all."""
_GAP: dict[str, Any] = {"facecolor": "#eeeeee", "edgecolor": "#999999", "hatch": "///", "linewidth": 0}


def write_report(store: Store, tallies: Sequence[Tally], failed: Sequence[str]) -> Path:
    cameras = [_camera(store, tally) for tally in tallies]
    values = {"title": "Pen monitoring", "cameras": cameras, "failed": failed, "settings": store.settings}
    return write_page(store.folder / "report.html", "monitoring.html", **values)


def _duration(seconds: float) -> str:
    return (
        f"{seconds / 3600:.1f} h"
        if seconds >= 5400
        else f"{seconds / 60:.1f} min"
        if seconds >= 90
        else f"{seconds:.0f} s"
    )


def _camera(store: Store, tally: Tally) -> dict[str, Any]:
    total, show = tally.total, tally.clock.show
    events, alerts = (sum(1 for _ in rows(tally.number)) for rows in (store.events, store.alerts))
    longest = heapq.nlargest(SHOWN, store.events(tally.number), key=lambda event: event.end - event.start)
    snapshots = [
        (
            encode_jpeg(fit(read_image(path), 480, cv2.INTER_AREA), 75),
            f"{e.behaviour}, {show(e.start)}, {_duration(e.end - e.start)}",
        )
        for e in sorted(longest, key=lambda event: event.start)
        if (path := store.folder / e.snapshot).exists()
    ]
    budget = [
        (by, name, round(seconds / 3600, 3), percent(share))
        for by, name, seconds, share in tally.budget(total)
        if seconds
    ]
    occupied = (percent(seconds / max(total.observed, 1e-9)) for seconds in total.use[:, 1].tolist())
    use = [
        (*place, round(s / 3600, 3), share)
        for place, s, share in zip(tally.places, total.use[:, 0].tolist(), occupied, strict=True)
    ]
    recent = [(show(time), alert["kind"], alert["message"]) for time, alert in deque(store.alerts(tally.number), SHOWN)]
    gaps = [
        (show(a), show(b), _duration(b - a))
        for a, b in sorted(heapq.nlargest(SHOWN, tally.gaps, key=lambda g: g[1] - g[0]))
    ]
    tables = [
        Table("Time budget", ("By", "Name", "Pig-hours", "Share (%)"), budget, "Shares of the observed pig-time."),
        Table(
            "Use", ("Kind", "Name", "Pig-hours", "Occupied (%)"), use, "Pigs that touch a facility, or stand in a zone."
        ),
        Table("Alerts", ("Time", "Kind", "Message"), recent, f"The last {SHOWN} of {alerts}." * (alerts > SHOWN)),
        Table(
            "Unobserved",
            ("From", "To", "For"),
            gaps,
            f"The longest {SHOWN} of {len(tally.gaps)}." * (len(tally.gaps) > SHOWN),
        ),
    ]
    headline = {"observed": _duration(total.observed), "unobserved": _duration(tally.unobserved)}
    headline |= (
        {"pigs in view, on average": f"{total.pig_seconds.sum() / total.observed:.1f}"} if total.observed else {}
    )
    offsets = "" if tally.clock.absolute else " No time of day is known, so times are offsets; --start gives one."
    return {
        "name": tally.name,
        "span": f"From {show(tally.start)} to {show(tally.end)}.{offsets}" if tally.recordings else "Nothing was read.",
        "headline": headline | {"events": events, "alerts": alerts},
        "figures": _figures(store, tally) if total.observed else [],
        "tables": [table for table in tables if table.rows],
        "snapshots": snapshots,
        "events": events,
    }


def _figures(store: Store, tally: Tally) -> list[tuple[Path, str]]:
    seen = [k for k in store.settings.behaviours if tally.total.pig_seconds[k]]
    names = [store.settings.ethogram.classes[k] for k in seen]
    keys = [Patch(color=colour(n)) for n in range(len(seen))]
    paths = [store.folder / "figures" / f"camera{tally.number}_{name}.png" for name in ("timeline", "rhythm", "map")]
    with figure(paths[0], 11, 3, for_print=False) as drawing:
        _timeline(drawing.subplots(), tally, seen)
        legend(drawing, [*keys, Patch(**_GAP)], [*names, "unobserved"])
    with figure(paths[1], 6, 3.4, for_print=False) as drawing:
        _rhythm(drawing.subplots(), tally, seen)
        legend(drawing, [*keys, Patch(**_GAP)], [*names, "unobserved"])
    with figure(paths[2], 5.5, 3.4, for_print=False) as drawing:
        _map(drawing.subplots(), tally, store.folder / backdrop_of(tally.number))
    captions = "Pigs in view over time, by behaviour.", "The daily rhythm.", f"Where {tally.mapped} spend their time."
    return list(zip(paths, captions, strict=True))


def _timeline(axes: Any, tally: Tally, seen: list[int]) -> None:
    observed = tally.timeline[:, 0]
    edges, bottom = np.arange(len(observed) + 1) * tally.bin_seconds, np.zeros(len(observed))
    for n, k in enumerate(seen):
        top = bottom + tally.timeline[:, 1 + k] / np.maximum(observed, 1e-9)
        axes.stairs(top, edges, baseline=bottom, fill=True, color=colour(n), linewidth=0)
        bottom = top
    height, span = 1.05 * max(bottom.max(), 1), tally.end - tally.start
    gaps = heapq.nlargest(
        2000, ((start - tally.start, end - start) for start, end in tally.gaps), key=lambda gap: gap[1]
    )
    axes.broken_barh(gaps, (0, height), **_GAP)
    steps = (1, 2, 5, 10, 30, 60, 300, 600, 1800, 3600, 10800, 21600, 43200, 86400, 172800, 604800)
    step = next((step for step in steps if span / step <= 9), 86400 * (span // 777600 + 1))
    local = tally.clock.local(tally.start)
    ticks = np.arange(-(local.hour * 3600 + local.minute * 60 + local.second) % step, span + 1e-6, step)
    form = (
        "%H:%M:%S"
        if step < 60
        else "%H:%M"
        if span < 86400
        else "%d %b %H:%M"
        if tally.clock.absolute
        else "day %j %H:%M"
    )
    axes.set_xticks(ticks, [tally.clock.local(tally.start + tick).strftime(form) for tick in ticks])
    axes.set(xlim=(0, span), ylim=(0, height), ylabel="Pigs", xlabel="Local time" if tally.clock.absolute else "Offset")


def _rhythm(axes: Any, tally: Tally, seen: list[int]) -> None:
    periods, shares = tally.grouped(by_day=False), np.zeros((24, len(seen)))
    for hour, period in periods.items():
        shares[int(hour)] = 100 * period.pig_seconds[seen] / max(period.pig_seconds.sum(), 1e-9)
    for n, top in enumerate(shares.cumsum(1).T):
        axes.stairs(top, np.arange(25), baseline=top - shares[:, n], fill=True, color=colour(n), linewidth=0)
    axes.broken_barh([(hour, 1) for hour in range(24) if hour not in periods], (0, 100), **_GAP)
    hours = "Hour of the day" if tally.clock.absolute else "Hours since the start"
    axes.set(xlim=(0, 24), ylim=(0, 100), xticks=range(0, 25, 3), xlabel=hours, ylabel="Share of pig-time (%)")


def _map(axes: Any, tally: Tally, backdrop: Path) -> None:
    pen = read_image(backdrop)[..., 1] if backdrop.exists() else np.full((360, 640), 128)
    axes.imshow(pen, cmap="gray", vmin=0, vmax=255)
    heat = cv2.resize(cv2.GaussianBlur(tally.map, (0, 0), 1.2), pen.shape[::-1])
    heat = np.sqrt(heat / max(heat.max(), 1e-9))
    axes.imshow(heat, cmap="inferno", alpha=(1.6 * heat).clip(0, 0.75), vmin=0, vmax=1)
    axes.set_axis_off()
