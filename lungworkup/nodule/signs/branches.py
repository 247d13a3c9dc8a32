"""What sticks out of a nodule into the lung: spicules, blunt processes, and vessels."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lungworkup.anatomy.morphology import in_cube
from lungworkup.images.masks import CORNER_CONNECTED
from lungworkup.nodule.signs.close_up import CloseUp, opened

LEAST_CONTRAST_HU = 250
# Nearer to the body than this, neighbouring branches are still joined by the blur of its edge.
ROOT_MM = 1.5
PROCESS_REACH_MM, PROCESS_WIDTH_MM = (3.5, 8.0), 2.5
SPICULE_WIDTH_MM = 2.0
VESSEL_REACH_MM, VESSEL_WIDTH_MM = 8.5, (1.0, 5.0)


@dataclass(frozen=True)
class Branch:
    """An outgrowth. `widths_mm` are those of a round section at its root, and over its last 2 mm."""

    reach_mm: float
    widths_mm: tuple[float, float]
    ends_free: bool
    is_outlined: bool

    @property
    def is_spicule(self) -> bool:
        return self.ends_free and self.reach_mm >= PROCESS_REACH_MM[0] and self.widths_mm[1] < SPICULE_WIDTH_MM

    @property
    def is_process(self) -> bool:
        """Whether it is thicker than a spicule, longer than a lobule, and narrowing to a free tip."""
        root, tip = self.widths_mm
        is_finger = PROCESS_WIDTH_MM <= root <= 1.3 * self.reach_mm and tip < root
        return self.ends_free and self.is_outlined and is_finger and self.reach_mm >= PROCESS_REACH_MM[0]

    @property
    def is_vessel(self) -> bool:
        thinnest, thickest = VESSEL_WIDTH_MM
        return self.reach_mm >= VESSEL_REACH_MM and thinnest <= self.widths_mm[0] <= thickest and not self.is_process


def branches(view: CloseUp) -> list[Branch]:
    """Find the dense strands that start at the nodule's body."""
    body = np.zeros_like(view.mask)
    body[view.box] = opened(view.mask[view.box], 0.6 * -view.distance.min() / view.voxel_mm)
    reach = ndimage.distance_transform_edt(~body) * view.voxel_mm
    is_dense = view.hu > view.lung_hu + LEAST_CONTRAST_HU
    tissue = (is_dense & view.lung) | view.mask
    labels, _ = ndimage.label(tissue & (reach > ROOT_MM) & (reach < VESSEL_REACH_MM + 1), CORNER_CONNECTED)
    beside_wall = in_cube(np.maximum, ~view.lung & ~view.mask, 3)
    root_end = ROOT_MM + 2 * view.voxel_mm
    found = []
    for label in np.unique(labels[(labels > 0) & (reach <= ROOT_MM + view.voxel_mm)]):
        voxels = labels == label
        along = reach[voxels]
        root_mm2 = np.count_nonzero(along <= root_end) * view.voxel_mm**2 / 2
        tip_mm2 = np.count_nonzero(along > along.max() - 2) * view.voxel_mm**3 / 2
        root, tip = (2 * float(np.sqrt(area / np.pi)) for area in (root_mm2, tip_mm2))
        ends_free = along.max() <= PROCESS_REACH_MM[1] and not beside_wall[voxels].any()
        is_outlined = view.distance[voxels][along <= root_end].mean() < 0.5
        found.append(Branch(float(along.max()), (root, tip), bool(ends_free), bool(is_outlined)))
    return found
