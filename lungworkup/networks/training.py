"""The one training driver: scheduled, checkpointed and resumable."""

import hashlib
import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from pickle import UnpicklingError
from statistics import fmean

import torch
from torch import nn

from lungworkup.networks.device import best_device
from lungworkup.networks.early_stopping import EarlyStopping
from lungworkup.networks.optimizer import optimizers_for
from lungworkup.runtime.progress import Progress
from lungworkup.schema.errors import InputError
from lungworkup.schema.stored import atomic_path

CHECKPOINT_SECONDS = 30
WARM_UP_SHARE = 0.03


def warm_cosine(progress: float) -> float:
    return min(progress / WARM_UP_SHARE, 1) * (1 + math.cos(math.pi * progress)) / 2


@dataclass(frozen=True)
class TrainConfig:
    """`lr_schedule` takes the share of the steps that is done.

    Ending on fixed batch statistics fits the weights to the way that they will be run.
    """

    optimizers: Callable[[nn.Module], list[torch.optim.Optimizer]] = optimizers_for
    lr_schedule: Callable[[float], float] = warm_cosine
    fixed_statistics_share: float = 0.15
    max_grad_norm: float = 1.0


DEFAULT_CONFIG = TrainConfig()


@dataclass(frozen=True)
class Schedule:
    """What a user can choose about a training."""

    steps: int
    learning_rate: float
    batch_size: int = 1
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 < self.learning_rate < 1:
            raise InputError(f"The learning rate is {self.learning_rate}, and must lie between 0 and 1.")
        if min(self.steps, self.batch_size) < 1 or self.seed < 0:
            raise InputError("Training needs at least one step, one window in a batch, and a seed of 0 or more.")

    def overridden(self, **choices: float | None) -> "Schedule":
        """Replace the defaults by those choices that are not None."""
        return replace(self, **{name: value for name, value in choices.items() if value is not None})  # type: ignore[arg-type]


def train(
    network: nn.Module,
    loss_at: Callable[[int], torch.Tensor],
    schedule: Schedule,
    *,
    checkpoint: Path,
    identity: object,
    name: str,
    config: TrainConfig = DEFAULT_CONFIG,
) -> None:
    """Fit on the best device, and show progress. `identity` tells this run's data and start from any other's."""
    device = best_device()
    network.to(device, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
    progress, losses = Progress(f"Training {name} on {device.type}, step"), deque[float](maxlen=100)

    def on_step(done: int, loss: float) -> None:
        if not math.isfinite(loss):
            raise InputError(f"The training of {name} broke down at step {done}, so try a lower learning rate.")
        losses.append(loss)
        progress(done, schedule.steps, f"loss {fmean(losses):.3f}")

    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    fit(
        network,
        loss_at,
        steps=schedule.steps,
        learning_rate=schedule.learning_rate,
        checkpoint=checkpoint,
        run_id=hashlib.sha256(repr((schedule, identity)).encode()).hexdigest(),
        on_step=on_step,
        config=config,
    )


def fit(
    network: nn.Module,
    loss_at: Callable[[int], torch.Tensor],
    *,
    steps: int,
    learning_rate: float,
    checkpoint: Path,
    run_id: str,
    on_step: Callable[[int, float], None],
    config: TrainConfig = DEFAULT_CONFIG,
    stopping: EarlyStopping | None = None,
) -> None:
    """Train in place, going on from `checkpoint` if the same run left one there.

    `loss_at(step)` draws that step's batch. `on_step` gets the number of steps done and the loss.
    """
    optimizers = config.optimizers(network)
    start = _resume(checkpoint, run_id, network, optimizers, stopping) if checkpoint.exists() else 0
    saved_at = time.monotonic()
    for step in range(start, steps):
        progress = (step + 0.5) / steps
        network.train(progress < 1 - config.fixed_statistics_share)
        network.zero_grad()
        loss = loss_at(step)
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), config.max_grad_norm)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = learning_rate * config.lr_schedule(progress)
            optimizer.step()
        is_last = (stopping is not None and stopping.is_due(network, step + 1)) or step + 1 == steps
        if is_last or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
            state = {
                "run": run_id,
                "step": steps if is_last else step + 1,
                "network": network.state_dict(),
                "optimizers": [optimizer.state_dict() for optimizer in optimizers],
                "best": stopping and stopping.best,
            }
            with atomic_path(checkpoint) as partial:
                torch.save(state, partial)
            saved_at = time.monotonic()
        on_step(step + 1, loss.item())
        if is_last:
            break
    if stopping and stopping.best:
        network.load_state_dict(stopping.best["network"])
    network.eval()


def _resume(
    checkpoint: Path,
    run_id: str,
    network: nn.Module,
    optimizers: list[torch.optim.Optimizer],
    stopping: EarlyStopping | None,
) -> int:
    remedy = "choose another output folder, or delete it"
    try:
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
        saved_run = state["run"]
    except (UnpicklingError, EOFError, OSError, RuntimeError, LookupError, TypeError) as error:
        raise InputError(f"{checkpoint} is damaged, or no checkpoint of LungWorkup: {remedy}.") from error
    if saved_run != run_id:
        raise InputError(f"{checkpoint} belongs to a run with other data or settings: {remedy}.")
    network.load_state_dict(state["network"])
    for optimizer, saved in zip(optimizers, state["optimizers"], strict=True):
        optimizer.load_state_dict(saved)
    if stopping:
        stopping.best = state["best"]
    return int(state["step"])
