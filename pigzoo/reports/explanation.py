"""Grad-CAM maps beside their picture."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.patches import Rectangle

from .. import boxes
from ..boxes import Array
from .figures import figure

CONTEXT = 1.25
"""How far around the box's centre to show, in lengths of its longer side."""


def draw_explanation(bgr: Array, box: Array, name: str, panels: Sequence[tuple[str, Array]], path: Path) -> None:
    left, top, width, height = boxes.to_xywh(box)
    corners = boxes.centres(box) + np.array([[-CONTEXT], [CONTEXT]]) * max(width, height)
    x1, y1, x2, y2 = boxes.clip(corners.ravel(), bgr.shape[1], bgr.shape[0])
    with figure(path, 3 * (1 + len(panels)), 3.3) as drawing:
        for axes, (title, heat) in zip(drawing.subplots(1, 1 + len(panels)), [(name, None), *panels], strict=True):
            axes.imshow(bgr[..., ::-1])
            if heat is not None:
                axes.imshow(
                    heat,
                    cmap="turbo",
                    alpha=0.5,
                    vmin=0,
                    vmax=max(heat[int(y1) : int(y2), int(x1) : int(x2)].max(), 1e-6),
                )
            axes.add_patch(Rectangle((left, top), width, height, fill=False, color="white", linewidth=1.5))
            axes.set(title=title, xlim=(x1, x2), ylim=(y2, y1))
            axes.set_axis_off()
