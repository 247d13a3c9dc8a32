"""Neighbouring grey tone difference: how far each voxel's level is from the mean of its neighbours."""

import numpy as np

from lungworkup.images.volume import Array
from lungworkup.radiomics.grey_levels import GreyLevels

FLAT_COARSENESS = 1e6


def ngtdm(grey: GreyLevels) -> dict[str, Array]:
    neighbours = _neighbour_sums(grey.inside.reshape(1, -1).astype(np.uint16), grey)
    difference = _neighbour_sums(grey.boxes, grey) / np.maximum(neighbours, 1)
    difference -= grey.levels
    difference *= neighbours > 0
    sums = grey.sum_by_level(np.abs(difference, out=difference))
    rows = [_features(counts, own, grey.voxels) for counts, own in zip(grey.histogram, sums, strict=True)]
    return dict(zip(("Busyness", "Coarseness", "Complexity", "Contrast", "Strength"), np.array(rows).T, strict=True))


def _neighbour_sums(boxes: Array, grey: GreyLevels) -> Array:
    total = boxes.ravel()
    for step in grey.inside.strides:
        single, total = total, total.copy()
        total[step:] += single[:-step]
        total[:-step] += single[step:]
    return (total.reshape(boxes.shape) - boxes).take(grey.positions, axis=1)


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
