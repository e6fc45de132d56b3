"""Whether a frame can show a pen at all, and how much it differs from the one before."""

from typing import NamedTuple

import numpy as np

from ..boxes import Array

COLUMNS = 128
DARK = 24
FLAT = 8
"""Grey levels. They leave out the darkest and the brightest 2 % of the picture, since a caption may be all there is."""
NOISE = 2
"""A recorder that packs one frozen picture again and again changes its pixels by up to this much."""


class Health(NamedTuple):
    is_dark: bool
    is_flat: bool
    change: float | None


class HealthMeter:
    """Looks at single pixels and not at their means, so that the sensor noise over sleeping pigs counts as change."""

    def __init__(self) -> None:
        self._previous: Array | None = None

    def __call__(self, bgr: Array) -> Health:
        step = max(bgr.shape[1] // COLUMNS, 1)
        pixels = bgr[::step, ::step, 1].astype(np.int16)
        at_most = np.bincount(pixels.ravel(), minlength=256).cumsum() / pixels.size
        darkest, brightest = np.searchsorted(at_most, (0.02, 0.98))
        is_flat = bool(brightest - darkest < FLAT)
        previous = self._previous
        self._previous = pixels
        change = None
        if previous is not None:
            can_freeze = not is_flat and previous.shape == pixels.shape
            change = float((np.abs(pixels - previous) > NOISE).mean()) if can_freeze else 1.0
        return Health(bool(brightest < DARK), is_flat, change)
