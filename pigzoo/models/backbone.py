"""YOLOv8's backbone, with both papers' options."""

from torch import Tensor, nn

from ..layers import DCNMPCA, EMA, SPPF, C2f, Conv, PLCMix
from ..layers.csp import plain_unit
from .parts import part, register_part
from .spec import Spec

register_part("c2f", "plain")(plain_unit)
register_part("c2f", "dm")(DCNMPCA)
register_part("attention", "none")(nn.Identity)
register_part("attention", "ema")(EMA)


@register_part("backbone", "yolov8")
class Backbone(nn.Module):
    """Images to four maps, at strides 4, 8, 16 and 32, with `channels` channels."""

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        c1, c2, c3, c4, c5 = (width * spec.multiple for width in (16, 32, 64, 128, 256))
        self.channels = (c2, c3, c4, c5)
        unit, hidden = part("c2f", spec.c2f), spec.widths
        self.stem = Conv(3, c1, 3, 2)
        self.down2 = Conv(c1, c2, 3, 2)
        self.p2 = C2f(c2, c2, 1, True, hidden["backbone_p2"])
        self.down3 = Conv(c2, c3, 3, 2)
        self.p3 = C2f(c3, c3, 2, True, hidden["backbone_p3"], unit, unit)
        self.down4 = Conv(c3, c4, 3, 2)
        self.p4 = C2f(c4, c4, 2, True, hidden["backbone_p4"], unit, unit)
        self.down5 = Conv(c4, c5, 3, 2)
        self.p5 = C2f(c5, c5, 1, True, hidden["backbone_p5"], unit, PLCMix if spec.plc else unit)
        self.sppf = SPPF(c5)
        self.attention = part("attention", spec.attention)(c5)

    def forward(self, images: Tensor) -> list[Tensor]:
        b2 = self.p2(self.down2(self.stem(images)))
        b3 = self.p3(self.down3(b2))
        b4 = self.p4(self.down4(b3))
        b5 = self.attention(self.sppf(self.p5(self.down5(b4))))
        return [b2, b3, b4, b5]
