"""The training loop."""

import logging
import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from itertools import count, islice
from pathlib import Path
from typing import Any

import cv2
import torch
from torch import distributed
from tqdm import tqdm

from .. import hardware
from ..data.mixture import Mixture
from ..data.sketches import TRAINED_FRAMES, with_earlier
from ..errors import require
from ..evaluation.class_mapping import ClassMapping
from ..evaluation.scoring import score_split
from ..files import write_csv
from ..inference.predictor import Predictor
from ..models import checkpoint
from ..models.detector import Detector
from ..models.shipped import BEST
from ..outputs import Outputs
from ..workers import cores
from .batches import Batch, Batches, Order
from .callbacks import Callback, Epoch
from .learner import Learner
from .recipe import Recipe

log = logging.getLogger(__name__)

LAST = "last.safetensors"
METRICS = "metrics.csv"
SCORES = ("precision", "recall", "map50", "map50_95", "threshold")
START_METHOD = "fork" if sys.platform == "linux" else "spawn"
"""Of loader processes. Any but fork runs the user's script again, which then needs a guard."""


@contextmanager
def process_group(device: torch.device) -> Iterator[torch.device]:
    """Join the other processes if `torchrun` started this one, and yield this one's device."""
    joins = int(os.environ.get("WORLD_SIZE", 1)) > 1 and not distributed.is_initialized()
    if joins:
        if device.type == "cuda":
            torch.cuda.set_device(device := torch.device("cuda", int(os.environ["LOCAL_RANK"])))
        distributed.init_process_group("nccl" if device.type == "cuda" and distributed.is_nccl_available() else "gloo")
    try:
        yield device
    finally:
        if joins:
            distributed.destroy_process_group()


def place_in_group() -> tuple[int, int]:
    """This process's rank, and how many there are."""
    joined = distributed.is_available() and distributed.is_initialized()
    return (distributed.get_rank(), distributed.get_world_size()) if joined else (0, 1)


def broadcast(value: Any) -> Any:
    """The first process's value, in every process."""
    shared = [value]
    if place_in_group()[1] > 1:
        distributed.broadcast_object_list(shared)
    return shared[0]


def estimate_norms(model: Detector, batches: Batches, steps: int, device: torch.device) -> None:
    """Measure the batch norms' statistics afresh, on images without mosaic."""
    orders = islice((order for epoch in count() for order in batches.orders(epoch, calm=True)), steps)
    torch.optim.swa_utils.update_bn((hardware.to_input(batches[order].pixels, device) for order in orders), model)


def _one_thread(_worker: int) -> None:
    cv2.setNumThreads(0)


class Trainer:
    """Trains `model` in place, and keeps the run in `out`. If `out` holds an unfinished run, it goes on.

    With no val frames there are no scores: the last epoch is the best, and the model keeps its threshold.
    """

    def __init__(
        self,
        model: Detector,
        mixture: Mixture,
        recipe: Recipe,
        out: Path,
        device: torch.device,
        precision: str = "auto",
        workers: int | None = None,
        teacher: Detector | None = None,
    ) -> None:
        self.recipe, self.out, self.precision = recipe, out, precision
        self.rank, self.processes = place_in_group()
        require(
            recipe.batch >= self.processes, f"A batch of {recipe.batch} is too small for {self.processes} processes"
        )
        self.workers = (0 if device.type == "cpu" else min(cores() - 1, 8)) if workers is None else workers
        self.batches = Batches(mixture, recipe)
        self.mapping = None
        if mixture.has_val:
            self.mapping = ClassMapping.of(mixture.validation, model.ethogram, mixture.scored_by)
        in_val = len(mixture.validation.splits["val"])
        self.val_every = recipe.val_every or max(-(-2 * in_val // len(self.batches.samples)), 1)
        if all(
            module.num_batches_tracked == 0 for module in model.modules() if isinstance(module, torch.nn.BatchNorm2d)
        ):
            # Otherwise the starting variances of 1 linger for hundreds of updates, and a short run scores nothing.
            estimate_norms(model.to(device), self.batches, 1, device)
        self.learner = Learner(model, mixture, recipe, device, precision, teacher)
        self.card = replace(model.card, imgsz=recipe.imgsz)
        earlier_frames = model.card.notes.get(TRAINED_FRAMES, "")
        self.epochs = recipe.epochs
        self.history: list[dict[str, float]] = []
        if (out / LAST).exists():
            average, tensors = checkpoint.read(out / LAST)
            self.history = average.card.notes["history"]
            self.card = replace(self.card, threshold=average.card.threshold)
            earlier_frames = average.card.notes.get(TRAINED_FRAMES, "")
            self.learner.restore(average, tensors, average.card.notes["learner"])
            self._fit_to_time()
            if self.rank == 0 and not (out / BEST).exists():
                notes = {key: value for key, value in average.card.notes.items() if key not in ("history", "learner")}
                average.card = replace(average.card, notes=notes)
                checkpoint.save(average, out / BEST)
        trained_frames = with_earlier(self.batches.sketches, earlier_frames, len(self.batches.samples))
        self.card = replace(self.card, notes=self.card.notes | {TRAINED_FRAMES: trained_frames})

    def fit(self, callbacks: Sequence[Callback] = ()) -> list[dict[str, float]]:
        """Returns a row for each epoch, as in metrics.csv."""
        started = time.perf_counter() - (self.history[-1]["seconds"] if self.history else 0)
        loader = torch.utils.data.DataLoader(
            self.batches,
            batch_size=None,
            sampler=self._orders(),
            num_workers=self.workers,
            worker_init_fn=_one_thread,
            multiprocessing_context=START_METHOD if self.workers else None,
            pin_memory=self.learner.device.type == "cuda",
        )
        batches = iter(loader)
        while (epoch := len(self.history)) < self.epochs:
            torch.manual_seed(self.recipe.seed + epoch)
            row = {"epoch": epoch + 1, **self._train_epoch(epoch, batches), "seconds": time.perf_counter() - started}
            self.history.append(row)
            self._fit_to_time()
            is_stopped = self.rank == 0 and self._end_epoch(started, callbacks)
            if broadcast(is_stopped):
                break
        if self.rank == 0:
            self._write_metrics()
        return broadcast(self.history)

    def _end_epoch(self, started: float, callbacks: Sequence[Callback]) -> bool:
        """Returns whether a callback stopped the run."""
        number = len(self.history)
        is_due = number % self.val_every == 0 or number == self.epochs
        if is_due:
            self._validate_and_save(started)
        epoch = Epoch([dict(row) for row in self.history], self.learner.average, self.out)
        for callback in callbacks:
            callback(epoch)
        if epoch.is_stopped:
            if not is_due:
                self._validate_and_save(started)
            log.info(f"A callback stopped the run after epoch {number}")
        return epoch.is_stopped

    def _validate_and_save(self, started: float) -> None:
        row = self.history[-1]
        row |= self._validate()
        row["seconds"] = time.perf_counter() - started
        self._save()
        self._log(row)

    def _log(self, row: dict[str, float]) -> None:
        words = [f"epoch {row['epoch']}/{self.epochs}"]
        for key, value in row.items():
            if key.endswith("_loss"):
                words.append(f"{key.removesuffix('_loss')} {value:.3f}")
        if self.mapping:
            words.append(f"val mAP50 {row['map50']:.3f}  mAP50-95 {row['map50_95']:.3f}")
        words.append(f"{row['seconds']:.0f} s")
        log.info("  ".join(words))

    def _orders(self) -> Iterator[Order]:
        for epoch in count(len(self.history)):
            yield from self.batches.orders(epoch, self.recipe.is_calm(epoch, self.epochs), self.rank, self.processes)

    def _train_epoch(self, epoch: int, batches: Iterator[Batch]) -> dict[str, float]:
        steps, seen, finite, rates = self.batches.steps, list[torch.Tensor](), True, (0.0, 0.0, 0.0)
        quiet = self.rank > 0 or not log.isEnabledFor(logging.INFO) or None
        for step in tqdm(range(1, steps + 1), f"epoch {epoch + 1}/{self.epochs}", leave=False, disable=quiet):
            terms = self.learner.backward(next(batches))
            losses = torch.stack(list(terms.values())).cpu()
            finite &= bool(losses.isfinite().all())
            seen.append(losses)
            if step % self.learner.accumulate == 0 or step == steps:
                rates = self.recipe.rates(epoch + (step - 0.5) / steps, self.epochs)
                self.learner.update(*rates, finite)
                finite = True
        means = torch.stack(seen).nan_to_num(torch.nan, torch.nan).nanmean(0).nan_to_num().tolist()
        return {"lr": rates[0], **{f"{name}_loss": mean for name, mean in zip(terms, means, strict=True)}}

    def _fit_to_time(self) -> None:
        """Plan as many epochs as the recent pace allows."""
        if self.recipe.minutes:
            seconds = [0, *(row["seconds"] for row in self.history)]
            recent = max(len(self.history) // 2, 1)
            left = (60 * self.recipe.minutes - seconds[-1]) / (seconds[-1] - seconds[-1 - recent]) * recent
            self.epochs = broadcast(min(len(self.history) + max(int(left), 0), self.recipe.epochs))

    def _validate(self) -> dict[str, float]:
        if self.mapping is None:
            return {}
        self.learner.average.card = self.card
        precision = "float32" if self.learner.dtype == torch.float32 else self.precision
        predictor = Predictor(self.learner.average, None, str(self.learner.device), "torch", precision)
        result = score_split(predictor, self.mapping, "val")
        return {name: getattr(result, name) for name in SCORES}

    def _save(self) -> None:
        """The best before the last: after a kill between the two, the epoch is run again and gives the same files.

        The first time it is the other way round, since a best without a last cannot be resumed.
        """
        row, average = self.history[-1], self.learner.average
        finite = all(value.isfinite().all() for value in average.state_dict().values())
        require(finite, f"The weights are no longer finite in epoch {row['epoch']}. Try a lower learning rate.")
        notes = self.card.notes | {"recipe": asdict(self.recipe), "epoch": row["epoch"]}
        is_best = True
        if self.mapping:
            notes["val"] = {name: row[name] for name in SCORES}
            is_best = row["map50_95"] >= max(one.get("map50_95", 0) for one in self.history)
        card = replace(self.card, threshold=row.get("threshold", self.card.threshold), notes=notes)
        tensors, values = self.learner.state()
        files = [(LAST, replace(card, notes=notes | {"history": self.history, "learner": values}), tensors)]
        if self.recipe.keep == "last" or is_best:
            files.append((BEST, card, {}))
        if (self.out / LAST).exists():
            files.reverse()
        for name, own_card, extra in files:
            average.card = own_card
            checkpoint.save(average, self.out / name, extra=extra)
        self._write_metrics()

    def _write_metrics(self) -> None:
        header = list(self.history[-1])
        rows = ([f"{row[key]:.6g}" if key in row else "" for key in header] for row in self.history)
        with Outputs(self.out, "train", [METRICS], goes_on=True).writing():
            write_csv(self.out / METRICS, header, rows)
