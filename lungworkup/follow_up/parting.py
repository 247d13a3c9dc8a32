"""Parts an outline that holds several nodules which have grown until they touch."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from lungworkup.follow_up.counterpart import radius_mm
from lungworkup.follow_up.registration import Warp
from lungworkup.images.masks import crop_to_bbox, largest_part, resample_mask
from lungworkup.images.volume import Array, Volume
from lungworkup.nodule.change import VOLUME_ERROR

MOST_POINTS = 5000


def parted(mask: Volume, earlier: Sequence[Volume], to_current: Warp) -> list[Volume] | None:
    """Give each voxel to the nearest of the prior scan's outlines, and return a piece for each.

    None if one of them is lost in the error of another's volume, as a speck is that a mass has swallowed.
    """
    volumes = [radius_mm(outline) ** 3 for outline in earlier]
    if min(volumes) < VOLUME_ERROR * max(volumes):
        return None
    points = mask.to_physical(np.argwhere(mask.array))
    owners = np.full(mask.shape, -1)
    owners[mask.array] = np.argmin([KDTree(to_current(_points_in(each))).query(points)[0] for each in earlier], axis=0)
    pieces = [crop_to_bbox(mask.with_array(owners == index)) for index in range(len(earlier))]
    return pieces if all(piece.array.size for piece in pieces) else None


def told_apart(outlines: Sequence[Volume], clicks: Array) -> list[Volume] | None:
    """Leave what the outlines of several clicks share to the smaller. None unless each then holds its own click."""
    apart = list(outlines)
    by_size = sorted(range(len(apart)), key=lambda index: radius_mm(apart[index]))
    for rank, index in enumerate(by_size):
        own = apart[index].array.copy()
        for smaller in by_size[:rank]:
            own &= ~resample_mask(apart[smaller], apart[index])
        apart[index] = crop_to_bbox(apart[index].with_array(largest_part(own)))
    return apart if all(map(holds, apart, clicks)) else None


def holds(mask: Volume, point: Array) -> bool:
    return bool(mask.array.size and mask.contains(point) and mask.array[tuple(mask.nearest_voxel(point))])


def _points_in(mask: Volume) -> Array:
    voxels = np.argwhere(mask.array)
    return mask.to_physical(voxels[:: len(voxels) // MOST_POINTS + 1])
