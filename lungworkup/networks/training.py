"""The training loop: scheduled, checkpointed and resumable."""

import math
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import nn

from lungworkup.networks.optimizer import optimizers_for
from lungworkup.schema.errors import InputError

CHECKPOINT_SECONDS = 30
WARM_UP_SHARE = 0.03
FIXED_STATISTICS_SHARE = 0.15


def fit(
    network: nn.Module,
    loss_at: Callable[[int], torch.Tensor],
    *,
    steps: int,
    learning_rate: float,
    checkpoint: Path,
    run_id: str,
    on_step: Callable[[int, float], None],
) -> None:
    """Train in place, going on from `checkpoint` if the same run left one there.

    `loss_at(step)` draws that step's batch. `on_step` gets the number of steps done and the loss.
    """
    optimizers = optimizers_for(network)
    start = _resume(checkpoint, run_id, network, optimizers) if checkpoint.exists() else 0
    saved_at = time.monotonic()
    for step in range(start, steps):
        progress = (step + 0.5) / steps
        # Ending on fixed batch statistics fits the weights to the way that they will be run.
        network.train(progress < 1 - FIXED_STATISTICS_SHARE)
        network.zero_grad()
        loss = loss_at(step)
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        rate = learning_rate * min(progress / WARM_UP_SHARE, 1) * (1 + math.cos(math.pi * progress)) / 2
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = rate
            optimizer.step()
        if time.monotonic() - saved_at > CHECKPOINT_SECONDS or step + 1 == steps:
            state = {
                "run": run_id,
                "step": step + 1,
                "network": network.state_dict(),
                "optimizers": [optimizer.state_dict() for optimizer in optimizers],
            }
            torch.save(state, checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
            saved_at = time.monotonic()
        on_step(step + 1, loss.item())
    network.eval()


def _resume(checkpoint: Path, run_id: str, network: nn.Module, optimizers: list[torch.optim.Optimizer]) -> int:
    state = torch.load(checkpoint, map_location="cpu", weights_only=True)
    if state["run"] != run_id:
        raise InputError(
            f"{checkpoint} belongs to a run with other data or settings: choose another output folder, or delete it."
        )
    network.load_state_dict(state["network"])
    for optimizer, saved in zip(optimizers, state["optimizers"], strict=True):
        optimizer.load_state_dict(saved)
    return int(state["step"])
