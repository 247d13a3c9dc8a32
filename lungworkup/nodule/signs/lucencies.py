"""Air inside a nodule: bubbles, and bronchi."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lungworkup.anatomy.morphology import in_cube
from lungworkup.images.masks import CORNER_CONNECTED
from lungworkup.nodule.signs.close_up import CloseUp

PLANES = [np.expand_dims(ndimage.generate_binary_structure(2, 1), axis) for axis in range(3)]
WIDEST_MM = 5
# Darker than what encloses it by this much, or by this share of the way to air where the nodule is faint.
LEAST_CONTRAST_HU, LEAST_SHARE = 150, 0.35
SMALLEST_MM3 = 1.0
BRONCHUS_LENGTH_MM, BRONCHUS_ELONGATION = 5, 2.3


@dataclass(frozen=True)
class Lucency:
    length_mm: float
    width_mm: float
    is_enclosed: bool

    @property
    def is_bronchus(self) -> bool:
        is_tube = self.length_mm >= max(BRONCHUS_LENGTH_MM, BRONCHUS_ELONGATION * self.width_mm)
        return is_tube and self.width_mm <= WIDEST_MM

    @property
    def is_vacuole(self) -> bool:
        """Whether it is an enclosed bubble, and too small for a cavity."""
        return self.is_enclosed and not self.is_bronchus and (self.length_mm + self.width_mm) / 2 <= WIDEST_MM


def lucencies(view: CloseUp) -> list[Lucency]:
    """Find the spots within the nodule that are darker than what encloses them."""
    # An outline may leave the air out. Unlike a gap between spicules, a tunnel is a hole in some plane.
    whole = np.any([ndimage.binary_fill_holes(view.mask[view.box], plane) for plane in PLANES], axis=0)
    depth = ndimage.distance_transform_edt(whole) * view.voxel_mm
    hu = np.minimum(view.smooth[view.box], 50)
    side = round(1.5 * WIDEST_MM / view.voxel_mm) | 1
    enclosing = np.minimum(in_cube(np.minimum, in_cube(np.maximum, hu, side), side), view.nodule_hu + 50)
    is_dark = enclosing - hu > np.maximum(LEAST_CONTRAST_HU, LEAST_SHARE * (enclosing + 1000))
    labels, count = ndimage.label(is_dark & (depth > 1.5), CORNER_CONNECTED)
    open_to_lung = ndimage.binary_propagation(is_dark & (depth <= view.voxel_mm), mask=is_dark & whole)
    found = []
    for label in range(1, count + 1):
        voxels = labels == label
        if voxels.sum() * view.voxel_mm**3 >= SMALLEST_MM3 and depth[voxels].max() > 2.2:
            offsets = np.argwhere(voxels) - np.argwhere(voxels).mean(axis=0)
            variances = np.linalg.eigvalsh(offsets.T @ offsets / len(offsets)) + 1 / 12
            _, width, length = 4 * np.sqrt(variances) * view.voxel_mm
            found.append(Lucency(float(length), float(width), not open_to_lung[voxels].any()))
    return found
