"""The augmentations that change pixels and leave boxes where they are. All take and give RGB."""

from collections.abc import Sequence

import cv2
import numpy as np

from .. import boxes
from ..boxes import Array


def recolour(pixels: Array, spans: Sequence[float], grey: float, rng: np.random.Generator) -> Array:
    """spans: how far hue, saturation and brightness may move. grey: the chance of no colour."""
    hue, saturation, brightness = rng.uniform(-1, 1, 3) * spans
    if rng.random() < grey:
        plain = cv2.convertScaleAbs(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), alpha=1 + brightness)
        return cv2.cvtColor(plain, cv2.COLOR_GRAY2RGB)
    levels = np.arange(256)
    table = np.stack([(levels + round(hue * 180)) % 180, levels * (1 + saturation), levels * (1 + brightness)], 1)
    hsv = cv2.LUT(cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV), table.clip(0, 255).astype(np.uint8)[None])
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)


def lens(pixels: Array, chance: float, rng: np.random.Generator) -> Array:
    """What barns do to pictures: pools of light and shade, dust on the lens, poor focus, gain and compression."""
    size = pixels.shape[1::-1]
    light, haze, blur, noise, compress = rng.random(5) < chance
    if light:
        shade = rng.uniform(35, 135, (*rng.integers(2, 12, 2), 1)) * rng.uniform(0.8, 1.2, 3)
        pixels = cv2.multiply(pixels, cv2.resize(shade.astype(np.uint8), size), scale=1 / 115)
    if haze:
        veil = rng.uniform(0, 0.5)
        curve = (np.arange(256) / 255) ** (2 ** rng.uniform(-1, 1)) * (1 - veil) + veil * rng.uniform(0, 0.8)
        pixels = cv2.LUT(pixels, (curve * 255).astype(np.uint8))
    if blur:
        pixels = cv2.GaussianBlur(pixels, (5, 5), rng.uniform(0.5, 2))
    if noise:
        grain = cv2.cvtColor(rng.integers(0, 256, size[::-1], np.uint8), cv2.COLOR_GRAY2RGB)
        strength = rng.uniform(0.02, 0.12)
        pixels = cv2.addWeighted(pixels, 1, grain, strength, -128 * strength)
    if compress:
        packed = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(15, 70))])[1]
        pixels = cv2.imdecode(packed, cv2.IMREAD_COLOR)
    return pixels


def dirt(pixels: Array, outlines: Sequence[Array], rng: np.random.Generator) -> Array:
    """Mud and dark coats on the outlined pigs, over a floor that may be paler. Without outlines, mud on everything."""
    mud = _mud(pixels.shape[1::-1], rng)
    if not outlines or rng.random() < 0.25:
        return cv2.multiply(pixels, mud, scale=1 / 255)
    gain = rng.uniform(0.3, 1.3)
    coat = np.zeros(pixels.shape[:2], np.uint8)
    dark = cv2.multiply(pixels, mud, scale=min(gain, 1) / 255)
    for outline in outlines:
        cv2.fillPoly(coat, [outline.round().astype(np.int32)], int(rng.integers(150, 256)))
    floor = cv2.convertScaleAbs(pixels, alpha=max(rng.uniform(0, 2), 1), beta=max(rng.uniform(-60, 60), 0))
    share = cv2.blur(coat, (3, 3)).astype(np.float32) / 255
    return cv2.blendLinear(dark, floor, share, 1 - share)


def _mud(size: Sequence[int], rng: np.random.Generator) -> Array:
    """Brown patches with ragged edges, on white."""
    width, height = size
    cell = rng.uniform(10, 45)
    field = sum(
        weight * cv2.resize(rng.standard_normal((int(height / side) + 2, int(width / side) + 2), np.float32), size)
        for side, weight in ((cell, 1), (cell / 3, 0.5), (2, rng.uniform(0.1, 0.5)))
    )
    depth = np.clip((field - rng.uniform(-0.6, 0.6)) * rng.uniform(100, 400), 0, 255).astype(np.uint8)
    colour = rng.uniform(60, 190) * np.array([1, 0.9, 0.75]) ** rng.uniform(0, 1.5)
    return cv2.LUT(cv2.cvtColor(depth, cv2.COLOR_GRAY2RGB), np.linspace((255,) * 3, colour, 256).astype(np.uint8)[None])


def clutter(pixels: Array, xyxy: Array, chance: float, rng: np.random.Generator) -> None:
    """Draw, in place, what is no pig: panes and glare beside the boxes, and bars and a camera's caption over them."""
    size = np.array(pixels.shape[1::-1])
    panes, bars, caption = rng.random(3) < chance

    def colour() -> list[float]:
        return (rng.uniform(0, 400) * rng.uniform(0.85, 1.15, 3)).clip(0, 255).tolist()

    for _ in range(rng.integers(2, 10) * panes):
        corners = rng.uniform(0, size) + rng.uniform(-1, 1, (rng.integers(4, 9), 2)) * rng.uniform(0.03, 0.3, 2) * size
        if not boxes.intersection(boxes.around(corners[None]), xyxy).any():
            cv2.fillConvexPoly(pixels, cv2.convexHull(corners.astype(np.int32)), colour(), cv2.LINE_AA)
    if bars:
        ends = rng.uniform(0, size, (2, 2))
        thickness = int(rng.integers(1, 5))
        metal = colour()
        steps = rng.uniform(-1, 1, 2) * size.min() / 8 * rng.uniform(0.7, 1.3, (2, 1))
        if np.abs(steps).max() > 4 * thickness:
            for start, end in (ends + steps * np.arange(rng.integers(1, 12))[:, None, None]).astype(int).tolist():
                cv2.line(pixels, start, end, metal, thickness, cv2.LINE_AA)
    if caption:
        text = "".join(rng.choice(list("0123456789-:/ ABCEHMPW#@"), rng.integers(3, 20)))
        corner = rng.integers(0, size).tolist()
        scale = rng.uniform(0.4, 1.1)
        for level, thickness in ((0, 4), (255, int(rng.integers(1, 3)))):
            cv2.putText(pixels, text, corner, cv2.FONT_HERSHEY_SIMPLEX, scale, (level,) * 3, thickness, cv2.LINE_AA)
