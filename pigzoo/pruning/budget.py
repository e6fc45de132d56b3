"""Pruning all regions together to a stated budget, led by what each cut was measured to cost."""

from collections.abc import Iterator, Sequence

from ..errors import PigzooError
from ..inference.latency import latencies_ms
from ..models.detector import Detector
from .sensitivity import Bench, Trial
from .surgery import narrow

LANES = 16
"""Vector units work on 16 channels at a time, so other widths cost as much as the next multiple."""


def _candidates(width: int) -> list[int]:
    rounded = {max(round(width * share / LANES) * LANES, LANES) for share in (0.75, 0.5, 0.25)}
    return sorted((one for one in rounded if one < width), reverse=True)


def cheapest_first(trials: Sequence[Trial]) -> Iterator[tuple[dict[str, int], float]]:
    """Ever narrower widths with their GFLOPs. Each step takes the cut that loses least mAP for a FLOP saved."""
    parent, *options = trials
    taken: dict[str | None, Trial] = {}

    def price(option: Trial) -> float:
        now = taken.get(option.region, parent)
        return (max(now.map50_95 - option.map50_95, 0) + 1e-3) / (now.gflops - option.gflops)

    while options := [one for one in options if one.gflops < taken.get(one.region, parent).gflops]:
        best = min(options, key=price)
        taken[best.region] = best
        saved = sum(parent.gflops - one.gflops for one in taken.values())
        yield {str(region): one.hidden for region, one in taken.items()}, parent.gflops - saved


def prune_to(bench: Bench, flops: float | None = None, latency: float | None = None) -> Detector:
    """The least pruned model within `flops`, a share of the parent's, and `latency`, in milliseconds here."""
    cuts = [(region, hidden) for region, width in bench.parent.spec.widths.items() for hidden in _candidates(width)]
    trials = bench.trials(cuts, renorm=True)
    reached = "nothing more can be cut"
    for widths, gflops in cheapest_first(trials):
        reached = f"the narrowest model has {gflops / trials[0].gflops:.0%} of the FLOPs"
        if flops is None or gflops <= flops * trials[0].gflops:
            model = narrow(bench.parent, widths)
            if latency is None or (measured := latencies_ms([model], bench.device)[0]) <= latency:
                return bench.renormed(model)
            reached += f" and takes {measured:.1f} ms"
    raise PigzooError(f"Narrowing C2f blocks cannot meet that budget: {reached}. Try a smaller imgsz, or an export.")
