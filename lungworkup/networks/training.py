"""The training loop: scheduled, checkpointed and resumable."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn

from lungworkup.networks.early_stopping import EarlyStopping
from lungworkup.networks.optimizer import optimizers_for
from lungworkup.schema.errors import InputError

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
            torch.save(state, checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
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
    state = torch.load(checkpoint, map_location="cpu", weights_only=True)
    if state["run"] != run_id:
        raise InputError(
            f"{checkpoint} belongs to a run with other data or settings: choose another output folder, or delete it."
        )
    network.load_state_dict(state["network"])
    for optimizer, saved in zip(optimizers, state["optimizers"], strict=True):
        optimizer.load_state_dict(saved)
    if stopping:
        stopping.best = state["best"]
    return int(state["step"])
