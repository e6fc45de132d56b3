"""The table of parameters, FLOPs and latency."""

from collections.abc import Sequence
from pathlib import Path

from ..ethogram import PRESETS, Ethogram
from ..files import PathLike
from ..inference.latency import latencies_ms
from ..models.complexity import PUBLISHED, complexity
from ..models.detector import Detector
from ..models.factory import build, load
from ..models.spec import Spec
from ..models.zoo import entry, list_models, name_of
from ..reports.tables import Cell, Table

_PAPERS = {len(classes): paper for paper, classes in PRESETS.items()}
_NOTE = (
    "gflops counts every multiply-add of the fused model twice, deformable convolutions and attention included. "
    "papers_way_* follow the convention of the paper in that row; published_* are the figures that it prints."
)


def _with_classes(spec: Spec, count: int) -> Detector:
    """Other counts repeat the EPP paper's classes, so that the auxiliary classifiers keep their sizes."""
    if count in _PAPERS:
        return build(spec, _PAPERS[count])
    names, meanings = Ethogram.of(count).classes, Ethogram.of("epp").meanings
    return build(spec, Ethogram(names, tuple(meanings[(n + 1) % len(meanings)] for n in range(count))))


def _models(names: Sequence[PathLike], classes: int | None) -> list[tuple[str, Detector]]:
    if not names:
        # Building the teacher may mean a download, so it is counted only when it is named.
        entries = [entry(name) for name in list_models() if entry(name).spec.backbone != "dinov2"]
        zoo = [(one.spec, len(Ethogram.of(one.classes))) for one in entries]
        wanted = dict.fromkeys((spec, classes or count) for spec, count in (*PUBLISHED, *zoo))
        return [(name_of(spec), _with_classes(spec, count)) for spec, count in wanted]
    models = []
    for name in map(str, names):
        model = load(name) if Path(name).suffix or Path(name).exists() else build(name)
        models.append((name, _with_classes(model.spec, classes) if classes else model))
    return models


def complexity_table(
    models: Sequence[PathLike] = (),
    imgsz: int = 640,
    classes: int | None = None,
    blocks: bool = False,
    latency: bool = False,
) -> Table:
    """A row for each zoo name or checkpoint; with none, the zoo's small models and every row of the papers' tables."""
    named = _models(models, classes)
    times = latencies_ms([model for _, model in named], imgsz=imgsz) if latency else []
    header = ["model", *["block"] * blocks, "classes", "parameters", "fused_parameters", "gflops", "paper"]
    header += ["papers_way_m", "published_m", "papers_way_gflops", "published_gflops", *["latency_ms"] * latency]
    rows: list[list[Cell]] = []
    for index, (name, model) in enumerate(named):
        counts, count = complexity(model, imgsz), len(model.classes)
        own = "dm_gd" if model.spec.c2f == "dm" or model.spec.neck == "gd" else _PAPERS.get(count, "epp")
        paper, millions, gflops = PUBLISHED.get((model.spec, count), (own, "", ""))
        ways = {
            "epp": (counts.epp_millions, counts.epp_gflops),
            "dm_gd": (counts.fused_parameters / 1e6, counts.dm_gd_gflops),
        }
        row: list[Cell] = [
            name,
            *["all"] * blocks,
            count,
            counts.parameters,
            counts.fused_parameters,
            round(counts.gflops, 3),
        ]
        row += [paper, round(ways[paper][0], 3), float(millions) if millions else None]
        row += [round(ways[paper][1], 3), float(gflops) if gflops and imgsz == 640 else None]
        rows.append(row + [round(ms, 2) for ms in times[index : index + 1]])
        for block, (parameters, fused, share) in counts.blocks.items() if blocks else ():
            rows.append([name, block, count, parameters, fused, round(share, 3), *[None] * (len(header) - 6)])
    return Table(f"Complexity at {imgsz}x{imgsz}", header, rows, _NOTE + " Latency is for a 1080p frame." * latency)
