"""Polygons that say where a camera's pen is, and name places in it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from ..boxes import Array, centres
from ..data.formats.labels import number
from ..errors import PigzooError, one_of, require

MAX_CORNERS = 1000


def inside(polygon: Array, xyxy: Array, size: tuple[int, int]) -> Array:
    """Whether each box's centre is in a polygon, whose corners are in pixels or are all fractions of the frame."""
    corners = (polygon * size if polygon.max() <= 1 else polygon).astype(np.float32)
    return np.array([cv2.pointPolygonTest(corners, point, False) >= 0 for point in centres(xyxy).tolist()], bool)


@dataclass(frozen=True)
class Layout:
    pen: Array | None
    ignore: dict[str, Array]
    zones: dict[str, Array]

    @classmethod
    def of(cls, stated: Mapping[str, Any], camera: str) -> Layout:
        """The polygons for all cameras, with those under `cameras: NAME:` in their place."""
        own = _mapping(_mapping(stated.get("cameras"), "cameras").get(camera), camera)
        for key in stated:
            one_of(key, ("pen", "ignore", "zones", "cameras"), "key in the zones:")
        for key in own:
            one_of(key, ("pen", "ignore", "zones"), f"key in the zones of {camera}:")
        merged = {**stated, **own}
        ignore, zones = (
            {n: _polygon(p, n) for n, p in _mapping(merged.get(key), key).items()} for key in ("ignore", "zones")
        )
        return cls(_polygon(merged["pen"], "pen") if "pen" in merged else None, ignore, zones)

    def check(self, size: tuple[int, int], camera: str) -> None:
        """Polygons drawn on a larger picture would silently mask the wrong places."""
        polygons = [*self.ignore.items(), *self.zones.items(), *([] if self.pen is None else [("pen", self.pen)])]
        for name, polygon in polygons:
            fits = (polygon.max(0) <= 1.1 * np.array(size)).all()
            require(fits, f"The polygon {name!r} reaches outside {camera}'s frames of {size[0]}×{size[1]} pixels")

    def counted(self, xyxy: Array, size: tuple[int, int]) -> Array:
        keep = np.ones(len(xyxy), bool) if self.pen is None else inside(self.pen, xyxy, size)
        for polygon in self.ignore.values():
            keep &= ~inside(polygon, xyxy, size)
        return keep


def check_cameras(stated: Mapping[str, Any], cameras: Sequence[str]) -> None:
    for camera in cameras:
        Layout.of(stated, camera)
    for name in stated.get("cameras") or ():
        one_of(name, cameras, "camera in the zones:")


def _mapping(value: Any, name: str) -> Mapping[str, Any]:
    require(not value or isinstance(value, Mapping), f"In the zones, {name!r} must hold lines of the form 'name: ...'")
    return value or {}


def _polygon(points: Any, name: str) -> Array:
    shaped = isinstance(points, list | tuple) and all(isinstance(p, list | tuple) and len(p) == 2 for p in points)
    require(
        shaped and 3 <= len(points) <= MAX_CORNERS,
        f"The polygon {name!r} needs 3 to {MAX_CORNERS} corners, each [x, y]",
    )
    try:
        return np.array([[number(x), number(y)] for x, y in points])
    except PigzooError as error:
        raise PigzooError(f"In the polygon {name!r}, {error}") from None
