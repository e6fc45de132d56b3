"""run.json: what a run was started with, so that resuming it can mix in nothing else."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..data.mixture import Mixture
from ..errors import require
from ..files import read_json
from ..models.card import FORMAT
from .loop import LAST

RECORD = "run.json"

Record = dict[str, Any]


def read_record(folder: Path) -> Record:
    file = folder / RECORD
    stored = read_json(file)
    is_whole = isinstance(stored, dict) and all(isinstance(stored.get(key), dict) for key in ("spec", "recipe"))
    require(is_whole, f"{file} is not the record of a pigzoo run")
    require(stored.get("format") == FORMAT, f"{file} was written by a newer pigzoo; upgrade it")
    return stored


def data_digest(mixture: Mixture) -> str:
    """Changes when an image's name or label does, but not when the folder moves."""
    sampling = [(source.weight, source.zoom, source.partial) for source in mixture.sources]
    digest = hashlib.sha256(json.dumps(sampling).encode())
    trained = [sample for source in mixture.sources for sample in source.samples]
    for sample in trained + mixture.validation.splits["val"]:
        digest.update(sample.path.name.encode(errors="replace"))
        digest.update(sample.xyxy.tobytes())
        digest.update(sample.class_id.tobytes())
    return digest.hexdigest()


def require_same(record: Record, stored: Record, folder: Path, may_change: Sequence[str]) -> None:
    for group in ("spec", "recipe"):
        for name, value in stored[group].items():
            same = name in may_change or record[group][name] == value
            require(same, f"The run in {folder} was started with {name}={value}, not {record[group][name]}")
    require(
        record["init"] == stored.get("init"),
        f"The run in {folder} was started from {stored.get('init')}, not {record['init']}",
    )
    require(
        record["data"] == stored.get("data") and record["ethogram"] == stored.get("ethogram"),
        f"The data or its classes have changed since the run in {folder} began. "
        f"Start a new run from it with --init {folder / LAST}.",
    )
