"""Training windows, cut and varied on the device that trains."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn.functional import grid_sample, interpolate

from lungworkup.bone.network.augment import enlarged, vary_scanner
from lungworkup.bone.network.cascade import SMALL_WINDOW
from lungworkup.images.volume import Array

SIDE = 2 * SMALL_WINDOW
LESION_SHARE = 0.6
WARP_MM, RIPPLE_MM, KNOTS = 2.5, 0.7, 13


@dataclass(frozen=True, eq=False)
class Case:
    """A training scan. `lesions` has some voxels of each lesion, and `dense` some of whatever is as dense as bone."""

    hu: Tensor
    labels: Tensor
    spacing: Array
    lesions: Sequence[Array]
    dense: Array


@dataclass(frozen=True)
class Batch:
    """Training windows. `focus` is the voxel that each was cut for, and `on_lesion` whether that was in a lesion."""

    hu: Tensor
    labels: Tensor
    focus: Tensor
    on_lesion: Tensor


def dense_voxels(hu: Array, rng: Generator, count: int = 20_000) -> Array:
    """Samples voxels: mostly of bone, contrast and calcium, and a few of everything else."""
    voxels = rng.integers(hu.shape, size=(50 * count, 3))
    return voxels[(hu[tuple(voxels.T)] > 150) | (np.arange(len(voxels)) % 400 == 0)][:count]


def draw_batch(
    cases: Sequence[Case], size: int, rng: Generator, device: torch.device, *, step_mm: float = 1, upright: bool = False
) -> Batch:
    """Draws augmented windows. `upright` keeps the head up and the labels whole, for learning anatomy."""
    with_lesions = [case for case in cases if case.lesions]
    on_lesion = rng.random(size) < (LESION_SHARE if with_lesions else 0)
    focus = rng.uniform(SIDE * 0.25, SIDE * 0.75, (size, 3))
    warps = torch.from_numpy(rng.normal(0, WARP_MM, (size, 3, 5, 5, 5)).clip(-6, 6)).float().to(device)
    warps = interpolate(warps, size=(KNOTS,) * 3, mode="trilinear", align_corners=True)
    warps += RIPPLE_MM * torch.randn_like(warps)
    axis = torch.linspace(0, SIDE - 1, KNOTS, device=device)
    knots = torch.stack(torch.meshgrid(axis, axis, axis, indexing="ij")) + warps / step_mm
    sources, matrices = [], []
    for wanted, at in zip(on_lesion, focus, strict=True):
        pool = with_lesions if wanted else cases
        case = pool[int(rng.integers(len(pool)))]
        voxels = case.lesions[int(rng.integers(len(case.lesions)))] if wanted else case.dense
        steps = _random_axes(rng, upright) * step_mm / case.spacing[:, None]
        box, matrix = _source_region(case, steps, voxels[rng.integers(len(voxels))] - steps @ at)
        sources.append((case.hu[box], case.labels[box]))
        matrices.append(matrix)
    windows = []
    for source, matrix, own in zip(sources, torch.tensor(np.array(matrices)).float().to(device), knots, strict=True):
        grid = enlarged((matrix[:, :3] @ own.flatten(1) + matrix[:, 3:]).view_as(own), SIDE).movedim(0, -1)[None]
        both = torch.stack([part.to(device).float() for part in source])[None]
        # Sites are numbers, which must not be blended.
        parts = [(both[:, :1], "bilinear"), (both[:, 1:], "nearest")] if upright else [(both, "bilinear")]
        windows.append(torch.cat([grid_sample(part, grid, mode, "border", False) for part, mode in parts], dim=1))
    hu, labels = (each.contiguous() for each in torch.cat(windows).split(1, dim=1))
    return Batch(vary_scanner(hu, rng), labels, *(torch.from_numpy(a).to(device) for a in (focus, on_lesion)))


def _random_axes(rng: Generator, upright: bool) -> Array:
    """A random rotation, flip and scale. A few are turned every way, since a bone can lie at any angle."""
    if not upright and rng.random() < 0.2:
        turn = Rotation.from_quat(rng.standard_normal(4))
    else:
        turn = Rotation.from_rotvec(rng.normal(0, 0.17, 3))
    flips = np.where([not upright, not upright, True], rng.choice([-1, 1], 3), 1)
    return turn.as_matrix() * flips * np.exp(rng.uniform(-0.25, 0.2) + rng.uniform(-0.12, 0.12, 3))


def _source_region(case: Case, steps: Array, origin: Array) -> tuple[tuple[slice, ...], Array]:
    """The part of the scan under a window, and the matrix from the window's voxels to grid_sample's coordinates."""
    middle, reach = origin + steps.sum(axis=1) * SIDE / 2, np.abs(steps).sum(axis=1) * (SIDE / 2 + 7)
    low = np.clip(np.floor(middle - reach), 0, np.array(case.hu.shape) - 1).astype(int)
    high = np.clip(np.ceil(middle + reach), low + 1, case.hu.shape).astype(int)
    matrix = np.column_stack([steps, origin - low + 0.5]) * 2 / (high - low)[:, None] - [0, 0, 0, 1]
    return tuple(map(slice, low.tolist(), high.tolist())), matrix[::-1]
