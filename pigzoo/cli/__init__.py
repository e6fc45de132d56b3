"""The `pigzoo` command."""

import atexit
import gc

from . import commands  # noqa: F401  (registers them)
from .parsing import app
from .running import run


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        # PyTorch's import makes a million objects that live to the end; searching them for garbage takes a second.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    run(app, arguments)
