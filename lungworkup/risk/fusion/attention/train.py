"""Training one attention network."""

import math
import zlib
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from scipy.stats import rankdata

from lungworkup.images.volume import Array
from lungworkup.networks.device import best_device, fastest_precision
from lungworkup.networks.early_stopping import EarlyStopping
from lungworkup.networks.training import DEFAULT_CONFIG, TrainConfig, fit
from lungworkup.risk.fusion.attention.batches import batch_at
from lungworkup.risk.fusion.attention.inference import Patches, outputs_of
from lungworkup.risk.fusion.attention.network import AttentionNetwork, attention_loss
from lungworkup.risk.fusion.attention.presets import Preset
from lungworkup.schema.errors import InputError

RATE_DROP, WEIGHT_DECAY, FINE_TUNING_RATE = 0.4, 0.01, 0.25


@dataclass(frozen=True, eq=False)
class Examples:
    patches: Patches
    labels: Array


def trained_network(
    training: Examples,
    validation: Examples | None,
    preset: Preset,
    *,
    seed: int,
    checkpoints: Path,
    on_step: Callable[[int, int], None],
    start: AttentionNetwork | None = None,
) -> tuple[AttentionNetwork, Array]:
    """Train a network, from scratch or from a copy of `start`, and return it with each epoch's mean loss.

    `validation` only picks the epoch, and only for a preset with patience. Each run has a checkpoint of its own.
    """
    torch.manual_seed(seed)
    device = best_device()
    network = deepcopy(start) if start else AttentionNetwork(preset.architecture)
    network.to(device, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
    per_epoch = math.ceil(len(training.labels) / preset.batch_size)

    def loss_at(step: int) -> torch.Tensor:
        rng = np.random.default_rng([seed, step])
        hu, masks, labels = batch_at(training.patches, training.labels, preset, rng, device)
        with fastest_precision(device):
            logits, _, activation = network(hu)
        return attention_loss(logits, activation, labels, masks, preset.attention_weight)

    stopping, seen = None, [training]
    if preset.patience and validation:
        stopping = EarlyStopping(lambda: _mean_rank_of_events(network, validation), per_epoch, preset.patience)
        seen.append(validation)
    content = [
        (bool(label), zlib.crc32(own.patches[n].tobytes())) for own in seen for n, label in enumerate(own.labels)
    ]
    run_id = f"{zlib.crc32(repr((preset, seed, content, start and start.head.weight.tolist())).encode()):08x}"
    checkpoints.mkdir(parents=True, exist_ok=True)
    # Beside the checkpoint, so that a run that is resumed has its whole curve.
    loss_file, shape = checkpoints / f"{run_id}.losses", (preset.epochs, per_epoch)
    is_whole = loss_file.exists() and loss_file.stat().st_size == 4 * math.prod(shape)
    losses = np.memmap(loss_file, np.float32, "r+" if is_whole else "w+", shape=shape)

    def record(done: int, loss: float) -> None:
        if not math.isfinite(loss):
            raise InputError(f"The network's training broke down at step {done}, so try another `seed`.")
        losses.flat[done - 1] = loss
        on_step(done, losses.size)

    fit(
        network,
        loss_at,
        steps=preset.epochs * per_epoch,
        learning_rate=preset.learning_rate * (FINE_TUNING_RATE if start else 1),
        checkpoint=checkpoints / f"{run_id}.pt",
        run_id=run_id,
        on_step=record,
        config=config_of(preset),
        stopping=stopping,
    )
    return network, np.array(losses[losses.all(axis=1)].mean(axis=1))


def config_of(preset: Preset) -> TrainConfig:
    if not preset.milestones:
        return DEFAULT_CONFIG
    return TrainConfig(
        optimizers=lambda network: [torch.optim.Adam(network.parameters(), weight_decay=WEIGHT_DECAY)],
        lr_schedule=lambda progress: RATE_DROP ** sum(progress * preset.epochs >= at for at in preset.milestones),
        fixed_statistics_share=0,
        max_grad_norm=math.inf,
    )


def _mean_rank_of_events(network: AttentionNetwork, examples: Examples) -> float:
    """Give a number that rises and falls with the AUC."""
    return float(rankdata(outputs_of(network, examples.patches, views=1).log_odds)[examples.labels].mean())
