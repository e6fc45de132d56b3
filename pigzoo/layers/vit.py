"""DINOv2's small vision transformer (Oquab et al., 2023), frozen, with low-rank adapters (Hu et al., 2021).

Its published tensors are buffers that a state dict leaves out. So no optimiser changes them, and a checkpoint holds
only what pigzoo trained.
"""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

PATCH = 14
WIDTH = 384
HEADS = 6
DEPTH = 12
POSITIONS_A_SIDE = 37
ADAPTER_RANK = 16
ADAPTER_GAIN = 0.5
MAX_PLAIN_TOKENS = 2000
"""Plain attention holds a value for every pair of tokens, which past this many takes too much memory."""
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)

Tensors = Mapping[str, Tensor]


class Frozen(nn.Module):
    """A published layer's weight and bias."""

    weight: Tensor
    bias: Tensor

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.register_buffer("weight", weight, persistent=False)
        self.register_buffer("bias", bias, persistent=False)


class FrozenNorm(Frozen):
    def forward(self, tokens: Tensor) -> Tensor:
        return F.layer_norm(tokens, (WIDTH,), self.weight, self.bias, eps=1e-6)


class Adapter(nn.Module):
    """A correction to a linear layer, through a narrow waist. It starts as no correction."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.down = nn.Linear(inputs, ADAPTER_RANK, bias=False)
        self.up = nn.Linear(ADAPTER_RANK, outputs, bias=False)
        nn.init.zeros_(self.up.weight)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.up(ADAPTER_GAIN * self.down(tokens))


class FrozenLinear(Frozen):
    def __init__(self, weight: Tensor, bias: Tensor, adapted: bool) -> None:
        super().__init__(weight, bias)
        outputs, inputs = weight.shape
        self.adapter = Adapter(inputs, outputs) if adapted else None

    def forward(self, tokens: Tensor) -> Tensor:
        result = F.linear(tokens, self.weight, self.bias)
        if self.adapter is None:
            return result
        return result + self.adapter(tokens)

    def fuse(self) -> None:
        if self.adapter is not None:
            self.weight = self.weight + ADAPTER_GAIN * self.adapter.up.weight @ self.adapter.down.weight
            self.adapter = None


def attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Scaled dot-product attention. On a CPU in bfloat16, two plain products take half the time of PyTorch's own."""
    if query.device.type == "cpu" and query.dtype == torch.bfloat16 and query.shape[2] <= MAX_PLAIN_TOKENS:
        similarities = (query * query.shape[3] ** -0.5) @ key.transpose(2, 3)
        return similarities.softmax(3) @ value
    return F.scaled_dot_product_attention(query, key, value)


class EncoderBlock(nn.Module):
    """Self-attention, then a two-layer perceptron. Each adds its result to the tokens."""

    def __init__(self, published: Tensors, index: int, adapted: bool) -> None:
        super().__init__()

        def tensor(name: str) -> Tensor:
            return published[f"encoder.layer.{index}.{name}"]

        def scaled_linear(name: str, layer_scale: str) -> FrozenLinear:
            """DINOv2 scales each output of a branch, which is the same as scaling its last layer's rows."""
            scale = tensor(f"{layer_scale}.lambda1")
            return FrozenLinear(tensor(f"{name}.weight") * scale[:, None], tensor(f"{name}.bias") * scale, adapted)

        roles = ("query", "key", "value")
        weights = [tensor(f"attention.attention.{role}.weight") for role in roles]
        biases = [tensor(f"attention.attention.{role}.bias") for role in roles]
        self.attention_norm = FrozenNorm(tensor("norm1.weight"), tensor("norm1.bias"))
        self.query_key_value = FrozenLinear(torch.cat(weights), torch.cat(biases), adapted)
        self.attention_output = scaled_linear("attention.output.dense", "layer_scale1")
        self.perceptron_norm = FrozenNorm(tensor("norm2.weight"), tensor("norm2.bias"))
        self.expand = FrozenLinear(tensor("mlp.fc1.weight"), tensor("mlp.fc1.bias"), adapted)
        self.contract = scaled_linear("mlp.fc2", "layer_scale2")

    def forward(self, tokens: Tensor) -> Tensor:
        projected = self.query_key_value(self.attention_norm(tokens))
        by_head = projected.unflatten(2, (3, HEADS, WIDTH // HEADS)).permute(2, 0, 3, 1, 4)
        query, key, value = by_head.unbind(0)
        attended = attend(query, key, value)
        tokens = tokens + self.attention_output(attended.transpose(1, 2).flatten(2))
        hidden = F.gelu(self.expand(self.perceptron_norm(tokens)))
        return tokens + self.contract(hidden)


class VisionTransformer(nn.Module):
    """RGB images from 0 to 1, with sides that are multiples of 14, to tokens.

    Args:
        published: The tensors of `facebook/dinov2-small`, under their published names.
        outputs: The blocks, counted from 1, whose normed tokens are returned. Each result is shaped
            (batch, 1 + patches, 384): the class token, and then the patches row by row.
        adapted_blocks: How many of the last blocks get adapters.
    """

    mean: Tensor
    deviation: Tensor
    class_token: Tensor
    positions: Tensor

    def __init__(self, published: Tensors, outputs: Sequence[int] = (DEPTH,), adapted_blocks: int = 0) -> None:
        super().__init__()
        self.outputs = tuple(outputs)
        positions = published["embeddings.position_embeddings"]
        position_map = positions[:, 1:].unflatten(1, (POSITIONS_A_SIDE, POSITIONS_A_SIDE)).permute(0, 3, 1, 2)
        constants = {
            "mean": torch.tensor(IMAGENET_MEAN)[:, None, None],
            "deviation": torch.tensor(IMAGENET_DEVIATION)[:, None, None],
            "class_token": published["embeddings.cls_token"] + positions[:, :1],
            "positions": position_map.contiguous(),
        }
        for name, constant in constants.items():
            self.register_buffer(name, constant, persistent=False)
        patches = "embeddings.patch_embeddings.projection"
        self.patches = Frozen(published[f"{patches}.weight"], published[f"{patches}.bias"])
        self.blocks = nn.ModuleList()
        for index in range(DEPTH):
            self.blocks.append(EncoderBlock(published, index, adapted=index >= DEPTH - adapted_blocks))
        self.norm = FrozenNorm(published["layernorm.weight"], published["layernorm.bias"])

    def forward(self, images: Tensor) -> list[Tensor]:
        standardised = (images - self.mean) / self.deviation
        patches = F.conv2d(standardised, self.patches.weight, self.patches.bias, stride=PATCH)
        positions = F.interpolate(self.positions.float(), patches.shape[2:], mode="bicubic")
        patches = patches + positions.to(patches.dtype)
        class_tokens = self.class_token.to(patches.dtype).expand(patches.shape[0], -1, -1)
        tokens = torch.cat([class_tokens, patches.flatten(2).transpose(1, 2)], 1)
        results = []
        for number, block in enumerate(self.blocks, 1):
            tokens = block(tokens)
            if number in self.outputs:
                results.append(self.norm(tokens))
        return results
