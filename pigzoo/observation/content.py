"""Knowing a file by its content, from a megabyte of it."""

import hashlib
from pathlib import Path

BLOCK = 1 << 16
BLOCKS = 16


def _digest(file: Path, start: int, end: int) -> str:
    """Of blocks spread evenly from `start` to `end`. Compressed video differs everywhere, so that is enough."""
    digest = hashlib.sha256(str(end - start).encode())
    with file.open("rb") as opened:
        if end - start <= BLOCK * BLOCKS:
            opened.seek(start)
            digest.update(opened.read(end - start))
        else:
            for number in range(BLOCKS):
                opened.seek(start + (end - start - BLOCK) * number // (BLOCKS - 1))
                digest.update(opened.read(BLOCK))
    return digest.hexdigest()[:32]


def content_of(file: Path, size: int) -> str:
    return _digest(file, 0, size)


def middle_of(file: Path, size: int) -> str:
    """Of the file's first `size` bytes, without their two ends, which a recorder rewrites when it closes the file."""
    margin = min(size // 4, BLOCK)
    return _digest(file, margin, size - margin)
