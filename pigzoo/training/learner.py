"""One step of learning: forward, loss, backward, update, average."""

import copy
import logging
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from .. import hardware
from ..data.mixture import Mixture
from ..errors import require
from ..models.detector import Detector
from ..models.head import Logits
from .assigner import Targets
from .batches import Batch
from .loss import DetectionLoss, distillation_loss
from .muon import Muon
from .recipe import Recipe

log = logging.getLogger(__name__)

MAX_GRADIENT_NORM = 10.0


def make_optimizer(model: nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    """Three groups: weights, which decay; norms' scales; and biases, which warm up in their own way."""
    groups: list[dict[str, Any]] = [{"params": [], "weight_decay": decay} for decay in (recipe.weight_decay, 0, 0)]
    for name, parameter in model.named_parameters():
        groups[2 if name.endswith("bias") else int(parameter.ndim == 1)]["params"].append(parameter)
    if recipe.optimizer == "sgd":
        return torch.optim.SGD(groups, recipe.lr, recipe.momentum, nesterov=recipe.momentum > 0, foreach=True)
    if recipe.optimizer == "muon":
        return Muon(groups, recipe.lr, (recipe.momentum, 0.999), foreach=True)
    on_cuda = groups[0]["params"][0].is_cuda
    return torch.optim.AdamW(groups, recipe.lr, (recipe.momentum, 0.999), fused=on_cuda, foreach=not on_cuda)


class Learner:
    """A model, its optimiser, and the running average of its weights, which is what gets validated and saved."""

    def __init__(
        self,
        model: Detector,
        mixture: Mixture,
        recipe: Recipe,
        device: torch.device,
        precision: str,
        teacher: Detector | None,
    ) -> None:
        self.recipe, self.device = recipe, device
        self.dtype = hardware.choose_precision(device, precision, training=True)
        self.loss_device = hardware.for_varying_shapes(device)
        placing: dict[str, Any] = {"device": device, "memory_format": hardware.memory_format(device)}
        self.model = model.to(**placing).train().requires_grad_(True)
        self.average = copy.deepcopy(self.model).eval().requires_grad_(False)
        self.teacher = teacher and copy.deepcopy(teacher).fuse().to(**placing).requires_grad_(False)
        self.loss = DetectionLoss(model.ethogram, torch.from_numpy(mixture.coarse), recipe.naming_gain)
        self.loss.to(self.loss_device)
        self.known = torch.from_numpy(mixture.known).to(self.loss_device)
        self.optimizer = make_optimizer(model, recipe)
        self.scaler = torch.amp.GradScaler(device.type, enabled=self.dtype == torch.float16)
        self.accumulate = max(round(recipe.accumulate_to / recipe.batch), 1)
        self.updates = 0
        self._averaged, self._live = (
            [value for value in one.state_dict().values() if value.is_floating_point()] for one in (self.average, model)
        )
        self._network: Callable[[Tensor], Logits] | None = None

    def autocast(self) -> torch.autocast:
        mixed = self.dtype != torch.float32
        return torch.autocast(self.device.type, self.dtype if mixed else None, mixed, cache_enabled=False)

    def _prepare(self, images: Tensor) -> Callable[[Tensor], Logits]:
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            return nn.parallel.DistributedDataParallel(self.model)
        if self.device.type != "cuda" or self.accumulate > 1 or self.dtype == torch.float32:
            return self.model
        # Launching the kernels of so small a model takes longer than running them, so they are recorded once.
        warnings.filterwarnings("ignore", "The AccumulateGrad node's stream")  # recording uses a stream of its own
        buffers = [buffer.clone() for buffer in self.model.buffers()]
        with torch.cuda.device(self.device):
            graphed: Any = torch.cuda.make_graphed_callables(nn.Sequential(self.model), (images.clone(),))
        for buffer, before in zip(self.model.buffers(), buffers, strict=True):
            buffer.copy_(before)
        return graphed

    def backward(self, batch: Batch) -> dict[str, Tensor]:
        images = hardware.to_input(batch.pixels, self.device)
        with self.autocast():
            self._network = self._network or self._prepare(images)
            logits = self._network(images)
            taught = self.teacher and self.teacher.head(self.teacher.features(images))
        logits = logits.to(self.loss_device)
        targets = Targets(*(part.to(self.loss_device) for part in batch.targets))
        terms = self.loss(logits, images, targets, self.known[batch.sources.to(self.loss_device)])
        if taught:
            terms["distil"] = distillation_loss(logits, taught.to(self.loss_device))
        self.scaler.scale(torch.stack(list(terms.values())).sum() * self.recipe.batch).backward()
        return {name: term.detach() for name, term in terms.items()}

    @torch.no_grad()
    def update(self, lr: float, bias_lr: float, momentum: float, loss_is_finite: bool) -> None:
        for group, rate in zip(self.optimizer.param_groups, (lr, lr, bias_lr), strict=True):
            group.update({"lr": rate, "momentum": momentum} if "momentum" in group else {"lr": rate})
        self.scaler.unscale_(self.optimizer)
        parameters = [parameter for group in self.optimizer.param_groups for parameter in group["params"]]
        norm = nn.utils.clip_grad_norm_(parameters, MAX_GRADIENT_NORM, foreach=self.device.type != "mps")
        # The scaler expects gradients to overflow now and then, and skips those updates itself.
        if loss_is_finite and (self.scaler.is_enabled() or norm.isfinite()):
            self.scaler.step(self.optimizer)
            self.updates += 1
            torch._foreach_lerp_(self._averaged, self._live, 1 - self.recipe.averaging_decay(self.updates))
        else:
            self._leave_mixed_precision()
        self.scaler.update()
        self.optimizer.zero_grad()

    def _leave_mixed_precision(self) -> None:
        cause = f"The loss or its gradient is not finite after {self.updates} updates"
        require(self.dtype != torch.float32, f"{cause}, in float32. Try a lower learning rate than {self.recipe.lr}.")
        log.warning(f"{cause}; that batch is skipped, and training goes on in float32")
        self.dtype = torch.float32
        if not isinstance(self._network, nn.parallel.DistributedDataParallel):
            self._network = self.model
        for live, averaged in zip(self._live, self._averaged, strict=True):
            live.copy_(torch.where(live.isfinite(), live, averaged))

    def state(self) -> tuple[dict[str, Tensor], dict[str, Any]]:
        """What resuming needs besides the average: tensors, and values for JSON."""
        tensors = {f"model/{name}": value for name, value in self.model.state_dict().items()}
        for index, slots in self.optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{index}/{slot}": value for slot, value in slots.items()}
        return tensors, {
            "updates": self.updates,
            "float32": self.dtype == torch.float32,
            "scaler": self.scaler.state_dict(),
        }

    def restore(self, average: Detector, tensors: dict[str, Tensor], values: dict[str, Any]) -> None:
        self.average.load_state_dict(average.state_dict())
        self.model.load_state_dict({name: tensors[f"model/{name}"] for name in self.model.state_dict()})
        parameters = [parameter for group in self.optimizer.param_groups for parameter in group["params"]]
        slots: dict[int, dict[str, Tensor]] = {}
        for key, value in tensors.items():
            if key.startswith("optimizer/"):
                _, index, slot = key.split("/")
                # A fused optimiser needs its state laid out in memory as the parameter is.
                like = parameters[int(index)]
                slots.setdefault(int(index), {})[slot] = torch.empty_like(like).copy_(value) if value.ndim else value
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": slots})
        self.updates = values["updates"]
        self.dtype = torch.float32 if values["float32"] else self.dtype
        if values["scaler"]:
            self.scaler.load_state_dict(values["scaler"])
