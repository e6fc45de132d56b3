"""`pigzoo.prune` and `pigzoo.scan`."""

from dataclasses import dataclass
from pathlib import Path

import torch

from ..data.mixture import Part, mix
from ..errors import require
from ..inference.latency import latencies_ms
from ..models.checkpoint import save
from ..models.complexity import gflops
from ..models.detector import Detector
from ..models.factory import load
from ..outputs import require_new
from ..pruning.budget import prune_to
from ..pruning.sensitivity import Bench, Trial
from ..pruning.surgery import narrow
from ..reports.scores import SCORE_HEADER, SCORE_KEYS
from ..reports.tables import Cell, Table, percent
from ..training.recipe import Recipe
from .options import takes
from .options.deploying import PruneOptions, ScanOptions
from .relabelling import parts_as_trained
from .train import train


@dataclass(frozen=True)
class Pruned:
    model: Detector
    table: Table
    """Size, measured latency and any validation scores: of the parent, the pruned model and the control."""


@takes(PruneOptions)
def prune(options: PruneOptions) -> Pruned:
    """Narrow one `region` to `hidden` channels, or all regions to a budget. With `epochs`, train it again.

    The training options are those of that recovery, which goes on after a kill.

    Example:
        >>> pigzoo.prune("run/best.safetensors", "small.safetensors", flops=0.8, data="pens", epochs=30)
    """
    _check(options)
    parent = narrow(load(options.weights), {})
    parts = []
    bench = None
    if options.data is not None:
        parts = parts_as_trained(options.data, parent.card)
        bench = Bench(parent, mix(parts, classes=parent.ethogram), options.device)
    model = _cut(options, parent, bench)
    models = {"parent": parent, "pruned": model}
    if options.epochs:
        model = _trained(options, parts, model, "recovery", teacher=parent if options.distil else None)
        models["pruned and recovered"] = model
        if options.control:
            models["parent, trained as long"] = _trained(options, parts, parent, "control")
    table = _table(models, bench, options.device)  # Scoring also gives each model its threshold.
    if options.out is not None:
        save(model, options.out)
    return Pruned(model, table)


def _check(options: PruneOptions) -> None:
    has_budget = options.flops is not None or options.latency is not None
    by_hand = options.region is not None or options.hidden is not None
    is_complete = options.region is not None and options.hidden is not None
    require(
        by_hand != has_budget and by_hand == is_complete,
        "Give --region with --hidden, or else --flops or --latency",
    )
    if options.flops is not None:
        require(0 < options.flops < 1, f"--flops is the share to keep, between 0 and 1, not {options.flops}")
    if has_budget or options.epochs:
        require(options.data is not None, "A budget and recovery both need --data")
    if options.epochs:
        require(options.out is not None, "Recovery needs --out")
        Recipe().changed(options.settings())
    else:
        settings = options.settings().keys() - {"epochs"}
        for_training = options.distil or options.control or options.recipe or options.workers or settings
        require(not for_training and options.precision == "auto", "Training options need --epochs")
    if options.out is not None:
        require_new(Path(options.out))


def _cut(options: PruneOptions, parent: Detector, bench: Bench | None) -> Detector:
    """The narrowed model. Before a recovery it is kept, so that the same command goes on with the same cut."""
    kept = Path(f"{options.out}.runs") / "cut.safetensors"
    asked = [options.region, options.hidden, options.flops, options.latency]
    if options.epochs and kept.exists():
        model = load(kept)
        is_same = model.card.notes.get("asked", [])[-len(asked) :] == asked and _is_cut_from(parent, model)
        require(is_same, f"{kept.parent} is from another pruning. Delete it, or choose another --out.")
        return model
    if options.region is not None and options.hidden is not None:
        model = narrow(parent, {options.region: options.hidden})
        if bench:
            model = bench.renormed(model)
    else:
        assert bench is not None
        model = prune_to(bench, options.flops, options.latency)
    if options.epochs:
        model.card.notes["asked"] = asked
        save(model, kept)
    return model


def _is_cut_from(parent: Detector, cut: Detector) -> bool:
    """By the weights themselves. Measuring the batch norms again changes none of them."""
    before = parent.spec.widths
    widths = {region: width for region, width in cut.spec.widths.items() if width < before.get(region, 0)}
    again = narrow(parent, widths)
    if again.spec != cut.spec or again.classes != cut.classes:
        return False
    return all(map(torch.equal, again.parameters(), cut.parameters(), strict=False))


def _trained(
    options: PruneOptions, parts: list[Part], model: Detector, name: str, teacher: Detector | None = None
) -> Detector:
    run = train(
        parts,
        model,
        out=Path(f"{options.out}.runs") / name,
        resume=True,
        teacher=teacher,
        recipe=options.recipe,
        set={"imgsz": model.card.imgsz} | options.settings(),
        device=options.device,
        precision=options.precision,
        workers=options.workers,
    )
    return load(run)


def _table(models: dict[str, Detector], bench: Bench | None, device: str | None) -> Table:
    header = ["Model", "Parameters", "GFLOPs", "Latency (ms)"]
    if bench:
        header += SCORE_HEADER
    rows = []
    latencies = latencies_ms(list(models.values()), device)
    for (name, model), milliseconds in zip(models.items(), latencies, strict=True):
        parameters = sum(parameter.numel() for parameter in model.parameters())
        row: list[Cell] = [name, parameters, round(gflops(model), 3), round(milliseconds, 2)]
        if bench:
            scores = bench.validate(model)
            row += [percent(getattr(scores, key)) for key in SCORE_KEYS]
        rows.append(row)

    before = models["parent"].spec.widths
    after = models["pruned"].spec.widths
    cuts = [f"{region} {before[region]} to {width}" for region, width in after.items() if width != before[region]]
    changes = ", ".join(cuts) or "unchanged"
    note = f"Hidden channels: {changes}. GFLOPs at 640x640; latency for a 1080p frame, measured here."
    return Table("Pruning, on the val split" if bench else "Pruning", header, rows, note)


@takes(ScanOptions)
def scan(options: ScanOptions) -> list[Trial]:
    """What cuts cost on validation, parent first: an eighth off every region, or one `region` at several widths."""
    require(options.region or not options.hidden, "--hidden needs --region")
    parent = load(options.weights)
    bench = Bench(parent, mix(parts_as_trained(options.data, parent.card), classes=parent.ethogram), options.device)
    if options.region:
        return bench.sweep(options.region, options.hidden)
    return bench.scan()
