"""The trachea and main bronchi, and the hila where they enter the lungs."""

import numpy as np
from scipy import ndimage

from lungworkup.anatomy.morphology import dilated, eroded
from lungworkup.images.masks import crop_to_bbox
from lungworkup.images.volume import Array, Volume

THRESHOLDS_HU = (-600, -780, -850)
LUMEN_HU = -800
VOLUME_RANGE_MM3 = (2500, 60_000)
SHORTEST_MM, OFF_CENTRE_MM = 45, 35
# The bronchi are followed until they are this far apart, and count as found from half of that.
BETWEEN_HILA_MM = 75
MOST_GROWTH_STEPS = 30
HILUM_SEMI_AXES_MM = np.array([22.0, 22.0, 28.0])


def central_airways(cells: Volume, air: Array) -> Array:
    """At some threshold, their walls part their air from the lungs'. Empty if the trachea does not show."""
    box = cells.box_around(crop_to_bbox(cells.with_array(air)))
    hu, airways = np.where(air[box], cells.array[box], 0), np.zeros_like(air)
    for threshold in THRESHOLDS_HU:
        labels, _ = ndimage.label(eroded(np.pad(hu < threshold, 1))[1:-1, 1:-1, 1:-1])
        volumes = np.bincount(labels.ravel()) * cells.voxel_mm3
        boxes = ndimage.find_objects(labels)
        for label in np.flatnonzero((volumes > VOLUME_RANGE_MM3[0]) & (volumes < VOLUME_RANGE_MM3[1])):
            levels, _, columns = boxes[label - 1]
            is_central = abs(columns.start + columns.stop - hu.shape[2]) / 2 * cells.spacing[2] < OFF_CENTRE_MM
            if (
                is_central
                and (levels.stop - levels.start) * cells.spacing[0] > SHORTEST_MM
                and levels.stop > 0.7 * len(hu)
            ):
                airways[box] = _grown(labels == label, hu < LUMEN_HU, cells.spacing)
                return airways
    return airways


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
