"""Pig behaviour from pen cameras: models, training, evaluation and monitoring in plain PyTorch."""

import os
from functools import cache
from typing import Any

from .messages import log_to_console

__version__ = "0.2.0"

# Both runtimes report usage over the network unless told not to before they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("OPENVINO_TELEMETRY_OPTOUT", "1")

log_to_console()


@cache
def __getattr__(name: str) -> Any:
    """The public names are listed in __init__.pyi, and each is imported on first use.

    So `pigzoo --help` and an exported model never wait for PyTorch. lazy_loader itself is imported only here,
    because torch.hub runs this file on computers that have nothing but PyTorch.
    """
    import lazy_loader

    find, _, public = lazy_loader.attach_stub(__name__, __file__)
    return public if name == "__all__" else find(name)


def __dir__() -> list[str]:
    return __getattr__("__all__")
