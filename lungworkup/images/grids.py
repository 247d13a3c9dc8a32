"""Regular grids around a mask, and masks carried onto them."""

import numpy as np
from numpy.typing import ArrayLike

from lungworkup.images.resample import padded, resampled
from lungworkup.images.volume import Array, Volume, axial_affine


def centred_grid(centre: ArrayLike, shape: ArrayLike, spacing: ArrayLike) -> Volume:
    """An empty axial grid. Shape and spacing are by array axis."""
    shape, spacing = np.asarray(shape, int), np.broadcast_to(np.asarray(spacing, float), 3)
    origin = np.asarray(centre) - ((shape - 1) / 2 * spacing)[::-1]
    return Volume(np.broadcast_to(False, tuple(shape)), axial_affine(spacing, origin))


def grid_around(mask: Volume, spacing: ArrayLike, margin_mm: float) -> Volume:
    corners = mask.corners()
    shape = np.ceil(np.round((np.ptp(corners, axis=0)[::-1] + 2 * margin_mm) / np.asarray(spacing), 2))
    return centred_grid(corners.mean(axis=0), shape, spacing)


def interpolate_mask(mask: Volume, grid: Volume) -> Array:
    """Resamples a mask linearly, which avoids the steps of thick slices. A mask with any voxel keeps one."""
    cover = resampled(padded(mask.with_array(mask.array.astype(np.float32))), grid, outside=0)
    # Just under a half, so that rounding never decides a voxel that lies midway.
    return (cover >= min(0.495, cover.max())) & (cover > 0)
