"""A batch of windows as other scanners would show other patients."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import interpolate

SOFT_TISSUE_HU, CORTEX_HU = 60, 280


def vary_scanner(hu: Tensor, rng: Generator) -> Tensor:
    """Simulates another bone density and voltage, kernel, slice thickness, dose and calibration."""
    size, side = len(hu), hu.shape[-1]

    def each(values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(hu.device, hu.dtype)

    def sometimes(share: float, low: float, high: float) -> np.ndarray:
        return rng.uniform(low, high, size) * (rng.random(size) < share)

    density = np.exp(rng.uniform(-0.25, 0.35, (size, 1, 1, 1, 1)) + rng.normal(0, 0.07, (size, 1, 6, 6, 6)))
    # Cortex and marrow vary apart from each other.
    hu = hu + (hu - CORTEX_HU).relu() * each(rng.uniform(-0.35, 0.45, (size, 1, 1, 1, 1)))
    hu = hu + (hu - SOFT_TISSUE_HU).relu() * enlarged(each(density - 1), side)

    sharpening = np.where(rng.random(size) < 0.45, rng.uniform(0, 1.2, size), -sometimes(0.4, 0, 1))
    sigmas = [np.full(size, 0.8), sometimes(0.2, 0.6, 1.7), *rng.uniform(0.2, 0.8, (2, size))]
    softer, thicker, *grain = _gaussian_matrices(each(np.stack(sigmas)), side)
    same = torch.eye(side, device=hu.device)
    kernel = same + each(sharpening)[:, None, None] * (same - softer)
    hu = _filtered(hu, thicker @ kernel, kernel)

    noise = _filtered(torch.randn_like(hu), *(blur / blur.norm(dim=-1, keepdim=True) for blur in grain))
    strength, offset = each(np.stack([sometimes(0.5, 3, 35), rng.uniform(-20, 20, size)])).view(2, size, 1, 1, 1, 1)
    return hu + offset + strength * noise


def enlarged(cubes: Tensor, side: int, align_corners: bool = True) -> Tensor:
    """Trilinear interpolation of the last three axes. As matrix products, it is several times quicker on a CPU."""
    same = torch.eye(cubes.shape[-1], device=cubes.device)[None]
    matrix = interpolate(same, side, mode="linear", align_corners=align_corners)[0]
    return (matrix.T @ (matrix.T @ (cubes @ matrix)).flatten(-2)).unflatten(-1, (side, side))


def _gaussian_matrices(sigmas: Tensor, side: int) -> Tensor:
    """For each sigma, a Gaussian filter along one axis as a matrix."""
    axis = torch.arange(side, device=sigmas.device)
    exponents = 0.5 * ((axis[:, None] - axis) / sigmas.clamp(min=0.1)[..., None, None]) ** 2
    weights = torch.exp(-exponents) * (exponents < 9)
    return weights / weights.sum(dim=-1, keepdim=True)


def _filtered(windows: Tensor, across_slices: Tensor, in_plane: Tensor) -> Tensor:
    size, side = len(windows), windows.shape[-1]
    for matrix in (across_slices, in_plane, in_plane):
        # Each product filters the first axis and makes it the last.
        windows = windows.reshape(size, side, -1).mT @ matrix.mT
    return windows.view(size, 1, side, side, side)
