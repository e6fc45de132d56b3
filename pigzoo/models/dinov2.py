"""The teacher's backbone: DINOv2's tokens, spread into the four maps that every neck takes."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..errors import require
from ..layers import C2f, Conv
from ..layers.vit import PATCH, WIDTH, VisionTransformer
from .dinov2_weights import published_tensors
from .parts import part, register_part
from .spec import Spec

TAPPED_BLOCKS = (6, 9, 12)
ADAPTED_BLOCKS = 6
CELL = 16
"""Images are scaled so that one of DINOv2's patches covers one cell at this stride."""


@register_part("backbone", "dinov2")
class DinoV2Backbone(nn.Module):
    """DINOv2 says what is where. Three small convolutions add the edges that its patches are too coarse for."""

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        require(spec.c2f == "plain" and not spec.plc, "c2f and plc change YOLOv8's backbone; DINOv2 has neither")
        c1, c2, c3, c4, c5 = (width * spec.multiple for width in (16, 32, 96, 192, 256))
        self.channels = (c2, c3, c4, c5)
        joined = WIDTH * len(TAPPED_BLOCKS)
        self.transformer = VisionTransformer(published_tensors(), TAPPED_BLOCKS, ADAPTED_BLOCKS)
        self.edges2 = nn.Sequential(Conv(3, c1, 3, 2), Conv(c1, c2, 3, 2))
        self.edges3 = Conv(c2, c2, 3, 2)
        self.tokens3 = nn.Sequential(Conv(joined, 4 * (c3 - c2)), nn.PixelShuffle(2))
        self.tokens4 = nn.Sequential(Conv(joined, c4), C2f(c4, c4, 1, True))
        self.tokens5 = Conv(c4, c5, 3, 2)
        self.attention = part("attention", spec.attention)(c5)

    def forward(self, images: Tensor) -> list[Tensor]:
        rows = images.shape[2] // CELL
        columns = images.shape[3] // CELL
        scaled = F.interpolate(images, (rows * PATCH, columns * PATCH), mode="bilinear")
        tokens = torch.cat(self.transformer(scaled), 2)
        patches = tokens[:, 1:].unflatten(1, (rows, columns)).permute(0, 3, 1, 2)
        b2 = self.edges2(images)
        b3 = torch.cat([self.tokens3(patches), self.edges3(b2)], 1)
        b4 = self.tokens4(patches)
        b5 = self.attention(self.tokens5(b4))
        return [b2, b3, b4, b5]
