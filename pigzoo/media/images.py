"""The one image loader. It applies EXIF rotation, and gives 8-bit BGR whatever the file holds."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageOps

from ..boxes import Array
from ..errors import PigzooError, require
from ..files import read_bytes

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")
MAX_PIXELS = 64_000_000
MAX_MEGABYTES = 256
_ORIENTATION = 0x0112
_ENDINGS = {"JPEG": b"\xff\xd9", "PNG": b"IEND"}
_REDUCED = {1: cv2.IMREAD_COLOR, 2: cv2.IMREAD_REDUCED_COLOR_2, 4: cv2.IMREAD_REDUCED_COLOR_4}
_REDUCED[8] = cv2.IMREAD_REDUCED_COLOR_8

# MAX_PIXELS is stricter than Pillow's warning, and is an error.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class Header(NamedTuple):
    width: int
    height: int
    rotated: bool


@contextmanager
def _opened(file: IO[bytes], path: Path) -> Iterator[Image.Image]:
    too_large = f"{path}: the image is past the limit of {MAX_PIXELS // 10**6} megapixels"
    try:
        with Image.open(file, formats=FORMATS) as image:
            require(image.width * image.height <= MAX_PIXELS, too_large)
            yield image
    except Image.DecompressionBombError:
        raise PigzooError(too_large) from None
    except Image.UnidentifiedImageError:
        raise PigzooError(f"{path}: not a JPEG, PNG, BMP, TIFF or WebP image") from None
    except (OSError, SyntaxError) as error:
        raise PigzooError(f"{path}: the image is truncated or damaged ({error})") from error


def read_header(path: Path) -> Header:
    """The upright size. The pixels are decoded only if the file does not end as a whole one does."""
    try:
        with path.open("rb") as file, _opened(file, path) as image:
            # A PNG would decode all its pixels in search of EXIF data that it does not have.
            has_exif = "exif" in image.info or image.format == "TIFF"
            orientation = image.getexif().get(_ORIENTATION, 1) if has_exif else 1
            turned = orientation in (5, 6, 7, 8) and image.format != "TIFF"  # Pillow gives a TIFF's size upright
            width, height = image.size[::-1] if turned else image.size
            file.seek(max(file.seek(0, io.SEEK_END) - 16, 0))
            ending = _ENDINGS.get(image.format or "")
            whole = ending is not None and ending in file.read()
    except OSError as error:
        raise PigzooError(f"{path}: {error.strerror}") from error
    if not whole:
        height, width = read_image(path).shape[:2]
    return Header(width, height, orientation in range(2, 9))


def read_image(path: Path, at_least: int | None = None) -> Array:
    """Upright BGR pixels. With `at_least`, a JPEG may come smaller and faster, down to that longer side."""
    content = read_bytes(path, MAX_MEGABYTES)
    with _opened(io.BytesIO(content), path) as image:
        if image.format in ("JPEG", "MPO"):
            factor = max((n for n in _REDUCED if at_least and max(image.size) >= n * at_least), default=1)
            pixels = cv2.imdecode(np.frombuffer(content, np.uint8), _REDUCED[factor])
            if pixels is None:
                raise OSError("its data ends early")
            return pixels
        return from_pil(image)


def from_pil(image: Image.Image) -> Array:
    upright = ImageOps.exif_transpose(image)
    if upright.mode.startswith(("I", "F")):
        return as_bgr(np.asarray(upright).astype(np.uint16) if upright.mode != "F" else np.asarray(upright))
    return cv2.cvtColor(np.asarray(upright.convert("RGB")), cv2.COLOR_RGB2BGR)


def as_bgr(pixels: Array) -> Array:
    """Grey, BGR or BGRA, in 8 bits, in 16 bits or as floats from 0 to 1, to 8-bit BGR."""
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    shaped = pixels.ndim in (2, 3) and channels in (1, 3, 4) and pixels.size
    require(shaped, f"An image array is shaped (height, width) or (height, width, 3), not {pixels.shape}")
    if pixels.dtype == np.uint16:
        # Cameras store 10, 12 or 14 bits in 16, and would come out black if all 16 were assumed.
        pixels = (pixels >> max(int(pixels.max()).bit_length() - 8, 0)).astype(np.uint8)
    elif pixels.dtype != np.uint8:
        in_range = pixels.dtype.kind == "f" and pixels.min() >= -0.01 and pixels.max() <= 1.01
        require(
            in_range, f"An image must be uint8, uint16, or float from 0 to 1; this one is {pixels.dtype} beyond that"
        )
        pixels = (pixels.clip(0, 1) * 255).round().astype(np.uint8)
    pixels = np.ascontiguousarray(pixels)
    return (
        pixels if channels == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR if channels == 1 else cv2.COLOR_BGRA2BGR)
    )


def fitted_size(width: int, height: int, longer_side: int) -> tuple[int, int]:
    scale = longer_side / max(width, height)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def fit(pixels: Array, longer_side: int, interpolation: int = cv2.INTER_LINEAR) -> Array:
    size = fitted_size(pixels.shape[1], pixels.shape[0], longer_side)
    if interpolation == cv2.INTER_LINEAR and (3 * size[0], 3 * size[1]) == pixels.shape[1::-1]:
        interpolation = cv2.INTER_NEAREST_EXACT  # as from 1080p to 640: the very same pixels, in half the time
    return pixels if size == pixels.shape[1::-1] else cv2.resize(pixels, size, interpolation=interpolation)


def shrink(pixels: Array, longer_side: int) -> Array:
    """For looking at. A picture that is small enough already stays as it is."""
    return fit(pixels, min(longer_side, max(pixels.shape[:2])), cv2.INTER_AREA)


def encode_jpeg(pixels: Array, quality: int = 90) -> bytes:
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def write_jpeg(path: Path, pixels: Array, quality: int = 90) -> None:
    """Through Python's own files, since OpenCV cannot open non-ASCII paths on Windows."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_jpeg(pixels, quality))
