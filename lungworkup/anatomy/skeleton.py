"""Where a scan has anything as dense as bone."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from scipy import ndimage

from lungworkup.images.regrid import regridded
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array, Volume

CELL_MM = 2.0
HU_RANGE = (-1000, 2000)
DENSE_HU, SOFT_TISSUE_HU = 150, (-200, 250)
SMALLEST_BONE_MM3 = 400


@dataclass(frozen=True, eq=False)
class Skeleton:
    """`dense` is bone, and contrast as dense as bone. It and `body` are on the grid of `hu`."""

    hu: Volume
    body: Array
    dense: Array


_found: WeakKeyDictionary[Scan, Skeleton] = WeakKeyDictionary()


def skeleton_of(scan: Scan) -> Skeleton:
    if scan not in _found:
        hu = regridded(scan.hu, CELL_MM, HU_RANGE)
        body = _body(hu.array)
        labels, _ = ndimage.label(body & (hu.array > DENSE_HU), np.ones((3, 3, 3)))
        is_large = np.bincount(labels[labels > 0], minlength=1) * hu.voxel_mm3 >= SMALLEST_BONE_MM3
        _found[scan] = Skeleton(hu, body, is_large[labels])
    return _found[scan]


def _body(hu: Array) -> Array:
    """What has soft tissue on both sides, or before and behind. The couch and a shield on the skin have neither."""
    soft = (hu > SOFT_TISSUE_HU[0]) & (hu < SOFT_TISSUE_HU[1])
    soft = ndimage.minimum_filter(soft, (1, 3, 3), mode="nearest")
    body = np.zeros_like(soft)
    for axis in (1, 2):
        before, after = (np.logical_or.accumulate(each, axis) for each in (soft, np.flip(soft, axis)))
        body |= before & np.flip(after, axis)
    return ndimage.maximum_filter(body, (1, 5, 5))
