"""The cells that a head predicts at: three levels, each row by row."""

from functools import lru_cache

import numpy as np

from ..boxes import Array

STRIDES = (8, 16, 32)
BINS = 16


@lru_cache(maxsize=32)
def cells(height: int, width: int) -> Array:
    """The x and y of each cell's centre in pixels, and its stride: (cells, 3)."""
    levels = []
    for stride in STRIDES:
        ys, xs = (np.mgrid[: height // stride, : width // stride].reshape(2, -1) + 0.5) * stride
        levels.append(np.stack([xs, ys, np.full_like(xs, stride)], 1))
    return np.concatenate(levels).astype(np.float32)
