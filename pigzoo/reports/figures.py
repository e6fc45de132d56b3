"""What all figures share. Nothing here touches pyplot, so a user's own plots and backend are left alone."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.legend import Legend

from ..files import write_bytes
from ..media.drawing import COLOURS

_CJK_FONTS = {"Microsoft YaHei", "Malgun Gothic", "PingFang SC", "Arial Unicode MS", "Noto Sans CJK JP"}
_STYLE: Any = {
    "text.parse_math": False,  # a class name with dollar signs is text
    "font.family": ["DejaVu Sans", *sorted(_CJK_FONTS & set(fontManager.get_font_names()))],
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
}


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


@contextmanager
def figure(path: Path, width: float, height: float, for_print: bool = True) -> Iterator[Figure]:
    """Draw in inches, and save as a PNG; for print, at 300 dpi and as a PDF beside it."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        drawing = Figure((width, height), layout="constrained")
        yield drawing
        for suffix in (".png", ".pdf") if for_print else (".png",):
            drawing.savefig(content := io.BytesIO(), format=suffix[1:], dpi=300 if for_print else 130)
            write_bytes(path.with_suffix(suffix), content.getvalue())
            drawing.set_layout_engine("none")


def legend(drawing: Figure, handles: list[Any], labels: list[str]) -> None:
    box = drawing.legend(handles, ["x"] * len(labels), loc="outside right upper", ncols=1 + len(labels) // 20)
    set_labels(box, labels)


def set_labels(box: Legend, labels: list[str]) -> None:
    """Labels are set after a legend is made, since matplotlib hides one that starts with an underscore."""
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set_text(label)
