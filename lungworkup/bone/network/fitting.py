"""Fits a network to windows from a list of cases."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from monai.losses import DiceCELoss
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import avg_pool3d, max_pool3d

from lungworkup.bone.network.cascade import Cascade, intensity_channels
from lungworkup.bone.network.losses import cascade_loss
from lungworkup.bone.network.sampler import Case, draw_batch
from lungworkup.bone.network.sites import SITE_MM
from lungworkup.networks.device import best_device, fastest_precision
from lungworkup.networks.training import DEFAULT_CONFIG, Schedule, TrainConfig, train

# The statistics of a few windows would overwrite those that the starting weights were fitted to.
FINE_TUNING = TrainConfig(fixed_statistics_share=1)


def fit_windows(
    network: nn.Module,
    cases: Sequence[Case],
    schedule: Schedule,
    checkpoint: Path,
    identity: object,
    config: TrainConfig = DEFAULT_CONFIG,
) -> None:
    """Trains a cascade on cases labelled with lesions, or the site network on cases labelled with sites."""
    device = best_device()

    def loss_at(step: int) -> Tensor:
        # A step's draws depend on nothing before it, so a resumed run ends where an unbroken one would.
        rng = np.random.default_rng([schedule.seed, step])
        torch.manual_seed(rng.integers(2**62))
        if isinstance(network, Cascade):
            return cascade_loss(network, draw_batch(cases, schedule.batch_size, rng, device))
        return _site_loss(network, cases, schedule.batch_size, rng, device)

    name = network.architecture if isinstance(network, Cascade) else "the site network"
    train(network, loss_at, schedule, checkpoint=checkpoint, identity=(name, identity), name=name, config=config)


def _site_loss(network: nn.Module, cases: Sequence[Case], size: int, rng: Generator, device: torch.device) -> Tensor:
    batch = draw_batch(cases, size, rng, device, step_mm=SITE_MM / 2, upright=True)
    with fastest_precision(device):
        logits = network(intensity_channels(avg_pool3d(batch.hu, 2)))
    loss = DiceCELoss(to_onehot_y=True, softmax=True, batch=True, lambda_ce=3, smooth_nr=1, smooth_dr=1)
    return loss(logits.float(), max_pool3d(batch.labels, 2))
