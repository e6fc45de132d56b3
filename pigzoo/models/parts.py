"""The registry that turns the words in a spec into modules, open to parts of your own."""

import os
import runpy
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from ..errors import PigzooError, one_of, require

PARTS: dict[str, dict[str, Callable[..., Any]]] = {"backbone": {}, "c2f": {}, "attention": {}, "neck": {}, "head": {}}


def register_part[Maker: Callable[..., Any]](kind: str, name: str) -> Callable[[Maker], Maker]:
    """Decorate a module class or a function, so that `build(..., **{kind: name})` uses it.

    Args:
        kind: What it is, which says how it is called: backbone `(spec)`, c2f or attention `(channels)`,
            neck `(channels, spec)`, or head `(channels, ethogram)`.
        name: What a `Spec` calls it.
    """

    def register(maker: Maker) -> Maker:
        PARTS[one_of(kind, PARTS, "kind of part")][name] = maker
        return maker

    return register


def part(kind: str, name: str) -> Callable[..., Any]:
    load_plugins()
    try:
        return PARTS[kind][one_of(name, PARTS[kind], kind)]
    except PigzooError as error:
        hint = "For a part of your own, import its file first or name that file in PIGZOO_PLUGINS."
        raise PigzooError(f"{error} {hint}") from None


def is_own_part(kind: str, name: str) -> bool:
    """Whether the user has registered a part under that name, which may be a built-in one's."""
    load_plugins()
    maker = PARTS[kind].get(name)
    return maker is not None and not getattr(maker, "__module__", "").startswith(("pigzoo.", "torch."))


@cache
def load_plugins() -> None:
    """Run the Python files that the user lists in PIGZOO_PLUGINS. A checkpoint can never name one."""
    for file in filter(None, os.environ.get("PIGZOO_PLUGINS", "").split(os.pathsep)):
        require(Path(file).is_file(), f"PIGZOO_PLUGINS names {file}, which is not a file")
        runpy.run_path(file)
