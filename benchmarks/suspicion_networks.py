"""The networks of the bundled model of suspicion, which learn from more than the yes or no of `train fusion`.

Their target follows the readers' mean rating, so that an undecided nodule counts too, and a further layer learns the
signs that the same readers rated.
"""

from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.ratings import RATED_SIGNS, UNDECIDED, Ratings
from lungworkup.images.volume import Array
from lungworkup.networks.device import best_device, fastest_precision
from lungworkup.networks.training import Schedule, train
from lungworkup.risk.fusion.attention.network import AttentionNetwork, guidance_loss
from lungworkup.risk.fusion.attention.presets import PRESETS

PRESET, EPOCHS, LEARNING_RATE = PRESETS["small"], 20, 2e-3
LOG_ODDS_PER_POINT, SIGNS_WEIGHT, GUIDANCE_WEIGHT = 2.5, 0.5, 15
WARPED_SHARE, SCALES, MAX_SHIFT_VOXELS = 0.6, (0.92, 1.08), 2


def tune_on_ratings(
    network: AttentionNetwork, patches: Array, ratings: list[Ratings], seed: int, checkpoint: Path
) -> nn.Linear:
    """Fine-tune a network in place, and give the layer that turns its features into the strength of each sign."""
    torch.manual_seed(seed)
    device, signs = best_device(), nn.Linear(network.head.in_features, len(RATED_SIGNS))
    suspicion = expit(LOG_ODDS_PER_POINT * (np.array([fmean(own["malignancy"]) for own in ratings]) - UNDECIDED))
    strengths = np.array([[strength_of(own) for strength_of, _ in RATED_SIGNS.values()] for own in ratings])
    targets = torch.tensor(np.column_stack([suspicion, (strengths - strengths.mean(axis=0)) / strengths.std(axis=0)]))
    readers = np.array([len(own["malignancy"]) for own in ratings])

    def loss_at(step: int) -> Tensor:
        rng = np.random.default_rng([seed, step])
        chosen = rng.choice(len(patches), PRESET.batch_size, replace=False, p=readers / readers.sum())
        batch, target = _augmented(patches[chosen], rng).to(device), targets[chosen].to(device, torch.float32)
        with fastest_precision(device):
            logits, features, activation = network(batch[:, 0])
        guidance = guidance_loss(activation, (target[:, 0] > 0.5).long(), functional.avg_pool3d(batch[:, 1], 2))
        return (
            functional.binary_cross_entropy_with_logits(logits[:, 1] - logits[:, 0], target[:, 0])
            + SIGNS_WEIGHT * functional.smooth_l1_loss(signs(features), target[:, 1:])
            + GUIDANCE_WEIGHT * guidance
        )

    schedule = Schedule(EPOCHS * len(patches) // PRESET.batch_size, LEARNING_RATE, PRESET.batch_size, seed)
    train(nn.ModuleList([network, signs]), loss_at, schedule, checkpoint=checkpoint, identity=ratings, name="a network")
    return signs


def _augmented(patches: Array, rng: np.random.Generator) -> Tensor:
    """Mirror, turn, scale and shift within the axial plane, which is much quicker than a warp in space."""
    moved, warps, depth, width = [], [], *patches.shape[2:4]
    for patch in patches:
        slices = np.clip(np.arange(depth) + rng.integers(-1, 2), 0, depth - 1)
        moved.append(patch[:, slices[:: rng.choice([-1, 1])]])
        is_warped = rng.random() < WARPED_SHARE
        angle, scale = (rng.uniform(0, 4), rng.uniform(*SCALES)) if is_warped else (rng.integers(4), 1)
        cos, sin = scale * np.cos(angle * np.pi / 2), scale * np.sin(angle * np.pi / 2)
        shift = rng.integers(-MAX_SHIFT_VOXELS, MAX_SHIFT_VOXELS + 1, 2) * 2 / width
        warps.append(np.column_stack([np.array([[cos, -sin], [sin, cos]]) * [rng.choice([-1, 1]), 1], shift]))
    planes = torch.from_numpy(np.stack(moved)).float().flatten(1, 2)
    grid = functional.affine_grid(torch.tensor(np.stack(warps)).float(), list(planes.shape), align_corners=False)
    return functional.grid_sample(planes, grid, padding_mode="reflection", align_corners=False).view(patches.shape)
