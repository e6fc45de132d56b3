"""The `pigzoo` command. Each command parses, calls one job and prints, and imports the job only when it runs."""

import atexit
import gc
from collections.abc import Callable

from cyclopts import App, Parameter

from .. import __version__
from . import data, deploy, learn
from .running import run

app = App(
    name="pigzoo",
    help="Pig behaviour from pen cameras. To see it all work, run `pigzoo demo`.",
    version=__version__,
    suppress_keyboard_interrupt=False,
    default_parameter=Parameter(negative_iterable=(), consume_multiple=True),
)

_IN_ORDER: tuple[Callable[..., None], ...] = (
    *(learn.demo, learn.models, learn.adapt, data.frames, data.check, data.split, learn.train, learn.eval),
    *(
        deploy.predict,
        deploy.monitor,
        learn.study,
        learn.explain,
        deploy.scan,
        deploy.prune,
        deploy.export,
        deploy.convert,
    ),
)
for _place, _command in enumerate(_IN_ORDER):
    app.command(sort_key=_place)(_command)


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        # PyTorch's import makes a million objects that live to the end; searching them for garbage takes a second.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    run(app, arguments)
