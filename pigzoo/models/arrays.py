"""A checkpoint's tensors as NumPy arrays, for runtimes that do not wait for PyTorch to load."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors

from ..boxes import Array
from .card import KEY, Card

EXTRA = "extra/"
"""Tensors under this prefix, such as an optimiser's, ride along and are no part of the model."""


def read_arrays(path: Path) -> tuple[Card, dict[str, Array]]:
    """In float32. Only `checkpoint.read` checks that they fit the card."""
    arrays = {}
    with safetensors.safe_open(path, "numpy") as file:
        card = Card.from_json((file.metadata() or {}).get(KEY), path)
        for name in file.keys():  # noqa: SIM118
            if not name.startswith(EXTRA):
                arrays[name] = file.get_tensor(name).astype(np.float32)
    return card, arrays


def digest_of_arrays(arrays: Mapping[str, Array]) -> str:
    hashed = hashlib.sha256()
    for name in sorted(arrays):
        hashed.update(arrays[name].tobytes())
    return hashed.hexdigest()
