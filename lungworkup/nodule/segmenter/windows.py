"""The cubes that the network sees. Training and inference cut them with the same code."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from lungworkup.images.resample import interpolated, resampled
from lungworkup.images.volume import Array, Volume

SMALL, LARGE = 32, 48
# The most voxels that a nodule may span in a window of each size; the rest is context.
NODULE_VOXELS = {SMALL: 20, LARGE: 34}
# The voxel sizes at which a click is first looked at. The last also serves to search a chest for masses.
NEAR_LOOK_MM, FAR_LOOK_MM, MASS_LOOK_MM = 1.0, 2.0, 4.5


@dataclass(frozen=True, eq=False)
class Window:
    """A cube of `size`³ isotropic voxels, whose middle voxel lies on index `centre` of a scan."""

    centre: Array
    voxel_mm: float
    size: int
    scan_spacing: Array
    rotation: Array = field(default_factory=lambda: np.eye(3))

    @cached_property
    def to_scan(self) -> Array:
        """The 4×4 matrix from the window's indices to the scan's."""
        matrix = np.eye(4)
        matrix[:3, :3] = self.rotation * self.voxel_mm / self.scan_spacing[:, None]
        matrix[:3, 3] = self.centre - matrix[:3, :3] @ np.full(3, self.size // 2)
        return matrix

    def scan_index(self, window_index: Array) -> Array:
        return window_index @ self.to_scan[:3, :3].T + self.to_scan[:3, 3]

    def window_index(self, scan_index: Array) -> Array:
        return (scan_index - self.to_scan[:3, 3]) @ np.linalg.inv(self.to_scan[:3, :3]).T

    def cut(self, array: Array) -> Array:
        return interpolated(array, self.to_scan, (self.size,) * 3)

    def cut_mask(self, mask: Volume, ct: Volume) -> Array:
        """Resample a cropped mask of the scan."""
        return (
            resampled(mask.with_array(mask.array.view(np.uint8)), self.placed(np.empty((self.size,) * 3), ct), 0) >= 0.5
        )

    def placed(self, array: Array, ct: Volume) -> Volume:
        """Give an array of the window's shape its place in the patient."""
        return Volume(array, ct.affine @ self.to_scan)


def fitted_voxel_mm(extent_mm: float, size: int, scan_spacing: Array) -> float:
    """The scan's own pixel, which needs no interpolation, unless the nodule is too large for it."""
    return max(float(np.clip(scan_spacing.min(), 0.45, 1.0)), extent_mm / NODULE_VOXELS[size])


def fitted_window(centre: Array, extent_mm: float, scan_spacing: Array, size: int | None = None) -> Window:
    """By default the small window, if the nodule fits it at the scan's own pixel size."""
    fits = extent_mm <= NODULE_VOXELS[SMALL] * fitted_voxel_mm(0, SMALL, scan_spacing)
    size = size or (SMALL if fits else LARGE)
    return Window(centre, fitted_voxel_mm(extent_mm, size, scan_spacing), size, scan_spacing)


def distance_from(point: Array, size: int) -> Array:
    z, y, x = ((np.arange(size, dtype=np.float32) - np.float32(at)) ** 2 for at in point)
    return np.sqrt(z[:, None, None] + y[:, None] + x)
