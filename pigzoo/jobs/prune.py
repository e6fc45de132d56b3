"""`pigzoo.prune` and `pigzoo.scan`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..data.mixture import mix, parts_in
from ..errors import require
from ..evaluation.metrics import Evaluation
from ..files import PathLike
from ..inference.latency import latencies_ms
from ..models.checkpoint import save
from ..models.complexity import gflops
from ..models.detector import Detector
from ..models.factory import load
from ..pruning.budget import prune_to
from ..pruning.sensitivity import Bench, Trial
from ..pruning.surgery import narrow
from ..reports.scores import SCORE_HEADER, SCORE_KEYS
from ..reports.tables import Table, percent
from .train import train


@dataclass(frozen=True)
class Pruned:
    model: Detector
    table: Table
    """Size, measured latency and any validation scores: of the parent, the pruned model and the control."""


def prune(
    weights: Detector | PathLike,
    out: PathLike | None = None,
    *,
    region: str | None = None,
    hidden: int | None = None,
    flops: float | None = None,
    latency: float | None = None,
    data: Any = None,
    epochs: int = 0,
    distil: bool = False,
    control: bool = False,
    device: str | None = None,
    **training: Any,
) -> Pruned:
    """Narrow one `region` to `hidden` channels, or all regions to a budget. The source is never changed.

    flops: the share of the parent's FLOPs to keep, such as 0.8. latency: milliseconds a frame on this computer.
    data: with it, batch norms and the threshold are measured again. A budget and recovery need it.
    epochs: of recovery training, which goes on after a kill. `training` is passed to `train`.
    distil: also learn from the parent during recovery.
    control: train the parent for as many more epochs, to tell what pruning does from what more training does.
    """
    budgeted = flops is not None or latency is not None
    by_hand = region is not None and hidden is not None
    require(
        by_hand != budgeted and (by_hand or region is hidden),
        "Give --region with --hidden, or else --flops or --latency",
    )
    require(flops is None or 0 < flops < 1, f"--flops is the share to keep, between 0 and 1, not {flops}")
    require(data is not None or not (budgeted or epochs), "A budget and recovery both need --data")
    require(epochs or not (distil or control or training), "Training options need --epochs")
    require(out is not None or not epochs, "Recovery needs --out")
    require(out is None or not Path(out).exists(), f"{out} exists already; choose another --out")
    parent = narrow(load(weights), {})
    bench = None if data is None else Bench(parent, mix(parts_in(data), classes=parent.ethogram), device)
    cut = Path(f"{out}.runs") / "cut.safetensors"
    if epochs and cut.exists():
        model = load(cut)
        same = model.card.notes.get("asked") == [str(weights), region, hidden, flops, latency]
        require(same or isinstance(weights, Detector), f"{cut.parent} is from another pruning; choose another --out")
    elif bench and budgeted:
        model = prune_to(bench, flops, latency)
    else:
        model = narrow(parent, {str(region): int(hidden or 0)})
        model = bench.renormed(model) if bench else model
    models = {"parent": parent, "pruned": model}
    if epochs:
        model.card.notes["asked"] = [
            str(weights) if not isinstance(weights, Detector) else "",
            region,
            hidden,
            flops,
            latency,
        ]
        save(model, cut)
        shared: dict[str, Any] = {
            "epochs": epochs,
            "imgsz": parent.card.imgsz,
            "device": device,
            "resume": True,
        } | training
        run = train(data, model, out=cut.with_name("recovery"), teacher=parent if distil else None, **shared)
        models["pruned and recovered"] = model = load(run)
        if control:
            models["parent, trained as long"] = load(train(data, parent, out=cut.with_name("control"), **shared))
    scores = [bench.validate(one) if bench else None for one in models.values()]
    if out is not None:
        save(model, out)
    return Pruned(model, _table(models, scores, device))


def _table(models: dict[str, Detector], scores: Sequence[Evaluation | None], device: str | None) -> Table:
    rows = []
    for (name, model), ms, result in zip(
        models.items(), latencies_ms(list(models.values()), device), scores, strict=True
    ):
        size = sum(parameter.numel() for parameter in model.parameters()), round(gflops(model), 3), round(ms, 2)
        rows.append([name, *size, *(percent(getattr(result, key)) for key in SCORE_KEYS if result)])
    header = "Model", "Parameters", "GFLOPs", "Latency (ms)", *(SCORE_HEADER if scores[0] else ())
    parent, pruned = models["parent"].spec.widths, models["pruned"].spec.widths
    cuts = ", ".join(
        f"{region} {parent[region]} to {width}" for region, width in pruned.items() if width != parent[region]
    )
    note = f"Hidden channels: {cuts or 'unchanged'}. GFLOPs at 640x640; latency for a 1080p frame, measured here."
    return Table("Pruning, on the val split" if scores[0] else "Pruning", header, rows, note)


def scan(
    weights: Detector | PathLike,
    data: Any,
    *,
    region: str | None = None,
    hidden: Sequence[int] = (),
    device: str | None = None,
) -> list[Trial]:
    """What cuts cost on validation, parent first: an eighth off every region, or one `region` at several widths."""
    require(region or not hidden, "--hidden needs --region")
    parent = load(weights)
    bench = Bench(parent, mix(parts_in(data), classes=parent.ethogram), device)
    return bench.sweep(region, hidden) if region else bench.scan()
