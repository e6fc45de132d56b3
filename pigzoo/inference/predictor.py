"""Images in, boxes out."""

from __future__ import annotations  # Some of its types are never imported, which would break `inspect`.

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from ..boxes import Array
from ..detections import Detections
from ..detections.held_picture import HeldPicture, keep_until_the_next
from ..errors import require
from ..files import PathLike
from ..media.any_image import ImageLike, is_many, is_tensor
from ..media.sources import is_stream
from ..models.card import check_imgsz, check_threshold
from ..models.zoo import DEFAULT_MODEL
from ..runtimes.registry import open_runtime
from ..runtimes.runtime import Runtime
from ..workers import cores, map_ahead
from .postprocess import Candidates, nms_per_pig
from .preprocess import Letterbox, Picture, letterbox, pictures_in

if TYPE_CHECKING:
    from ..models.detector import Detector


LONG_RUN = 16
MAX_LANES = 16
"""One decoder keeps no more than these busy."""


class Predictor:
    """Finds pigs, with one behaviour each.

    Args:
        model: A model, a checkpoint, an export, or a zoo name with shipped weights. A model is copied, never changed.
        conf: The confidence threshold. The default is the one stored with the weights.
        device: cpu, cuda, cuda:N or mps. The default is the fastest there is.
        runtime: torch, onnx or openvino. The default is an export's own. For a checkpoint it is the fastest, which on
            a CPU is mostly OpenVINO. For a model in memory it is torch.
        precision: float32 for repeatable last digits. The default is the fastest type that keeps accuracy.
        imgsz: The longer side that images are scaled to. The default is the size the model was trained at.

    Example:
        >>> found = pigzoo.Predictor("run/best.safetensors")("photo.jpg")
        >>> found.xyxy, found.confidence, found.names
        >>> found.plot().save("boxes.jpg")
    """

    digest = ""
    """Of the weights. Monitoring knows a model by it."""
    cores = 0
    """How many `sharing_cores` may use. 0 is all."""

    def __init__(
        self,
        model: Detector | PathLike = DEFAULT_MODEL,
        conf: float | None = None,
        device: str | None = None,
        runtime: str = "auto",
        precision: str = "auto",
        imgsz: int | None = None,
    ) -> None:
        self.runtime, self.digest = open_runtime(model, runtime or "auto", device, precision)
        self.card = self.runtime.card
        self.ethogram, self.classes = self.card.ethogram, self.card.ethogram.classes
        self.conf = self.card.threshold if conf is None else check_threshold(conf)
        self.imgsz = self.card.imgsz if imgsz is None else check_imgsz(imgsz)

    @overload
    def __call__(self, image: list[Any] | tuple[Any, ...]) -> list[Detections]: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, image: object) -> Detections: ...
    @overload
    def __call__(self, image: PathLike, every: float) -> list[Detections]: ...
    def __call__(self, image: ImageLike, every: float | None = None) -> Detections | list[Detections]:
        """The boxes of one image; or a list of them for a list, a batch tensor, a video or a folder.

        Args:
            image: A path, a PIL image, a BGR array or an RGB tensor; or a list of these, a video or a folder.
            every: Seconds between the frames taken from a video. The default takes them all.
        """
        if every is not None or _is_several(image):
            return list(self.stream(image, every or 0))
        picture = Picture.of(image)
        found = self.candidates(picture.bgr(), self.conf)
        keep_until_the_next(image)
        return self._with_origin(picture, found)

    def candidates(self, bgr: Array, floor: float) -> Candidates:
        """Every class's score for the boxes of one image that beat `floor`, before suppression."""
        return self._run(self.runtime, [letterbox(bgr, self.imgsz)], floor)[0]

    def stream(self, images: Iterable[ImageLike] | PathLike, every: float = 0) -> Iterator[Detections]:
        """The boxes of each image in turn, in bounded memory, with decoding overlapped.

        Args:
            images: Any number of images; or a video, for each of its frames; or a folder, in order of name.
            every: Seconds between the frames taken from a video; 0 takes them all.

        Example:
            >>> for found in predictor.stream("pen.mp4", every=2):
            ...     print(found.file, found.second, found.names)
        """
        if isinstance(images, str | os.PathLike):
            images = pictures_in(images, every)
        else:
            require(not every, "every= is for a video's file, or a folder of videos")

        def read(image: ImageLike) -> Array:
            return Picture.of(image).bgr()

        def finish(image: ImageLike, _pixels: Array, found: Candidates) -> Detections:
            return self._with_origin(Picture.of(image), found)

        return self.pipeline(images, read, finish, self.conf)

    def _with_origin(self, picture: Picture, candidates: Candidates) -> Detections:
        found = self.detections(candidates)
        if picture.file is None:
            return replace(found, held=HeldPicture(picture.image))
        return replace(found, file=picture.file, second=picture.second)

    @property
    def is_built_in(self) -> bool:
        """A class of the user's own may keep notes, or count on being called one frame at a time."""
        return type(self).__module__.startswith("pigzoo.")

    @property
    def is_on_gpu(self) -> bool:
        return self.runtime.name.startswith(("torch, cuda", "torch, mps"))

    @property
    def may_use_gpu(self) -> bool:
        """Whether it would take a GPU on another computer that has one."""
        return getattr(getattr(self, "runtime", None), "may_use_gpu", False)

    @contextmanager
    def sharing_cores(self) -> Iterator[int]:
        """Give each frame a single thread, and yield how many calls may then run side by side.

        So the boxes are the same on any number of cores, to the last digit. And threads never wait for each other,
        which makes them crawl beside a video decoder.
        """
        own = self.runtime
        allowed = self.cores or cores()
        torch = sys.modules["torch"] if own.name.startswith("torch") else None
        threads = torch.get_num_threads() if torch else 0
        if self.is_built_in:
            self.runtime = own.in_lanes(min(allowed, MAX_LANES))
        if torch:
            torch.set_num_threads(1 if self.is_built_in else max(min(threads, allowed) // 2, 1))
        try:
            yield self.runtime.lanes
        finally:
            self.runtime = own
            if torch:
                torch.set_num_threads(threads)

    def detections(self, found: Candidates) -> Detections:
        return nms_per_pig(found, self.ethogram, self.conf)

    def pipeline[Item, Result](
        self,
        items: Iterable[Item],
        read: Callable[[Item], Array | None],
        finish: Callable[[Item, Array, Candidates], Result],
        floor: float,
    ) -> Iterator[Result]:
        """Read each item to BGR pixels (None skips it), run the network, and finish it; in order, on threads."""
        rest = iter(items)
        first = list(islice(rest, LONG_RUN))
        runtime = self.runtime.for_throughput() if len(first) == LONG_RUN else self.runtime

        def prepare(item: Item) -> list[tuple[Item, Array, Letterbox]]:
            pixels = read(item)
            return [] if pixels is None else [(item, pixels, letterbox(pixels, self.imgsz))]

        def complete(batch: list[tuple[Item, Array, Letterbox]]) -> list[Result]:
            found = self._run(runtime, [boxed for _, _, boxed in batch], floor) if batch else []
            return [finish(item, pixels, one) for (item, pixels, _), one in zip(batch, found, strict=True)]

        if runtime.lanes > 1:
            batches = map_ahead(lambda item: complete(prepare(item)), chain(first, rest), runtime.lanes)
            yield from chain.from_iterable(batches)
            return
        prepared = chain.from_iterable(map_ahead(prepare, chain(first, rest), ahead=2 * runtime.batch))
        # Only images of one shape share a batch, so that no result depends on its neighbours' padding.
        for _, alike in groupby(prepared, key=lambda one: one[2].pixels.shape):
            while batch := list(islice(alike, runtime.batch)):
                yield from complete(batch)

    @staticmethod
    def _run(runtime: Runtime, batch: Sequence[Letterbox], floor: float) -> list[Candidates]:
        pixels = np.stack([one.pixels for one in batch]) if len(batch) > 1 else batch[0].pixels[None]
        outputs = zip(batch, runtime(pixels, floor), strict=True)
        return [Candidates(one.restore(xyxy), scores, one.size) for one, (xyxy, scores) in outputs]


def _is_several(image: ImageLike) -> bool:
    if isinstance(image, str | os.PathLike):
        return is_stream(image) or is_many(Path(image))
    return isinstance(image, list | tuple) or (is_tensor(image) and image.ndim == 4)
