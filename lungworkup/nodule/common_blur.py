"""A CT blurred to one sharpness, so that kernel, dose and slice thickness do not decide a nodule's type."""

import numpy as np
from scipy import ndimage

from lungworkup.images.volume import Array

# An image has the common sharpness when a further blur of `PROBE_SIGMA_MM` flattens its edges by this factor.
PROBE_SIGMA_MM, COMMON_SHARPNESS = 1.5, 1.7
SIGMAS_MM = (0.3, 0.7, 1.2)
COMMON_THICKNESS_MM = 2.5
# Padding, bone and metal would otherwise outweigh the edges in the lung.
HU_RANGE = -1200, 300


def with_common_blur(hu: Array, nodule: Array, spacing: Array, thickness_mm: float) -> Array:
    """Blur a sharp or noisy image more, and a soft one less. Slices lie along the first axis."""
    hu = np.clip(hu, *HU_RANGE).astype(np.float32)
    slices = np.flatnonzero(nodule.any(axis=(1, 2)))
    sample = hu[np.unique(np.percentile(slices, [20, 35, 50, 65, 80], method="nearest"))]
    smoothness = [1 / _sharpness(sample, spacing, sigma) for sigma in SIGMAS_MM]
    in_plane = np.interp(1 / COMMON_SHARPNESS, np.maximum.accumulate(smoothness), SIGMAS_MM)
    # A slab of thickness t blurs as much as a Gaussian of variance t² / 12.
    across = np.sqrt(max(COMMON_THICKNESS_MM**2 - thickness_mm**2, 0) / 12)
    return ndimage.gaussian_filter(hu, np.array([across, in_plane, in_plane]) / spacing, truncate=3)


def _sharpness(slices: Array, spacing: Array, sigma_mm: float) -> float:
    """By what factor the probing blur flattens the steepest edges of slices that are blurred by `sigma_mm`."""
    steepness = []
    for sigma in (sigma_mm, np.hypot(sigma_mm, PROBE_SIGMA_MM)):
        blurred = ndimage.gaussian_filter(slices, [0, *sigma / spacing[1:]], truncate=3)
        steps = [np.diff(blurred, axis=axis) / spacing[axis] for axis in (1, 2)]
        steepness.append(sum(float(np.square(np.square(step)).sum()) for step in steps) ** 0.25 + 1)
    return float(steepness[0] / steepness[1])
