"""The solid part of a nodule, and the type that follows from it."""

import numpy as np
from scipy import ndimage
from scipy.special import ndtr

from lungworkup.images.masks import CORNER_CONNECTED, depth_mm
from lungworkup.images.volume import Array
from lungworkup.schema.measurements import GROUND_GLASS, PART_SOLID, SOLID

SURROUNDINGS_MM = 7
LUNG_HU, SOFT_TISSUE_HU = -850, 30
# What a scanner blurs whatever its slices: a body this small loses about a third of its contrast.
SCANNER_BLUR_MM = 2.0
# Wider from head to foot whatever the spacing, since a resampled scan hides its slice thickness.
EDGE_SIGMA_MM = np.array([1.5, 0.7, 0.7])
EDGE_OFFSET_SIGMAS = 0.9
GROUND_GLASS_CONTRAST_HU = 90
MAX_GROUND_GLASS_SHARE = 0.15
THINNEST_SOLID_RADIUS_MM = 0.85
# A vessel looks wider against ground glass than against lung.
VESSEL_MARGIN_MM = 0.75
WIDEST_VESSEL_RADIUS_MM = 3.0
VESSEL_SHELL_MM = (1.5, 4.0)
SOLID_SHARE = 0.9


def find_solid_part(hu: Array, nodule: Array, spacing: Array, threshold_hu: float) -> Array:
    """The arrays cover the nodule and `SURROUNDINGS_MM` around it, where its vessels show."""
    if _is_solid_throughout(hu, nodule, spacing, threshold_hu):
        return nodule
    return _without_vessels(hu >= threshold_hu, nodule, spacing)


def nodule_type(nodule: Array, solid: Array) -> str:
    if not solid.any():
        return GROUND_GLASS
    return SOLID if solid.sum() >= SOLID_SHARE * nodule.sum() else PART_SOLID


def _is_solid_throughout(hu: Array, nodule: Array, spacing: Array, threshold_hu: float) -> bool:
    """Whether all that is below the threshold is partial volume or cavity, and not ground glass."""
    lung_hu = _lung_hu(hu[~nodule])
    threshold_hu = LUNG_HU + (threshold_hu - LUNG_HU) * _contrast_kept(nodule, spacing)
    dense = _without_specks(hu >= threshold_hu, nodule)
    if not dense.any():
        return False
    if np.count_nonzero(nodule & ~dense) <= MAX_GROUND_GLASS_SHARE * np.count_nonzero(nodule):
        return True
    # Ground glass is what is brighter than the blurred edge of the dense tissue can explain.
    # On thick slices, the whole slice above or below a dense voxel may be partial volume.
    sigma_mm = np.maximum(EDGE_SIGMA_MM, 1.3 * (spacing - 0.4))
    sigmas_away = ndimage.distance_transform_edt(~dense, sampling=spacing / sigma_mm)
    blurred = ndtr(EDGE_OFFSET_SIGMAS - sigmas_away)
    ground_glass = nodule & ~dense & (hu > lung_hu + GROUND_GLASS_CONTRAST_HU + blurred * (SOFT_TISSUE_HU - lung_hu))
    if ground_glass.sum() > MAX_GROUND_GLASS_SHARE * nodule.sum():
        return False
    # A small nodule is all rim, so its middle has to be dense too. A cavity's middle is air.
    depth = depth_mm(nodule, spacing)
    middle = depth >= depth.max() / 2
    return bool(np.median(hu[middle]) >= threshold_hu or _is_hollow(hu[middle]))


def _is_hollow(middle_hu: Array) -> bool:
    return bool(np.mean(middle_hu <= LUNG_HU) > 0.05)


def _contrast_kept(nodule: Array, spacing: Array) -> float:
    """How much of its contrast with the lung a solid body of this size keeps after blurring."""
    thickest = int(spacing.argmax())
    largest_section_mm2 = nodule.sum(axis=tuple({0, 1, 2} - {thickest})).max() * spacing.prod() / spacing[thickest]
    diameter = 2 * np.sqrt(largest_section_mm2 / np.pi)
    return float(diameter / np.sqrt(diameter**2 + spacing[thickest] ** 2 + SCANNER_BLUR_MM**2))


def _lung_hu(surroundings_hu: Array) -> float:
    aerated = surroundings_hu[(surroundings_hu < -500) & (surroundings_hu > -1100)]
    return float(np.median(aerated)) if aerated.size else LUNG_HU


def _without_specks(mask: Array, nodule: Array) -> Array:
    """The parts of the mask that have a sizeable share of it inside the nodule."""
    labels, count = ndimage.label(mask)
    sizes = np.bincount(labels[mask & nodule], minlength=count + 1)
    return (sizes > sizes.max() / 10)[labels]


def _without_vessels(dense: Array, nodule: Array, spacing: Array) -> Array:
    """Keeps what is thicker than the vessels that lead to it from outside the nodule."""
    solid = np.zeros_like(nodule)
    if not (dense & nodule).any():
        return solid
    # Noise leaves pinholes, which would make a thick part look thin.
    filled = dense | (ndimage.uniform_filter(dense.astype(np.float32), 3) > 0.8)
    radius = ndimage.distance_transform_edt(filled, sampling=spacing) - spacing.min() / 2
    outside = ndimage.distance_transform_edt(~nodule, sampling=spacing)
    shell = (outside > VESSEL_SHELL_MM[0]) & (outside <= max(VESSEL_SHELL_MM[1], spacing.max()))
    labels, _ = ndimage.label(filled, CORNER_CONNECTED)
    for label in np.unique(labels[nodule & (radius >= THINNEST_SOLID_RADIUS_MM)]):
        part = labels == label
        calibre = radius[part & shell].max(initial=0)
        is_wall = calibre > WIDEST_VESSEL_RADIUS_MM
        least = max(THINNEST_SOLID_RADIUS_MM, 0 if is_wall else calibre + VESSEL_MARGIN_MM)
        core = part & nodule & (radius >= least)
        if core.any():
            solid |= part & (ndimage.distance_transform_edt(~core, sampling=spacing) <= least + spacing.min())
    return solid & nodule
