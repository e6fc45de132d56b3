"""Which cells two 3×3 convolutions must visit, to give their result at a few chosen cells."""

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
    around_chosen = _around(chosen, height, width)
    needed = np.unique(around_chosen[around_chosen != OUTSIDE])
    # The last entry is the one that OUTSIDE points at.
    row_of_cell = np.full(batch * height * width + 1, OUTSIDE)
    row_of_cell[needed] = np.arange(len(needed))
    return Neighbours(_rounded_up(_around(needed, height, width)), _rounded_up(row_of_cell[around_chosen]))


def _around(cells: Array, height: int, width: int) -> Array:
    down = np.repeat([-1, 0, 1], 3)
    right = np.tile([-1, 0, 1], 3)
    rows = cells[:, None] // width % height + down
    columns = cells[:, None] % width + right
    is_inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    return np.where(is_inside, cells[:, None] + down * width + right, OUTSIDE)


def _rounded_up(rows: Array) -> Array:
    padded = np.full(((len(rows) // ROUND_TO + 1) * ROUND_TO, 9), OUTSIDE, np.int32)
    padded[: len(rows)] = rows
    return padded
