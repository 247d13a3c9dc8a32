"""Where a scan has bone, and where it has chest, from densities alone."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from scipy import ndimage

from lungworkup.images.regrid import regridded
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array, Volume

CELL_MM = 2.0
HU_RANGE = (-1000, 2000)
DENSE_HU, TISSUE_HU = 150, -400
LUNG_HU = (-950, -600)
SMALLEST_BONE_MM3 = 400
LUNG_AREA_MM2 = 2000
# The lowest ribs hang this far below the lungs, and the iliac crests begin lower still.
BELOW_LUNGS_MM, ABOVE_LUNGS_MM = 90, 90
WHOLE_CHEST_MM = 200


@dataclass(frozen=True, eq=False)
class Skeleton:
    """`dense` is bone, and contrast as dense as bone. It is on the grid of `hu`, and so are the slices of `chest`."""

    hu: Volume
    dense: Array
    chest: slice


_found: WeakKeyDictionary[Scan, Skeleton] = WeakKeyDictionary()


def skeleton_of(scan: Scan) -> Skeleton:
    if scan not in _found:
        hu = regridded(scan.hu, CELL_MM, HU_RANGE)
        # The couch is dense too, but thin and with air on both sides.
        body = ndimage.minimum_filter(hu.array > TISSUE_HU, (1, 5, 5))
        labels, _ = ndimage.label(ndimage.maximum_filter(body, (1, 7, 7)) & (hu.array > DENSE_HU), np.ones((3, 3, 3)))
        is_large = np.bincount(labels[labels > 0], minlength=1) * hu.voxel_mm3 >= SMALLEST_BONE_MM3
        _found[scan] = Skeleton(hu, is_large[labels], _chest(hu, body))
    return _found[scan]


def _chest(hu: Volume, body: Array) -> slice:
    """The slices of the chest, or none in a crop or without lung. Bowel gas is darker, and there is less of it."""
    within = np.maximum.accumulate(body, 2) & np.maximum.accumulate(body[:, :, ::-1], 2)[:, :, ::-1]
    smooth = ndimage.uniform_filter(hu.array[:, ::2, ::2], (1, 3, 3))
    lung = ndimage.minimum_filter(within[:, ::2, ::2] & (smooth > LUNG_HU[0]) & (smooth < LUNG_HU[1]), (1, 3, 3))
    runs, count = ndimage.label(lung.sum(axis=(1, 2)) * (2 * CELL_MM) ** 2 > LUNG_AREA_MM2)
    if not count or hu.size_mm[2] < WHOLE_CHEST_MM:
        return slice(0, 0)
    levels = np.flatnonzero(runs == np.bincount(runs[runs > 0]).argmax())
    low, high = levels[0] - BELOW_LUNGS_MM / CELL_MM, levels[-1] + ABOVE_LUNGS_MM / CELL_MM
    return slice(max(int(low), 0), min(int(high), len(runs)))
