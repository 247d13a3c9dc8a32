"""What is solid within an outline, and what is ground glass, vessel, wall or lung."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from lungworkup.images.masks import CORNER_CONNECTED, depth_mm, largest_part
from lungworkup.images.volume import Array
from lungworkup.nodule.common_blur import COMMON_THICKNESS_MM, with_common_blur
from lungworkup.nodule.wall_overlap import extended_to_wall, find_wall

SURROUNDINGS_MM = 7
LUNG_HU, SOFT_TISSUE_HU = -850, 30
# Above the lung's attenuation: what counts as ground glass, and what the faintest nodule reaches.
GROUND_GLASS_CONTRAST_HU, FAINTEST_CONTRAST_HU = 90, 25
# At the common blur, a solid body this small loses about a third of its contrast.
BLUR_MM = 4.7
# The blurred edge of dense tissue: wider from head to foot, since a resampled scan hides its slice thickness.
EDGE_SIGMA_MM, EDGE_GAIN = (1.6, 0.7, 0.7), 2
MAX_GROUND_GLASS_SHARE, LEAST_GROUND_GLASS_MM3 = 0.22, 70
SMALL_NODULE_MM3, SMALL_NODULE_SOLID_SHARE = 4000, 0.15
# Unsharp masks (amount, sigma), which show a thin halo and give a small solid part its size back.
HALO_SHARPENING, SOLID_PART_SHARPENING = (2, (0, 1, 1)), (1.3, (0.8, 1, 1))
THINNEST_SOLID_RADIUS_MM = 0.85
# A vessel looks wider and denser against ground glass than against lung.
VESSEL_MARGIN_MM, VESSEL_DIMMING_HU = 0.75, 130
WIDEST_TAIL_RADIUS_MM, WIDEST_VESSEL_RADIUS_MM = 1.5, 3.0
VESSEL_SHELL_MM = (1.5, 4.0)


@dataclass(frozen=True, eq=False)
class Density:
    """What an outline holds. The arrays cover it and `SURROUNDINGS_MM` around it, with slices on the first axis."""

    raw_hu: Array
    outline: Array
    spacing: Array
    thickness_mm: float
    threshold_hu: float

    @cached_property
    def hu(self) -> Array:
        return with_common_blur(self.raw_hu, self.outline, self.spacing, self.thickness_mm)

    @cached_property
    def lung_hu(self) -> float:
        around = self.hu[~self.outline]
        aerated = around[(around < -500) & (around > -1100)]
        return float(np.median(aerated)) if aerated.size else LUNG_HU

    @cached_property
    def lesion(self) -> Array:
        """The outline without plain lung and cavities."""
        return self.outline & (self.hu > min(self.lung_hu + GROUND_GLASS_CONTRAST_HU, self.threshold_hu))

    @cached_property
    def wall(self) -> Array:
        return find_wall(self.hu, self.outline, self.spacing)

    def is_solid_throughout(self) -> bool:
        """Whether all that is below the threshold is blurred edge, cavity or plain lung, and not ground glass."""
        if not self.lesion.any():
            return False
        threshold_hu = LUNG_HU + (self.threshold_hu - LUNG_HU) * self._contrast_kept()
        if self._has_ground_glass(threshold_hu):
            return False
        if self._mm3(self.lesion & (self.hu >= threshold_hu)) > SMALL_NODULE_MM3:
            return True
        # A small nodule is all edge, so it also needs a dense middle or a sizeable solid part.
        depth = depth_mm(self.lesion, self.spacing)
        if np.median(self.hu[depth >= depth.max() / 2]) < threshold_hu:
            return self.solid_part.sum() >= SMALL_NODULE_SOLID_SHARE * self.lesion.sum()
        # An outline that is mostly lung may hold nothing but a vessel.
        return self.lesion.sum() >= self.outline.sum() / 2 or bool(self.solid_part.any())

    @cached_property
    def solid_part(self) -> Array:
        """The dense voxels that are neither wall nor vessel."""
        thresholds = np.where(self.outline, self.threshold_hu, self.threshold_hu - VESSEL_DIMMING_HU)
        dense = self._sharpened(*SOLID_PART_SHARPENING) >= thresholds
        if not (dense & self.outline).any():
            return np.zeros_like(self.outline)
        solid = _without_vessels(dense & ~self.wall, self.outline, self.spacing)
        return extended_to_wall(solid, self.wall, self.spacing) & self.outline

    def densest_part(self) -> Array:
        """The solid part of a nodule that a reader calls part-solid, where none reaches the threshold."""
        inside = self.hu[self.outline]
        return largest_part(self.outline & (self.hu >= (np.median(inside) + inside.max()) / 2))

    def is_plain_lung(self) -> bool:
        """Whether most of the outline is no denser than the lung around it."""
        return bool(np.median(self.hu[self.outline]) < min(self.lung_hu + FAINTEST_CONTRAST_HU, -700))

    def _has_ground_glass(self, threshold_hu: float) -> bool:
        """Whether enough of the lesion is brighter than the blurred edge of dense tissue can explain."""
        hu = self._sharpened(*HALO_SHARPENING)
        # A ramp, so that the edge does not jump by a whole slice.
        dense = np.clip((hu - threshold_hu) / 200 + 0.5, 0, 1)
        further_mm2 = max(self.thickness_mm**2 - COMMON_THICKNESS_MM**2, 0) / 4
        sigma_mm = np.sqrt(np.square(EDGE_SIGMA_MM) + np.array([further_mm2, 0, 0]))
        edge = EDGE_GAIN * ndimage.gaussian_filter(dense, sigma_mm / self.spacing, truncate=3)
        explained_hu = self.lung_hu + GROUND_GLASS_CONTRAST_HU + edge * (SOFT_TISSUE_HU - self.lung_hu)
        ground_glass = self._mm3(self.lesion & (hu < threshold_hu) & (hu > explained_hu))
        enough = MAX_GROUND_GLASS_SHARE * self._mm3(self.lesion)
        if ground_glass < max(LEAST_GROUND_GLASS_MM3, enough / 2):
            return False
        if ground_glass > enough:
            return True
        # Half of the lesion may be wall.
        return ground_glass > MAX_GROUND_GLASS_SHARE * self._mm3(self.lesion & ~self.wall) and not self.solid_part.any()

    def _contrast_kept(self) -> float:
        """How much of its contrast with the lung a solid body of the lesion's size keeps after blurring."""
        largest_section_mm2 = self.lesion.sum(axis=(1, 2)).max() * self.spacing[1:].prod()
        diameter = 2 * np.sqrt(largest_section_mm2 / np.pi)
        # A small body may straddle two thick slices.
        across_mm = COMMON_THICKNESS_MM + 2.4 * max(self.thickness_mm - COMMON_THICKNESS_MM, 0)
        return float(diameter / np.linalg.norm([diameter, across_mm, BLUR_MM]))

    def _sharpened(self, amount: float, sigma_mm: tuple[float, float, float]) -> Array:
        return self.hu + amount * (self.hu - ndimage.gaussian_filter(self.hu, sigma_mm / self.spacing, truncate=3))

    def _mm3(self, mask: Array) -> float:
        return float(np.count_nonzero(mask) * self.spacing.prod())


def _without_vessels(dense: Array, nodule: Array, spacing: Array) -> Array:
    """Keep what is thicker than the vessels that lead to it from outside the nodule."""
    solid = np.zeros_like(nodule)
    radius = ndimage.distance_transform_edt(dense, sampling=spacing) - spacing.min() / 2
    outside = ndimage.distance_transform_edt(~nodule, sampling=spacing)
    shell = (outside > VESSEL_SHELL_MM[0]) & (outside <= max(VESSEL_SHELL_MM[1], spacing.max()))
    labels, _ = ndimage.label(dense, CORNER_CONNECTED)
    for label in np.unique(labels[nodule & (radius >= THINNEST_SOLID_RADIUS_MM)]):
        part = labels == label
        calibre = radius[part & shell].max(initial=0)
        is_vessel = calibre <= WIDEST_VESSEL_RADIUS_MM
        # A thin vessel is dense only within the ground glass, where it is a tail on the solid part.
        tail = min(radius[part & nodule].max() / 2, WIDEST_TAIL_RADIUS_MM)
        least = max(THINNEST_SOLID_RADIUS_MM, tail, calibre + VESSEL_MARGIN_MM if is_vessel else 0)
        core = part & nodule & (radius >= least)
        if core.any():
            solid |= part & (ndimage.distance_transform_edt(~core, sampling=spacing) <= least + spacing.min())
    return solid & nodule
