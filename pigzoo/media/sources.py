"""What a source on the command line stands for: files, folders, patterns and streams."""

import glob
import re
from collections.abc import Sequence
from pathlib import Path

from ..errors import host_of, require
from ..files import PathLike, find_files, is_litter

VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".avi", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg"),
    *(".wmv", ".asf", ".flv", ".webm", ".dav", ".h264", ".h265"),
)

Sources = PathLike | Sequence[PathLike]


def as_list(sources: Sources) -> list[PathLike]:
    return list(sources) if isinstance(sources, Sequence) and not isinstance(sources, str) else [sources]


def is_stream(source: PathLike) -> bool:
    return bool(re.match(r"(rtsps?|https?)://", str(source), re.IGNORECASE))


def split_name(source: str) -> tuple[str | None, str]:
    """NAME=SOURCE as its two halves. The name is None where none is given."""
    found = re.match(r"([^=:/\\]+)=(.+)", source)
    if found and not Path(source).exists():
        return found[1], found[2]
    return None, source


def source_name(source: PathLike) -> str:
    """What a camera is called if the user does not name it: its host, its folder or its file."""
    if is_stream(source):
        return host_of(str(source)).partition("://")[2]
    path = Path(source).resolve()
    return path.name if path.is_dir() else path.stem


def files_in(source: PathLike, suffixes: Sequence[str], apart_from: Path | None = None) -> list[Path]:
    """A file itself, the files under a folder, or a pattern's matches: Windows leaves `*.jpg` to the program."""
    path = Path(source)
    if path.is_file():
        return [path]
    if path.is_dir():
        found = find_files(path, suffixes)
        if apart_from and not path.resolve().is_relative_to(results := apart_from.resolve()):
            inner = results.relative_to(path.resolve()) if results.is_relative_to(path.resolve()) else None
            found = [file for file in found if inner is None or not file.is_relative_to(path / inner)]
    else:
        found = [Path(name) for name in sorted(glob.glob(str(source))) if name.lower().endswith(tuple(suffixes))]
        found = [file for file in found if not is_litter(file.name)]
    require(found or path.is_dir(), f"{_shown(str(source))}: no such file")
    require(found, f"{source}: holds no {', '.join(suffixes[:4])} or such file")
    return found


def _shown(source: str) -> str:
    """A source that is no file may be a mistyped address, even one with spaces in its password."""
    may_be_address = re.match(r"[^/\\]{2,}:.*[@=?]", source)
    return host_of(source) if may_be_address else source
