"""Plain `nn.Module` blocks, each usable on its own."""

from .attention import EMA, MPCA
from .conv import Conv, Rep
from .csp import SPPF, Bottleneck, C2f
from .deform import DCNMPCA, DeformConv
from .gather import Inject, TransformerBlock, resize
from .mixconv import PLCMix, SAMixConv

__all__ = [
    "DCNMPCA",
    "EMA",
    "MPCA",
    "SPPF",
    "Bottleneck",
    "C2f",
    "Conv",
    "DeformConv",
    "Inject",
    "PLCMix",
    "Rep",
    "SAMixConv",
    "TransformerBlock",
    "resize",
]
