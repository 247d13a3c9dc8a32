"""The trachea and main bronchi, and the hila where they enter the lungs."""

import numpy as np
from scipy import ndimage

from lungworkup.anatomy.morphology import dilated, eroded
from lungworkup.images.volume import Array, Volume

# Each attempt is a threshold in HU, and whether the air loses its rim. A narrow trachea is all rim.
ATTEMPTS = ((-600, True), (-780, True), (-850, True), (-780, False), (-880, False))
LUMEN_HU = -800
VOLUME_RANGE_MM3 = (2500, 60_000)
SHORTEST_MM, WIDEST_MM, OFF_MIDLINE_MM = 45, 32, 40
# The bronchi are followed until they are this far apart, and count as found from half of that.
BETWEEN_HILA_MM = 75
# After a pneumonectomy there is only one, which is followed this far to the side.
FARTHEST_HILUM_MM = 55
MOST_GROWTH_STEPS, LEAK_MM3 = 30, 8000
LEAST_CARINA_RISE_MM = 2
HILA_FROM_CARINA_MM = np.array([[-32.0, 3, -18], [35, 5, -18]])
HILUM_SEMI_AXES_MM = np.array([22.0, 22.0, 28.0])


def central_airways(chest: Volume, air: Array, midline_x: float) -> Array:
    """The trachea and main bronchi at the levels of the lungs, or nothing if the trachea does not show.

    At some threshold, their walls part their air from the lungs'.
    """
    hu = np.where(air, chest.array, 0)
    for threshold, is_eroded in ATTEMPTS:
        lumen = eroded(np.pad(hu < threshold, 1))[1:-1, 1:-1, 1:-1] if is_eroded else hu < threshold
        labels, _ = ndimage.label(lumen)
        volumes = np.bincount(labels.ravel()) * chest.voxel_mm3
        for label in np.flatnonzero((volumes > VOLUME_RANGE_MM3[0]) & (volumes < VOLUME_RANGE_MM3[1])):
            cells = np.argwhere(labels == label)
            upper = cells[cells[:, 0] >= np.median(cells[:, 0])]
            if (
                (np.ptp(cells[:, 0]) + 1) * chest.spacing[0] > SHORTEST_MM
                and cells[:, 0].max() + 1 > 0.7 * len(hu)
                and _is_trachea(chest.to_physical(upper), midline_x)
            ):
                return _grown(labels == label, chest.with_array(hu < LUMEN_HU), upper[:, 2].mean())
    return np.zeros_like(air)


def _is_trachea(points: Array, midline_x: float) -> bool:
    """Whether the points make a narrow tube near the midline."""
    width_mm = np.ptp(np.percentile(points[:, 0], [10, 90]))
    return bool(width_mm < WIDEST_MM and abs(points[:, 0].mean() - midline_x) < OFF_MIDLINE_MM)


def _grown(airways: Array, lumen: Volume, trachea_column: float) -> Array:
    """The airways followed down the bronchi, until they reach the hila or leak into a lung."""
    column_mm = lumen.spacing[2]
    for step in range(MOST_GROWTH_STEPS // 2):
        grown = dilated(airways, steps=2, within=lumen.array)
        # The first step gives the whole trachea its rim back.
        if step and np.count_nonzero(grown & ~airways) * lumen.voxel_mm3 > LEAK_MM3:
            break
        airways = grown
        aside_mm = (np.flatnonzero(airways.any(axis=(0, 1))) - trachea_column) * column_mm
        if len(aside_mm) * column_mm >= BETWEEN_HILA_MM or np.abs(aside_mm).max() >= FARTHEST_HILUM_MM:
            break
    return airways


def hila_of(airways: Volume) -> Array:
    """Where each main bronchus ends, in LPS. None where the image ends above the carina."""
    points = airways.to_physical(np.argwhere(airways.array))
    if not len(points):
        return points
    if np.ptp(points[:, 0]) < BETWEEN_HILA_MM / 2:
        # Thick slices hide the bronchi, and the hila are taken to lie where they usually do.
        carina = points[points[:, 2] < points[:, 2].min() + 10].mean(axis=0)
        return points[:0] if airways.array[:2].any() else carina + HILA_FROM_CARINA_MM
    reach = [side * points[:, 0] - 0.8 * points[:, 2] for side in (-1, 1)]
    return np.array([points[along >= along.max() - 10].mean(axis=0) for along in reach])


def carina_of(airways: Volume) -> Array | None:
    """The ridge between the main bronchi, in LPS: the highest point of the airways' underside between the hila."""
    points = airways.to_physical(np.argwhere(airways.array))
    if not len(points) or np.ptp(points[:, 0]) < BETWEEN_HILA_MM / 2:
        return None
    right, left = hila_of(airways)
    between = points[(points[:, 0] > right[0]) & (points[:, 0] < left[0])]
    columns = np.rint((between[:, 0] - right[0]) / airways.spacing[2])
    lowest = [between[columns == column][:, 2].min() for column in np.unique(columns)]
    # With only one bronchus, the underside rises all the way to one end.
    if not lowest or max(lowest) < max(lowest[0], lowest[-1]) + LEAST_CARINA_RISE_MM:
        return None
    ridge = between[np.isin(columns, np.unique(columns)[np.isclose(lowest, max(lowest), atol=0.5)])]
    return np.asarray(ridge[ridge[:, 2] < max(lowest) + 0.5].mean(axis=0) - [0, 0, airways.spacing[0] / 2])


def is_hilar(points: Array, hila: Array) -> Array:
    return (np.linalg.norm((points[..., None, :] - hila) / HILUM_SEMI_AXES_MM, axis=-1) < 1).any(axis=-1)
