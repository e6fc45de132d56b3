"""DINOv2's own weights, which are too large to ship: from a folder that the user names, or from Hugging Face."""

import hashlib
import logging
import os
from pathlib import Path

import safetensors.torch
from torch import Tensor

from ..errors import PigzooError, require
from ..files import read_bytes

log = logging.getLogger(__name__)

REPOSITORY = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
FILE = "model.safetensors"
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
MEGABYTES = 88
ADDRESS = f"https://huggingface.co/{REPOSITORY}/resolve/{REVISION}/{FILE}"
VARIABLE = "PIGZOO_DINOV2"
HOW_TO_BRING = (
    f"On a computer that is online, save {ADDRESS} ({MEGABYTES} MB). "
    f"Copy it into a folder here, and set the environment variable {VARIABLE} to that folder."
)


def on_this_computer() -> Path | None:
    """The file that the user named or that was downloaded earlier, if there is one. This uses no network."""
    named = os.environ.get(VARIABLE, "").strip('" ')  # Windows keeps the quotes of `set NAME="folder"`.
    if named:
        file = Path(named) if Path(named).is_file() else Path(named) / FILE
        require(file.is_file(), f"{VARIABLE} names {named}, which holds no {FILE}. {HOW_TO_BRING}")
        return file

    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(REPOSITORY, FILE, revision=REVISION)
    return Path(cached) if isinstance(cached, str) else None


def download() -> Path:
    from huggingface_hub import hf_hub_download

    log.info(f"Downloading DINOv2 ({REPOSITORY}, {MEGABYTES} MB, Apache-2.0) from huggingface.co. This happens once.")
    try:
        return Path(hf_hub_download(REPOSITORY, FILE, revision=REVISION, token=False))
    except Exception as error:  # The hub passes on the errors of whichever HTTP library its version uses.
        raise PigzooError(f"DINOv2 could not be downloaded ({type(error).__name__}). {HOW_TO_BRING}") from error


def published_tensors() -> dict[str, Tensor]:
    """The weights, checked against their hash. They are downloaded if this computer does not have them."""
    file = on_this_computer() or download()
    content = read_bytes(file, 2 * MEGABYTES)
    intact = hashlib.sha256(content).hexdigest() == SHA256
    require(intact, f"{file} is damaged, or is not the file of {REPOSITORY}. {HOW_TO_BRING}")
    return safetensors.torch.load(content)
