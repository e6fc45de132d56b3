"""Which cells two 3×3 convolutions must visit, to give their result at a few chosen cells."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..boxes import Array

OUTSIDE = -1
ROUND_TO = 32
"""oneDNN generates code for each new matrix height, so heights are kept to multiples of this."""


class Neighbours(NamedTuple):
    """Each row lists the nine rows of a layer's input that one row of its output rests on."""

    first: Array
    """Its input has a row for every cell of the map."""
    second: Array
    """Its input is the first layer's output. Its first rows stand for the chosen cells."""


def neighbours_of(chosen: Array, batch: int, height: int, width: int) -> Neighbours:
    """`chosen` counts through (batch, height, width)."""
    windows = _windows(batch, height, width)
    around_chosen = windows[chosen]
    # These two have one entry more than there are cells. It is the one that OUTSIDE points at.
    is_needed = np.zeros(len(windows) + 1, bool)
    row_of_cell = np.full(len(windows) + 1, OUTSIDE, np.int32)
    is_needed[around_chosen] = True
    needed = np.flatnonzero(is_needed[:-1])
    row_of_cell[needed] = np.arange(len(needed))
    return Neighbours(_rounded_up(windows[needed]), _rounded_up(row_of_cell[around_chosen]))


@lru_cache(maxsize=32)
def _windows(batch: int, height: int, width: int) -> Array:
    """For each cell, the nine cells of the 3×3 window on it."""
    cells = np.arange(batch * height * width, dtype=np.int32).reshape(batch, height, width)
    padded = np.pad(cells, [(0, 0), (1, 1), (1, 1)], constant_values=OUTSIDE)
    return np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(1, 2)).reshape(-1, 9)


def _rounded_up(rows: Array) -> Array:
    padded = np.full(((len(rows) // ROUND_TO + 1) * ROUND_TO, 9), OUTSIDE, np.int32)
    padded[: len(rows)] = rows
    return padded
