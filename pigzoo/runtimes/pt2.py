"""`torch.export` programs. Loading one can run code, so the checkpoint rides along, and is all that pigzoo reads."""

import base64
import io
import tempfile
import zipfile
from pathlib import Path

import torch

from ..errors import PigzooError, require
from ..files import MEGABYTE
from ..models import checkpoint
from ..models.card import KEY
from ..models.detector import Detector
from .graphs import to_program
from .runtime import quietly

_EMBEDDED = "pigzoo-checkpoint.base64"


def export(model: Detector, file: Path) -> None:
    embedded = base64.b64encode(checkpoint.to_bytes(model)).decode()
    content = io.BytesIO()
    with quietly():
        torch.export.save(to_program(model), content, extra_files={KEY: model.card.to_json(), _EMBEDDED: embedded})
    file.write_bytes(content.getvalue())


def embedded_model(file: Path) -> Detector:
    try:
        with zipfile.ZipFile(file) as archive, tempfile.TemporaryDirectory() as folder:
            (member,) = (one for one in archive.infolist() if one.filename.endswith(_EMBEDDED))
            require(member.file_size < 512 * MEGABYTE, "its model is past the limit of 512 MB")
            unpacked = Path(folder) / file.name
            unpacked.write_bytes(base64.b64decode(archive.read(member)))
            return checkpoint.read(unpacked)[0]
    except (zipfile.BadZipFile, ValueError) as error:
        raise PigzooError(f"{file} is not a whole pt2 export of pigzoo's ({error})") from error
