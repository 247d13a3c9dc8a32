"""The lung around one nodule, on an isotropic grid, with a first idea of where the wall is."""

from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from lungworkup.anatomy.lungs import Lungs
from lungworkup.anatomy.morphology import dilated, in_cube
from lungworkup.images.masks import edge_points
from lungworkup.images.resample import resampled
from lungworkup.images.volume import Array, Volume, axial_affine

REACH_MM = 24
FINEST_VOXEL_MM = 0.8
MOST_VOXELS = 450_000
TISSUE_HU, SOFT_TISSUE_HU = -400, 30
# The wall keeps bulges down to this radius, where the scan's coarse wall is close behind them.
BULGE_RADIUS_MM = 4.5
BACKGROUND_MM = 4.5


class Neighbourhood:
    """The image near a nodule. `hu`, `nodule` and `in_scan` share a fine grid; `from_wall` has cells twice as wide."""

    def __init__(self, ct: Volume, lungs: Lungs, mask: Volume) -> None:
        self.ct, self.lungs, self.mask = ct, lungs, mask
        self.edge = edge_points(mask)
        self.centre = mask.to_physical(np.argwhere(mask.array).mean(axis=0))
        self.radius_mm = float(np.linalg.norm(self.edge - self.centre, axis=1).max())
        self.borders_lung = lungs.borders(mask)
        self.hu = self._fine_grid(ct)
        self.nodule = resampled(mask, self.hu, outside=0) >= 0.5
        self.nodule[tuple(self.hu.nearest_voxel(self.edge[0]))] |= not self.nodule.any()
        self.in_scan = self.hu.array > -1100
        np.maximum(self.hu.array, -1024, out=self.hu.array)
        self._find_wall()

    @property
    def voxel_mm(self) -> float:
        return float(self.hu.spacing[0])

    @cached_property
    def _edge_tree(self) -> KDTree:
        return KDTree(self.edge)

    def from_nodule(self, points: Array) -> Array:
        """Each point's distance from the outline, to within a tenth, which is several times faster than exactly."""
        return self._edge_tree.query(points, eps=0.1)[0]

    @cached_property
    def smooth(self) -> Array:
        """The image with enough of the noise gone to follow a thin line."""
        return ndimage.gaussian_filter(self.hu.array, 0.5 / self.voxel_mm, radius=1)

    @cached_property
    def lines(self) -> Array:
        """The thin bright structures alone: a top-hat filter, which removes the wall's blurred edge and any haze."""
        side = round(BACKGROUND_MM / self.voxel_mm) | 1
        return self.smooth - in_cube(np.maximum, in_cube(np.minimum, self.smooth, side), side)

    @cached_property
    def lung_hu(self) -> float:
        return float(np.median(self._lung_sample)) if self._lung_sample.size else -850

    @cached_property
    def noise_hu(self) -> float:
        """The noise of `smooth`, estimated from the dark half of the lung, which vessels do not reach."""
        return self.lung_hu - float(np.percentile(self._lung_sample, 16)) if self._lung_sample.size else 0

    @cached_property
    def _lung_sample(self) -> Array:
        sample = self.smooth[::2, ::2, ::2]
        return sample[
            (sample < -550) & self.in_scan[::2, ::2, ::2] & (self.from_wall.array > 2) & ~self.nodule[::2, ::2, ::2]
        ]

    @cached_property
    def wall_distance(self) -> Array:
        """`from_wall` on the fine grid."""
        return self.from_wall.array.repeat(2, 0).repeat(2, 1).repeat(2, 2)

    def _fine_grid(self, ct: Volume) -> Volume:
        corners = ct.corners()
        low = np.maximum(self.edge.min(axis=0) - REACH_MM, corners.min(axis=0))
        high = np.minimum(self.edge.max(axis=0) + REACH_MM, corners.max(axis=0))
        voxel_mm = round(max(FINEST_VOXEL_MM, (np.prod(high - low) / MOST_VOXELS) ** (1 / 3)), 2)
        shape = 2 * np.maximum(np.floor((high - low) / voxel_mm / 2 + 0.01), 1).astype(int)
        affine = axial_affine([voxel_mm] * 3, (low + high - (shape - 1) * voxel_mm) / 2)
        grid = Volume(np.empty(shape[::-1], np.float32), affine)
        return grid.with_array(resampled(self.ct, grid))

    def _find_wall(self) -> None:
        to_fine = np.diag([2.0, 2, 2, 1])
        to_fine[:3, 3] = 0.5
        cells = Volume(_halved(np.minimum(self.hu.array, 100)), self.hu.affine @ to_fine)
        cell_mm = 2 * self.voxel_mm
        # The nodule counts as lung, so that the wall runs behind it.
        tissue = (cells.array > TISSUE_HU) | (resampled(self.lungs.other_air, cells) > 0.5)
        tissue &= _halved(self.nodule.astype(np.float32)) < 0.3
        core = ndimage.distance_transform_edt(tissue) * cell_mm >= BULGE_RADIUS_MM + cell_mm / 2
        core &= resampled(self.lungs.from_wall, cells) < 0
        wall = (
            tissue & (ndimage.distance_transform_edt(~core) * cell_mm <= BULGE_RADIUS_MM + cell_mm)
            if core.any()
            else core
        )
        distance = (
            (ndimage.distance_transform_edt(~wall) - 0.5) * cell_mm if wall.any() else np.full(wall.shape, 1000.0)
        )
        self.from_wall = cells.with_array(distance.astype(np.float32))

        is_known = _halved(self.in_scan.astype(np.float32)) == 1
        surface = np.argwhere(wall & dilated(~wall & is_known) & is_known)
        slopes = (
            np.gradient(ndimage.gaussian_filter(wall.astype(np.float32), 1.3, mode="nearest"))
            if min(wall.shape) > 1
            else np.zeros((3, *wall.shape))
        )
        normals = -np.column_stack([slope[tuple(surface.T)] for slope in slopes[::-1]])
        normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-6)
        points = cells.to_physical(surface) + normals * 0.4 * cell_mm
        is_pleura = ~self.lungs.is_hilar(points) & normals.any(axis=1)
        self.wall_points, self.wall_normals = points[is_pleura], normals[is_pleura]


def _halved(array: Array) -> Array:
    array = array[::2] + array[1::2]
    array = array[:, ::2] + array[:, 1::2]
    return (array[:, :, ::2] + array[:, :, 1::2]) / 8
