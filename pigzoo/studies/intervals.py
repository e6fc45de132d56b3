"""How sure a difference in mAP50-95 is."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from .protocol import Result

# Student's t at 97.5 % for 1, 2, ... degrees of freedom. Past the end, the last is slightly cautious.
_T = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228, 2.201, 2.179, 2.160, 2.145, 2.131)


class Difference(NamedTuple):
    mean: float
    over_images: tuple[float, float]
    """95 %, from a paired bootstrap: both sides are scored on the same draws of images."""
    over_seeds: tuple[float, float] | None
    """95 %, from the differences seed by seed. None with one seed."""


def difference(result: Result, baseline: Result) -> Difference:
    by_seed = np.array([a.map50_95 - b.map50_95 for a, b in zip(result.scores, baseline.scores, strict=True)])
    low, high = np.percentile(result.resampled - baseline.resampled, [2.5, 97.5]).tolist()
    mean = float(by_seed.mean())
    if len(by_seed) < 2:
        return Difference(mean, (low, high), None)
    half = _T[min(len(by_seed) - 1, len(_T)) - 1] * float(by_seed.std(ddof=1)) / len(by_seed) ** 0.5
    return Difference(mean, (low, high), (mean - half, mean + half))
