"""What the other scan shows at a nodule's place: the same nodule, a mere vessel, or nothing."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from lungworkup.follow_up.registration import Warp
from lungworkup.images.masks import resample_mask
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array, Volume
from lungworkup.schema.errors import NoNoduleError

# Outlines the nodule at a point of a scan, or raises NoNoduleError.
Outliner = Callable[[Scan, Array], Volume]

SLACK_MM, AROUND_MM, BEYOND_MM = 5.0, 6, 2.5
# Once its radius differs from the nodule's by this factor, an outline must be measurable, and no vessel.
UNLIKE_RADIUS, SMALLEST_MM = 1.4, 3
# With more of its surroundings than this as dense as itself, it lies against a wall, and the test says nothing.
MOST_DENSE_AROUND = 0.3
# Of a nodule's contrast with the lung around it: with more left at its place, it cannot be called absent.
MOST_CONTRAST_LEFT = 0.5


def counterpart(mask: Volume, other: Scan, warp: Warp, outline: Outliner) -> Volume | None:
    """Outline the same nodule on the other scan, if it is there."""
    there = warp(centre_of(mask)[None])[0]
    if not other.hu.contains(there):
        return None
    try:
        found = outline(other, there)
    except NoNoduleError:
        return None
    smaller, larger = sorted([radius_mm(mask), radius_mm(found)])
    is_near = np.linalg.norm(centre_of(found) - there) < larger + SLACK_MM
    is_doubtful = 2 * radius_mm(found) < SMALLEST_MM or _is_a_vessel(found, other.hu)
    return found if is_near and (larger < UNLIKE_RADIUS * smaller or not is_doubtful) else None


def why_not_absent(mask: Volume, home: Volume, other: Volume, warp: Warp) -> str:
    """Say why a nodule without a counterpart cannot be called absent. Empty if the other scan plainly lacks it."""
    if not other.contains(warp(centre_of(mask)[None])[0]):
        return "its place lies outside the other scan"
    near = home.around(mask, AROUND_MM)
    inside, samples = resample_mask(mask, near), []
    for voxels in (np.argwhere(inside), np.argwhere(~inside)):
        voxels = voxels[:: len(voxels) // 1000 + 1]
        samples.append([near.array[tuple(voxels.T)], _sampled(other, warp(near.to_physical(voxels)))])
    here, there = (np.mean(within) - np.percentile(around, 30) for within, around in zip(*samples, strict=True))
    is_left = there > MOST_CONTRAST_LEFT * here
    return "the other scan shows something at its place that could not be outlined" if is_left else ""


def centre_of(mask: Volume) -> Array:
    return mask.to_physical(np.argwhere(mask.array).mean(axis=0))


def radius_mm(mask: Volume) -> float:
    return float(3 * np.count_nonzero(mask.array) * mask.voxel_mm3 / (4 * np.pi)) ** (1 / 3)


def _is_a_vessel(mask: Volume, ct: Volume) -> bool:
    """Tell whether the tissue goes on beyond the outline in two opposite directions, as a vessel does."""
    near, directions = ct.around(mask, 10), np.random.default_rng(0).normal(size=(400, 3))
    directions *= (radius_mm(mask) + BEYOND_MM) / np.linalg.norm(directions, axis=1, keepdims=True)
    half = (np.percentile(near.array, 30) + np.percentile(near.array[resample_mask(mask, near)], 75)) / 2
    is_dense = np.array([_sampled(near, centre_of(mask) + side * directions) > half for side in (-1, 1)])
    return bool(is_dense.all(axis=0).any() and is_dense.mean() < MOST_DENSE_AROUND)


def _sampled(ct: Volume, points: Array) -> Array:
    return ndimage.map_coordinates(ct.array, ct.to_index(points).T, float, order=1, mode="nearest")
