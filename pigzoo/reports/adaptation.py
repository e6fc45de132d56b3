"""The page that shows the same frames before and after adapting."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ..detections import Detections
from ..media.drawing import annotate
from ..media.images import encode_jpeg, read_image, shrink
from .page import write_page

PICTURE_SIDE = 960


def write_report(
    path: Path,
    frames: Sequence[Path],
    before: Sequence[Detections],
    after: Sequence[Detections],
    headline: Mapping[str, object],
) -> Path:
    pairs = []
    for frame, earlier, later in zip(frames, before, after, strict=True):
        pixels = read_image(frame)
        pair = []
        for moment, found in (("Before", earlier), ("After", later)):
            picture = shrink(annotate(pixels, found), PICTURE_SIDE)
            pair.append((encode_jpeg(picture, 80), f"{moment}: {len(found)} boxes in {frame.name}"))
        pairs.append(pair)
    return write_page(path, "adaptation.html", title="Before and after adapting", headline=headline, pairs=pairs)
