"""Balanced, augmented batches of patches."""

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional

from lungworkup.images.volume import Array
from lungworkup.risk.fusion.attention.inference import Patches
from lungworkup.risk.fusion.attention.presets import Preset

CHANCE = 0.5
SCALES, MAX_TILT_DEGREES = (0.8, 1.2), 10


def batch_at(
    patches: Patches, labels: Array, preset: Preset, rng: np.random.Generator, device: torch.device
) -> tuple[Tensor, Tensor, Tensor]:
    """Draw a balanced, augmented batch of images, masks and labels."""
    half = preset.batch_size // 2
    chosen = np.concatenate([rng.choice(np.flatnonzero(labels == label), half) for label in (False, True)])
    stacked = torch.from_numpy(np.stack([patches[index] for index in chosen])).to(device).float()
    warps = torch.from_numpy(np.stack([_warp(preset, rng) for _ in chosen])).to(device, torch.float32)
    grid = functional.affine_grid(warps, list(stacked.shape), align_corners=False)
    warped = functional.grid_sample(stacked, grid, padding_mode="reflection", align_corners=False)
    return warped[:, 0], warped[:, 1], torch.from_numpy(labels[chosen]).to(device, torch.long)


def _warp(preset: Preset, rng: np.random.Generator) -> Array:
    """Draw a random affine matrix in torch's frame, where x comes first and the patch spans -1 to 1."""
    matrix = np.diag(np.where(rng.random(3) < CHANCE, -1.0, 1.0))
    if rng.random() < CHANCE:
        matrix *= rng.uniform(*SCALES)
    if rng.random() < CHANCE:
        tilt = np.eye(3)[rng.integers(3)] * np.radians(rng.uniform(-MAX_TILT_DEGREES, MAX_TILT_DEGREES))
        matrix = matrix @ Rotation.from_rotvec(tilt).as_matrix()
    if preset.turns and rng.random() < CHANCE:
        matrix = matrix[[1, 0, 2]]
    half_mm = np.multiply(preset.architecture.shape, preset.architecture.spacing_mm)[::-1] / 2
    return np.column_stack([matrix * half_mm, rng.uniform(-1, 1, 3) * preset.shift_mm]) / half_mm[:, None]
