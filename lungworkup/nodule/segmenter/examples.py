"""What training keeps of each scan: the nodules' surroundings, and a few scans whole."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lungworkup.images.masks import resample_mask
from lungworkup.images.volume import Array, Volume

SURROUNDINGS_MM = 35
WHOLE_SCAN_MM = 100


@dataclass(frozen=True, eq=False)
class NoduleExample:
    ct: Volume
    mask: Array
    voxels: Array
    other_nodules: Array
    weight: float

    @property
    def centre(self) -> Array:
        return (self.voxels.min(axis=0) + self.voxels.max(axis=0)) / 2

    @property
    def extent_mm(self) -> float:
        return float(((np.ptp(self.voxels, axis=0) + 1) * self.ct.spacing).max())


@dataclass(frozen=True, eq=False)
class WholeScan:
    """Supplies clicks on everything that is not a nodule, and lungs to paste masses into."""

    ct: Volume
    nodule_voxels: Array
    lung_voxels: Array


def nodule_example(ct: Volume, mask: Volume, every_mask: list[Volume], weight: float) -> NoduleExample:
    patch = ct.around(mask, SURROUNDINGS_MM)
    # An outline includes its cavities, though readers often leave them out.
    filled = mask.with_array(np.stack([ndimage.binary_fill_holes(plane) for plane in mask.array]))
    painted = resample_mask(filled, patch)
    others = _voxels([other for other in every_mask if other is not mask], patch)
    return NoduleExample(patch.with_array(patch.array.astype(np.int16)), painted, np.argwhere(painted), others, weight)


def whole_scan(ct: Volume, masks: list[Volume]) -> WholeScan | None:
    """None for a crop, or for a scan without lungs."""
    if ct.size_mm.min() < WHOLE_SCAN_MM:
        return None
    stride = np.maximum(np.rint(3 / ct.spacing), 1).astype(int)
    tissue = ct.array[:: stride[0], :: stride[1], :: stride[2]] > -500
    enclosed_air = np.stack([ndimage.binary_fill_holes(plane) for plane in tissue]) & ~tissue
    lung_voxels = np.argwhere(ndimage.binary_erosion(enclosed_air, iterations=2)) * stride
    return WholeScan(ct, _voxels(masks, ct), lung_voxels) if len(lung_voxels) else None


def _voxels(masks: list[Volume], grid: Volume) -> Array:
    indices = [grid.nearest_voxel(mask.to_physical(np.argwhere(mask.array))) for mask in masks]
    return np.concatenate([np.empty((0, 3), int), *indices])
