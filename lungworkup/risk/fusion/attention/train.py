"""Training one attention network."""

import math
import zlib
from collections.abc import Callable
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

RATE_DROP, WEIGHT_DECAY = 0.4, 0.01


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
) -> AttentionNetwork:
    """`validation` only picks the epoch, and only for a preset with patience. Each run has a checkpoint of its own."""
    torch.manual_seed(seed)
    device = best_device()
    network = AttentionNetwork(preset.architecture)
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
    run_id = f"{zlib.crc32(repr((preset, seed, content)).encode()):08x}"
    checkpoints.mkdir(parents=True, exist_ok=True)
    fit(
        network,
        loss_at,
        steps=preset.epochs * per_epoch,
        learning_rate=preset.learning_rate,
        checkpoint=checkpoints / f"{run_id}.pt",
        run_id=run_id,
        on_step=lambda done, _loss: on_step(done, preset.epochs * per_epoch),
        config=regime_of(preset),
        stopping=stopping,
    )
    return network


def regime_of(preset: Preset) -> TrainConfig:
    if not preset.milestones:
        return DEFAULT_CONFIG
    return TrainConfig(
        optimizers=lambda network: [torch.optim.Adam(network.parameters(), weight_decay=WEIGHT_DECAY)],
        lr_schedule=lambda progress: RATE_DROP ** sum(progress * preset.epochs >= at for at in preset.milestones),
        fixed_statistics_share=0,
        max_grad_norm=math.inf,
    )


def _mean_rank_of_events(network: AttentionNetwork, examples: Examples) -> float:
    """It rises and falls with the AUC."""
    return float(rankdata(outputs_of(network, examples.patches, views=1).log_odds)[examples.labels].mean())
