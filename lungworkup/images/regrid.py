"""A volume on another spacing along its own axes. Separable, so a whole scan takes a moment and little memory."""

import numpy as np
from numpy.typing import ArrayLike

from lungworkup.images.volume import Array, Volume

SLICES_AT_ONCE = 8


def regridded(volume: Volume, step_mm: ArrayLike, clip: tuple[float, float] = (-np.inf, np.inf)) -> Volume:
    """Resamples to that spacing, in float32. A larger voxel is the mean of what it covers, after clipping."""
    steps = np.broadcast_to(step_mm, 3) / volume.spacing
    shape = np.maximum(np.rint(volume.shape / steps), 1).astype(int)
    to_source = np.diag([*steps, 1.0])
    to_source[:3, 3] = (np.array(volume.shape) - 1 - steps * (shape - 1)) / 2
    grid = Volume(np.broadcast_to(np.float32(0), shape), volume.affine @ to_source)
    return grid.with_array(along_axes(volume, grid, clip))


def along_axes(volume: Volume, grid: Volume, clip: tuple[float, float] = (-np.inf, np.inf)) -> Array:
    """The volume's values on a grid with the same axes. Beyond the volume, its edge is repeated."""
    to_source = np.linalg.inv(volume.affine) @ grid.affine
    weights = [_weights(to_source[n, 3], to_source[n, n], grid.shape[n], volume.shape[n]) for n in range(3)]
    used = [np.flatnonzero(matrix.any(axis=0)) for matrix in weights]
    box = tuple(slice(indices[0], indices[-1] + 1) for indices in used)
    slices, rows, columns = (matrix[:, side] for matrix, side in zip(weights, box, strict=True))
    source = volume.array[box]
    planes = np.empty((len(source), *grid.shape[1:]), np.float32)
    for start in range(0, len(source), SLICES_AT_ONCE):
        part = source[start : start + SLICES_AT_ONCE].astype(np.float32, order="C")
        planes[start : start + SLICES_AT_ONCE] = rows @ (part.clip(*clip, out=part) @ columns.T)
    return np.tensordot(slices, planes, 1)


def nearest_along_axes(volume: Volume, grid: Volume) -> Array:
    """The nearest labels of the volume, on a grid with the same axes."""
    to_source = np.linalg.inv(volume.affine) @ grid.affine
    indices = [
        np.rint(np.arange(grid.shape[n]) * to_source[n, n] + to_source[n, 3]).astype(int).clip(0, volume.shape[n] - 1)
        for n in range(3)
    ]
    return volume.array[np.ix_(*indices)]


def _weights(start: float, step: float, count: int, length: int) -> Array:
    """The matrix that resamples one axis. Each row averages linear interpolations across one new voxel."""
    samples = max(round(step), 1)
    at = start + step * (np.arange(count)[:, None] + (np.arange(samples) + 0.5) / samples - 0.5)
    distances = np.abs(at.clip(0, length - 1)[..., None] - np.arange(length))
    return np.maximum(1 - distances, 0).mean(axis=1).astype(np.float32)
