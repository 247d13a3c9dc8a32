"""The part of a scan that is searched, as the networks see it. Training and inference prepare it alike."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, sparse

from lungworkup.images.volume import Array, Volume

HU_RANGE = (-1024, 300)
HU_PER_LEVEL = (HU_RANGE[1] - HU_RANGE[0]) / 255
# A nodule on the pleura lies outside the air, by up to its radius and this much.
PLEURAL_MARGIN_MM = 5


@dataclass(frozen=True, eq=False)
class Field:
    """`levels` has a byte per cubic millimetre, unless it has been shrunk.

    `from_lung` is the distance to the lungs on a coarser grid, or None for a crop, all of which is searched.
    """

    levels: Volume
    from_lung: Volume | None

    @property
    def open_ends(self) -> list[int]:
        """Those of the first and last slice that may pass through lung."""
        ends = [0, len(self.levels.array) - 1]
        if self.from_lung is None:
            return ends
        cells = self.from_lung.nearest_voxel(self.levels.to_physical([[end, 0, 0] for end in ends]))[:, 0]
        nearest = self.from_lung.array.take(cells, axis=0, mode="clip").min(axis=(1, 2))
        return [end for end, distance in zip(ends, nearest, strict=True) if distance == 0]

    def shrunk(self, factor: int) -> "Field":
        """A voxel for each whole block of that many a side."""
        levels = self.levels.array
        for _ in range(3):
            blocks = levels[: len(levels) // factor * factor].reshape(-1, factor, *levels.shape[1:])
            levels = blocks.mean(axis=1, dtype=np.float32).transpose(1, 2, 0)
        to_full = np.diag([factor, factor, factor, 1.0])
        to_full[:3, 3] = (factor - 1) / 2
        return Field(Volume(np.rint(levels).astype(np.uint8, order="C"), self.levels.affine @ to_full), self.from_lung)

    def without(self, centres: Array, diameters: Array) -> "Field":
        """Replace balls, given in voxels, by the lung around them."""
        levels = self.levels.array.copy()
        for centre, radius in zip(centres, diameters * 0.6 + 2, strict=True):
            box = tuple(slice(max(int(at - radius), 0), int(at + radius) + 2) for at in centre)
            offsets = np.indices(levels[box].shape).T + [side.start for side in box] - centre
            levels[box][radius > np.linalg.norm(offsets, axis=-1).T] = np.quantile(levels[box], 0.3)
        return Field(self.levels.with_array(levels), self.from_lung)

    def mirrored_at(self, level: int, reach: int) -> "Field":
        """The slices within reach of the first or last one, mirrored there, so that a cut nodule looks whole."""
        levels = level + np.abs(np.arange(-reach, reach + 1)) * (-1 if level else 1)
        affine = self.levels.affine.copy()
        affine[:3, 3] = self.levels.to_physical([level - reach, 0, 0])
        return Field(Volume(self.levels.array.take(levels, axis=0, mode="clip"), affine), self.from_lung)

    def reaches_lung(self, centres: Array, diameters: Array) -> Array:
        """For balls given in voxels."""
        if self.from_lung is None:
            return np.ones(len(centres), bool)
        cells = self.from_lung.to_index(self.levels.to_physical(centres))
        distances = ndimage.map_coordinates(self.from_lung.array, cells.T, order=1, mode="nearest")
        return distances <= diameters * self.levels.spacing[0] / 2 + PLEURAL_MARGIN_MM


def as_levels(ct: Volume) -> Volume:
    """Clipped before it is resampled, so that a scan gives the same as an already clipped copy of it."""
    slices, rows, columns = map(_interpolation, ct.shape, ct.spacing)
    planes = np.empty((len(ct.array), rows.shape[0], columns.shape[0]), np.float32)
    for plane, hu in zip(planes, ct.array, strict=True):
        plane[...] = (columns @ (rows @ np.clip(hu.astype(np.float32), *HU_RANGE)).T).T
    levels = slices @ planes.reshape(len(planes), -1)
    levels -= HU_RANGE[0] - HU_PER_LEVEL / 2
    levels /= HU_PER_LEVEL
    return Volume(levels.astype(np.uint8).reshape(-1, *planes.shape[1:]), ct.affine @ np.diag([*1 / ct.spacing, 1]))


def _interpolation(length: int, spacing: float) -> sparse.csr_array:
    """Linear, and widened to a millimetre for finer voxels, whose noise would otherwise alias."""
    voxels = np.arange(length) * spacing
    weights = np.maximum(1 - np.abs(np.arange(int(voxels[-1]) + 1)[:, None] - voxels) / max(spacing, 1), 0)
    return sparse.csr_array((weights / weights.sum(axis=1, keepdims=True)).astype(np.float32))
