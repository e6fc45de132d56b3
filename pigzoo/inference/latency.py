"""Measured time from a frame to its boxes."""

import statistics
import time
from collections.abc import Sequence

import numpy as np

from ..models.detector import Detector
from .predictor import Predictor

ROUNDS, CALLS = 5, 8


def latencies_ms(models: Sequence[Detector], device: str | None = None, imgsz: int | None = None) -> list[float]:
    """The median time of each model on a blank 1080p frame. They take turns, so that drift hits them alike."""
    frame = np.full((1080, 1920, 3), 114, np.uint8)
    predictors = [Predictor(model, conf=0.25, device=device, imgsz=imgsz) for model in models]
    times: list[list[float]] = [[] for _ in models]
    for turn in range(ROUNDS + 1):
        for predictor, taken in zip(predictors, times, strict=True):
            for _ in range(CALLS):
                start = time.perf_counter()
                predictor(frame)
                if turn:
                    taken.append(time.perf_counter() - start)
    return [1000 * statistics.median(taken) for taken in times]
