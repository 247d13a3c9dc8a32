"""Cubic B-spline interpolation onto a parallel grid, from only the voxels that can affect it."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from lungworkup.images.volume import Array
from lungworkup.radiomics.separable import LineFilter

POLE = math.sqrt(3) - 2
# A voxel's influence falls by POLE at each step, and is lost in rounding after this many.
REACH = 30
# ITK starts its recursion from this many voxels, which shows in the seventh decimal near that edge.
HORIZON = 18


def interpolate(image: Array, positions: Sequence[Array]) -> Array:
    """Interpolate at ascending continuous indices, given by axis. The image is mirrored at its edges."""
    window = [
        slice(max(math.floor(at[0]) - REACH, 0), min(math.ceil(at[-1]) + REACH + 1, length))
        for at, length in zip(positions, image.shape, strict=True)
    ]
    voxels = image[tuple(window)]
    for axis in sorted(range(3), key=lambda axis: len(positions[axis]) / voxels.shape[axis]):
        voxels = LineFilter(_weights(positions[axis] - window[axis].start, voxels.shape[axis])).along(axis, voxels)
    return voxels


def _weights(positions: Array, length: int) -> Array:
    if length == 1:
        return np.ones((len(positions), 1))
    knots = np.floor(positions).astype(int)[:, None] + np.arange(-1, 3)
    distance = np.abs(knots - positions[:, None])
    spline = ((2 - distance) ** 3 - 4 * np.maximum(1 - distance, 0) ** 3) / 6
    mirrored = length - 1 - np.abs(knots % (2 * length - 2) - (length - 1))
    return np.einsum("pk,pkv->pv", spline, _coefficients(length)[mirrored])


@lru_cache(maxsize=64)
def _coefficients(length: int) -> Array:
    """Build the matrix from voxels to spline coefficients: Unser's two recursions, run on every impulse."""
    rows = 6 * np.eye(length)
    if length > HORIZON:
        rows[0] = POLE ** np.arange(HORIZON) @ rows[:HORIZON]
    else:
        period = np.concatenate([rows, rows[-2:0:-1]])
        rows[0] = POLE ** np.arange(len(period)) @ period / (1 - POLE ** len(period))
    for n in range(1, length):
        rows[n] += POLE * rows[n - 1]
    rows[-1] = POLE / (POLE**2 - 1) * (rows[-1] + POLE * rows[-2])
    for n in range(length - 2, -1, -1):
        rows[n] = POLE * (rows[n + 1] - rows[n])
    return rows
