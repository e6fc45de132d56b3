"""What a runtime is, and what all back ends share."""

import contextlib
import io
import logging
import warnings
from collections.abc import Iterator
from typing import Protocol

from ..boxes import Array
from ..models.card import Card


class Runtime(Protocol):
    card: Card
    name: str
    batch: int
    """How many images to pass at once."""
    lanes: int
    """How many calls may run side by side."""

    def __call__(self, pixels: Array, floor: float) -> list[tuple[Array, Array]]:
        """(batch, height, width, RGB) bytes to each image's boxes and scores, at least where a score beats `floor`."""
        ...

    def for_throughput(self) -> Runtime:
        """The runtime to use for a long run of images."""
        ...

    def in_lanes(self, lanes: int) -> Runtime:
        """The runtime for up to so many calls side by side, with one thread each."""
        ...


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """The converters narrate their work, and warn about their own internals."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(before)
