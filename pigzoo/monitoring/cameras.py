"""From the sources that a user names to cameras."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import PigzooError, require
from ..media.sources import VIDEO_SUFFIXES, Sources, as_list, files_in, is_stream, source_name, split_name

MAX_CAMERAS = 64


@dataclass
class Camera:
    name: str
    identity: str
    """A short digest of the source, or empty if the user named the camera."""
    files: list[Path] = field(default_factory=list)
    stream: str | None = field(default=None, repr=False)


def cameras_in(sources: Sources | Mapping[str, Sources], out: Path, failed: list[str]) -> list[Camera]:
    """Each source is a camera of its own, unless sources are given one name. A missing one is added to `failed`."""
    if isinstance(sources, Mapping):
        named: list[tuple[str | None, str]] = [
            (name, str(one)) for name, group in sources.items() for one in as_list(group)
        ]
    else:
        named = [split_name(str(source)) for source in as_list(sources)]
    defaults = [source_name(source) for name, source in dict.fromkeys(named) if name is None]
    given = {name for name, _ in named}
    cameras: dict[str, Camera] = {}
    for name, source in dict.fromkeys(named):
        # Too short to help anyone guess a password that is part of the address.
        place = source.rpartition("@")[2] if is_stream(source) else str(Path(source).resolve())
        identity = "" if name else hashlib.sha256(place.encode(errors="replace")).hexdigest()[:4]
        if name is None:
            name = source_name(source)
            name += f"-{identity}" if defaults.count(name) > 1 or name in given else ""
        try:
            files = [] if is_stream(source) else files_in(source, VIDEO_SUFFIXES, out)
        except PigzooError as error:
            failed.append(str(error))
            continue
        camera = cameras.setdefault(name, Camera(name, identity))
        require(not camera.stream and (files or not camera.files), f"A stream must be the only source of {name!r}")
        camera.files = list(dict.fromkeys([*camera.files, *(file.resolve() for file in files)]))
        camera.stream = None if files else source
    require(cameras, "\n".join(failed) or "Name at least one video, folder or stream")
    require(
        len(cameras) <= MAX_CAMERAS,
        f"{len(cameras)} cameras are past the limit of {MAX_CAMERAS}; a folder is one camera",
    )
    return list(cameras.values())
