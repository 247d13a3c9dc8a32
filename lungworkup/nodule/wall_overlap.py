"""The chest wall, mediastinum or diaphragm that an outline runs into."""

import numpy as np
from scipy import ndimage

from lungworkup.images.masks import CORNER_CONNECTED, depth_mm
from lungworkup.images.volume import Array

WALL_HU = -200
THINNEST_WALL_MM = 4
# The ball is several times wider than the dense tissue in the outline, so that it cannot roll into a solid part.
BALL_RADIUS_MM, BALL_TO_SOLID_RADIUS = (8, 12), 4
DEEPEST_OVERLAP_MM = 6


def find_wall(hu: Array, nodule: Array, spacing: Array) -> Array:
    """Return the tissue that a large ball reaches as it rolls within the soft tissue around the outline."""
    dense = hu >= WALL_HU
    if not ndimage.minimum_filter(dense & ~nodule, np.ceil(THINNEST_WALL_MM / spacing).astype(int)).any():
        return np.zeros_like(nodule)
    radius_mm = np.clip(BALL_TO_SOLID_RADIUS * depth_mm(dense & nodule, spacing).max(), *BALL_RADIUS_MM)
    # The wall goes on beyond the arrays, and the ball needs room there.
    margins = np.ceil((radius_mm - THINNEST_WALL_MM) / spacing).astype(int)
    padding = np.column_stack([margins, margins])
    centres = ndimage.distance_transform_edt(np.pad(dense, padding, mode="edge"), sampling=spacing) >= radius_mm
    centres &= ~np.pad(nodule, padding)
    if not centres.any():
        return np.zeros_like(nodule)
    unpadded = tuple(slice(margin, -margin) for margin in margins)
    reached = ndimage.distance_transform_edt(~centres, sampling=spacing)[unpadded] <= radius_mm
    with_its_edge = ndimage.binary_dilation(reached, CORNER_CONNECTED)
    # Deeper into soft tissue, an outline is following a tumour and has not slipped.
    below_pleura_mm = ndimage.distance_transform_edt(dense, sampling=spacing)
    return with_its_edge & ~(nodule & (np.maximum(below_pleura_mm, depth_mm(nodule, spacing)) > DEEPEST_OVERLAP_MM))


def extended_to_wall(solid: Array, wall: Array, spacing: Array) -> Array:
    """Give a solid part that stands on the wall its base back, which the ball and the wall's edge took."""
    if not (solid.any() and wall.any()):
        return solid
    distance, nearest = ndimage.distance_transform_edt(wall, sampling=spacing, return_indices=True)
    lost_mm = max(spacing.max(), 1.5) + depth_mm(solid, spacing).max() / 2
    return solid[tuple(nearest)] & (distance <= lost_mm)
