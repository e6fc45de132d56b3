"""Checkpoints: safetensors with the model's card in their metadata. Nothing here runs code from a file."""

from collections.abc import Mapping
from pathlib import Path

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from ..errors import PigzooError, require
from ..files import PathLike, write_bytes
from .arrays import EXTRA, digest_of_arrays
from .card import KEY, Card
from .detector import Detector


def save(model: Detector, path: PathLike, half: bool = False, extra: Mapping[str, Tensor] | None = None) -> Path:
    """Write a checkpoint, so that a kill leaves the old file or the new one.

    Args:
        model: A model that has not been fused.
        path: The .safetensors file to write.
        half: Store the large tensors in float16, which halves the file.
        extra: Other tensors to keep beside the model's, such as an optimiser's.
    """
    require(not model.fused, "A fused model has lost its batch norms; save it before fusing, or use pigzoo.export")
    write_bytes(Path(path), to_bytes(model, half, extra))
    return Path(path)


def to_bytes(model: Detector, half: bool = False, extra: Mapping[str, Tensor] | None = None) -> bytes:
    tensors = {name: value.half() if half and value.ndim > 1 else value for name, value in model.state_dict().items()}
    tensors |= {EXTRA + name: value for name, value in (extra or {}).items()}
    packed = {name: value.detach().cpu().contiguous() for name, value in tensors.items()}
    return safetensors.torch.save(packed, {KEY: model.card.to_json()})


def read(path: Path) -> tuple[Detector, dict[str, Tensor]]:
    """The model in a checkpoint, and the extra tensors beside it."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            card = Card.from_json((file.metadata() or {}).get(KEY), path)
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, OSError) as error:
        hint = " For an Ultralytics file, run `pigzoo convert` first." if path.suffix == ".pt" else ""
        raise PigzooError(f"{path} is not a whole pigzoo checkpoint ({error}).{hint}") from error
    extra = {name.removeprefix(EXTRA): tensors.pop(name).clone() for name in list(tensors) if name.startswith(EXTRA)}
    return assemble(card, tensors, path), extra


def assemble(card: Card, tensors: Mapping[str, Tensor], file: object) -> Detector:
    """A model in evaluation mode with exactly these tensors."""
    with torch.random.fork_rng(devices=[]):
        model = Detector(card)
    try:
        model.load_state_dict(tensors)
    except RuntimeError as error:
        detail = " ".join(str(error).split())[:300]
        raise PigzooError(f"{file}: its tensors do not fit the model that it describes. {detail}") from error
    return model.eval()


def digest(model: Detector) -> str:
    """Changes when any weight does, and not with the file's name, its notes or its threshold."""
    return digest_of_arrays({name: value.float().cpu().numpy() for name, value in model.state_dict().items()})
