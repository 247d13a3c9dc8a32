"""Neighbouring grey tone difference: how far each voxel's level is from the mean of its neighbours."""

from functools import reduce

import numpy as np

from lungworkup.images.volume import Array
from lungworkup.radiomics.chunks import chunks
from lungworkup.radiomics.grey_levels import GreyLevels

FLAT_COARSENESS = 1e6


def ngtdm(grey: GreyLevels) -> dict[str, Array]:
    """Compute the NGTDM features of each image. A voxel without neighbours has no difference."""
    most = 2 * len(grey.directions(grey.settings.distances))
    neighbours = _neighbour_sums(grey.inside.ravel().astype(np.min_scalar_type(most)), grey)
    weights = 1 / np.maximum(neighbours, 1).astype(float)
    rows = []
    for box, levels, histogram in zip(grey.boxes, grey.levels, grey.histograms, strict=True):
        kind = np.min_scalar_type(-len(histogram) * (most + 1))
        around, sums = _neighbour_sums(box.astype(kind), grey), np.zeros(len(histogram))
        around -= np.multiply(levels, neighbours, dtype=kind, casting="unsafe")
        for part in chunks(grey.voxels):
            np.add.at(sums, levels[part], np.abs(around[part]) * weights[part])
        rows.append(_features(histogram, sums, grey.voxels))
    return dict(zip(("Busyness", "Coarseness", "Complexity", "Contrast", "Strength"), np.array(rows).T, strict=True))


def _neighbour_sums(box: Array, grey: GreyLevels) -> Array:
    """Sum each voxel's neighbours. Those at one distance are a cube less the next smaller one."""
    distances = {distance for distance in grey.settings.distances if distance <= grey.reach.max()} or {0}
    shells = [_cube_sums(box, grey, distance) - _cube_sums(box, grey, distance - 1) for distance in distances]
    return reduce(np.add, shells)[grey.inside.ravel()]


def _cube_sums(box: Array, grey: GreyLevels, radius: int) -> Array:
    for axis in grey.settings.axes if radius > 0 else ():
        single, box = box, box.copy()
        for voxels in range(1, min(radius, grey.reach[axis]) + 1):
            step = voxels * grey.inside.strides[axis]
            box[step:] += single[:-step]
            box[:-step] += single[step:]
    return box


def _features(counts: Array, sums: Array, voxels: int) -> tuple[float, ...]:
    (levels,) = counts.nonzero()
    shares, sums = counts[levels] / voxels, sums[levels]
    total, weighted = sums.sum(), float(shares @ sums)
    if not total:
        return 0, FLAT_COARSENESS, 0, 0, 0
    apart = np.abs(levels[:, None] - levels).astype(float)
    squared = shares @ apart**2
    unevenness = np.abs((levels * shares)[:, None] - levels * shares).sum()
    return (
        weighted / unevenness if unevenness else 0,
        1 / weighted,
        2 * (shares * sums @ (apart / (shares[:, None] + shares))).sum() / voxels,
        squared @ shares * total / voxels / (len(levels) * (len(levels) - 1)),
        2 * squared.sum() / total,
    )
