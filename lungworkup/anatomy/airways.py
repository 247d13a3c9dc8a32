"""The trachea and main bronchi, and the hila where they enter the lungs."""

import numpy as np
from scipy import ndimage

from lungworkup.anatomy.morphology import dilated, eroded
from lungworkup.images.volume import Array, Volume

THRESHOLDS_HU = (-600, -780, -850)
LUMEN_HU = -800
THICK_SLICE_MM = 4.5
VOLUME_RANGE_MM3 = (2500, 60_000)
SHORTEST_MM, OFF_CENTRE_MM = 45, 35
# The bronchi are followed until they are this far apart, and count as found from half of that.
BETWEEN_HILA_MM = 75
MOST_GROWTH_STEPS = 30
HILUM_SEMI_AXES_MM = np.array([22.0, 22.0, 28.0])


def central_airways(chest: Volume, air: Array) -> Array:
    """The trachea and main bronchi in the box of the lungs, or nothing if the trachea does not show.

    At some threshold, their walls part their air from the lungs'.
    """
    hu = np.where(air, chest.array, 0)
    # On thick slices, an oblique bronchus would not survive losing a slice above and below.
    axes = (0, 1, 2) if chest.spacing[0] < THICK_SLICE_MM else (1, 2)
    for threshold in THRESHOLDS_HU:
        labels, _ = ndimage.label(eroded(np.pad(hu < threshold, 1), axes)[1:-1, 1:-1, 1:-1])
        volumes = np.bincount(labels.ravel()) * chest.voxel_mm3
        boxes = ndimage.find_objects(labels)
        for label in np.flatnonzero((volumes > VOLUME_RANGE_MM3[0]) & (volumes < VOLUME_RANGE_MM3[1])):
            levels, _, columns = boxes[label - 1]
            is_central = abs(columns.start + columns.stop - hu.shape[2]) / 2 * chest.spacing[2] < OFF_CENTRE_MM
            is_long = (levels.stop - levels.start) * chest.spacing[0] > SHORTEST_MM
            if is_central and is_long and levels.stop > 0.7 * len(hu):
                return _grown(labels == label, hu < LUMEN_HU, chest.spacing)
    return np.zeros_like(air)


def _grown(airways: Array, lumen: Array, spacing: Array) -> Array:
    for _ in range(MOST_GROWTH_STEPS // 2):
        airways = dilated(airways, steps=2, within=lumen)
        if airways.any(axis=(0, 1)).sum() * spacing[2] >= BETWEEN_HILA_MM:
            break
    return airways


def hila_of(airways: Volume) -> Array:
    """Where each main bronchus ends, in LPS."""
    points = airways.to_physical(np.argwhere(airways.array))
    if not len(points) or np.ptp(points[:, 0]) < BETWEEN_HILA_MM / 2:
        return points[:0]
    reach = [side * points[:, 0] - 0.8 * points[:, 2] for side in (-1, 1)]
    return np.array([points[along >= along.max() - 10].mean(axis=0) for along in reach])


def is_hilar(points: Array, hila: Array) -> Array:
    return (np.linalg.norm((points[..., None, :] - hila) / HILUM_SEMI_AXES_MM, axis=-1) < 1).any(axis=-1)
