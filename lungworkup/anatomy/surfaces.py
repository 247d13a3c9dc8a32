"""Which part of the pleura a point is on: costal, mediastinal or diaphragmatic."""

import numpy as np
from scipy import ndimage

from lungworkup.anatomy.lungs import Lungs
from lungworkup.images.volume import Array
from lungworkup.schema.pleura import COSTAL, DIAPHRAGMATIC, MEDIASTINAL

# The half width of the spine, aorta and oesophagus, beside which the diaphragm does not rise.
MEDIASTINUM_MM = 35
# Behind this share of the chest's depth, the medial pleura lies on vertebrae and ribs, and is costal.
PARAVERTEBRAL_SHARE = 0.75
# No chest wall is nearer to the axis of the chest than this share of its depth.
NARROWEST_CHEST_SHARE = 0.28
SLAB_MM = 9
# The dome may rise this far above where it was measured.
DOME_MARGIN_MM = 12


def surface_names(lungs: Lungs, points: Array, inward: Array) -> Array:
    """The name of the pleura at each LPS point, given its unit normal into the lung. Not for a crop."""
    assert lungs.midline_x is not None
    aside = points[:, 0] - lungs.midline_x
    front, back = _front_and_back(lungs.pleura, points[:, 2])
    from_axis = np.column_stack([aside, points[:, 1] - (front + back) / 2])
    radius = np.maximum(np.linalg.norm(from_axis, axis=1), 1e-6)
    # The chest wall faces the axis of the chest. The mediastinum and the slopes of the diaphragm face away from it.
    outward, upward = (inward[:, :2] * from_axis).sum(axis=1) / radius, inward[:, 2]
    is_lateral = np.abs(aside) > MEDIASTINUM_MM
    is_chest_wall = (outward < -0.3) & (radius > NARROWEST_CHEST_SHARE * (back - front))
    # The descending aorta can lie as far back, but it bulges into the lung.
    is_paravertebral = (points[:, 1] > front + PARAVERTEBRAL_SHARE * (back - front)) & (outward < 0.5)
    above_dome = points[:, 2] - np.where(aside > 0, _dome_z(lungs, 1), _dome_z(lungs, -1))

    is_low_floor = (above_dome < DOME_MARGIN_MM) & (upward > 0.6)
    is_low_slope = (above_dome < 0) & is_lateral & (upward > 0.15) & (outward > -0.2)
    is_recess = (above_dome < -DOME_MARGIN_MM) & (np.abs(aside) > 2 * MEDIASTINUM_MM) & (outward > 0.2)
    is_apex = (upward < -0.7) & (points[:, 2] > lungs.pleura[:, 2].max() - 50)
    return np.select(
        [is_low_floor | is_low_slope | is_recess, is_chest_wall | is_paravertebral | is_apex],
        [DIAPHRAGMATIC, COSTAL],
        MEDIASTINAL,
    )


def _front_and_back(pleura: Array, heights: Array) -> tuple[Array, Array]:
    """The depth of the chest at each height. Below its deepest level, the lungs no longer reach the front."""
    levels = np.arange(pleura[:, 2].min(), pleura[:, 2].max() + SLAB_MM, SLAB_MM)
    slab = ((pleura[:, 2] - levels[0]) // SLAB_MM).astype(int)
    front, back = np.full(len(levels), np.inf), np.full(len(levels), -np.inf)
    np.minimum.at(front, slab, pleura[:, 1])
    np.maximum.at(back, slab, pleura[:, 1])
    front = np.minimum.accumulate(front[::-1])[::-1]
    has_lung = np.isfinite(back)
    middles = levels[has_lung] + SLAB_MM / 2
    return np.interp(heights, middles, front[has_lung]), np.interp(heights, middles, back[has_lung])


def _dome_z(lungs: Lungs, side: int) -> float:
    """The height of the top of one hemidiaphragm, from the floor of the lung where the heart is not under it.

    `side` is 1 for the left and -1 for the right. Minus infinity if the image does not show that floor.
    """
    depth = lungs.from_wall
    inside = depth.array > 0
    rows, columns = np.nonzero(inside.sum(axis=0) * depth.spacing[0] > 2 * SLAB_MM)
    floor_map = inside.argmax(axis=0)
    slopes = np.gradient(ndimage.gaussian_filter(floor_map * depth.spacing[0], 1.5), *depth.spacing[1:])
    lowest, is_level = floor_map[rows, columns], np.hypot(*slopes)[rows, columns] < 1
    floor = depth.to_physical(np.column_stack([lowest, rows, columns]))
    aside = side * (floor[:, 0] - lungs.midline_x)
    if not (aside > MEDIASTINUM_MM).any():
        return -np.inf
    is_clear_of_heart = aside > (0.5 if side > 0 else 0.4) * aside.max()
    if side > 0:
        is_clear_of_heart &= floor[:, 1] > np.quantile(floor[:, 1], 0.4)
    heights = floor[is_clear_of_heart & is_level & (lowest > 0), 2]
    # Where the image ends above most of the floor, what is left of it may be the heart or a hilum.
    return float(np.quantile(heights, 0.95)) if len(heights) > 0.1 * is_clear_of_heart.sum() else -np.inf
