"""A nodule and its surroundings on cubic voxels, alike whatever the scan's spacing."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from lungworkup.anatomy.morphology import in_cube
from lungworkup.images.grids import grid_around, interpolate_mask
from lungworkup.images.masks import largest_part
from lungworkup.images.resample import resampled
from lungworkup.images.volume import Array, Volume

VOXEL_MM, MARGIN_MM, MOST_VOXELS_ACROSS = 0.7, 10, 44
# The rated nodules that the scores were fitted on are clipped here.
HU_RANGE = -1024, 300
WALL_RADIUS_MM, WALL_HU = 3.5, -350


@dataclass(frozen=True, eq=False)
class CloseUp:
    """A nodule's image and mask on cubic voxels, with the regions that the signs are read from."""

    hu: Array
    mask: Array
    voxel_mm: float

    @cached_property
    def distance(self) -> Array:
        """The distance in millimetres from the outline, and negative inside it."""
        distance = ndimage.distance_transform_edt(~self.mask) - 0.5
        inside = self.mask[self.box]
        distance[self.box][inside] = 0.5 - ndimage.distance_transform_edt(inside)[inside]
        return distance * self.voxel_mm

    @cached_property
    def box(self) -> tuple[slice, ...]:
        (tight,) = ndimage.find_objects(self.mask.view(np.uint8))
        return tuple(slice(max(side.start - 5, 0), side.stop + 5) for side in tight)

    @cached_property
    def centre(self) -> Array:
        return np.argwhere(self.mask).mean(axis=0)

    @cached_property
    def radius_mm(self) -> float:
        return float(np.cbrt(3 / (4 * np.pi) * np.count_nonzero(self.mask)) * self.voxel_mm)

    @cached_property
    def smooth(self) -> Array:
        return ndimage.gaussian_filter(self.hu, 0.5 / self.voxel_mm)

    @cached_property
    def core(self) -> Array:
        """The voxels of the nodule without the rim that is mixed with lung."""
        return self.distance <= max(-1.2, 0.55 * self.distance.min())

    @cached_property
    def lung(self) -> Array:
        """The voxels around the nodule that are clear of chest wall, mediastinum and great vessels."""
        dense = (self.smooth > WALL_HU) & ~self.mask
        size = 2 * round(0.7 * WALL_RADIUS_MM / self.voxel_mm) + 1
        wall = in_cube(np.maximum, in_cube(np.minimum, dense, size), size + 4)
        return ~wall & ~self.mask

    @cached_property
    def lung_hu(self) -> float:
        around = self.hu[self.lung & (self.distance > 2) & (self.distance < MARGIN_MM)]
        return float(np.median(around)) if around.size else -850.0

    @cached_property
    def nodule_hu(self) -> float:
        return float(np.median(self.hu[self.core]))


def close_up(ct: Volume, mask: Volume) -> CloseUp:
    """Resample a nodule and its surroundings to cubic voxels, which are coarser for a mass."""
    voxel_mm = max(VOXEL_MM, float(mask.size_mm.max()) / MOST_VOXELS_ACROSS)
    near = ct.around(mask, MARGIN_MM + 2)
    grid = grid_around(mask, voxel_mm, MARGIN_MM)
    hu = resampled(near.with_array(np.clip(near.array, *HU_RANGE)), grid)
    return CloseUp(hu, largest_part(interpolate_mask(mask, grid)), voxel_mm)


def opened(mask: Array, radius_voxels: float) -> Array:
    """Open the mask with a ball of this radius."""
    centres = ndimage.distance_transform_edt(mask) > radius_voxels
    return mask & (ndimage.distance_transform_edt(~centres) <= radius_voxels + 0.75) if centres.any() else centres
