"""The peritumoral shell: the lung within a given distance of a nodule."""

import numpy as np
from scipy import ndimage

from lungworkup.images.masks import crop_to_bbox, depth_mm, resample_mask
from lungworkup.images.volume import Array, Volume
from lungworkup.radiomics.region import NotMeasurableError

AERATED_HU = (-1200, -300)
# Tissue that is thicker than twice this is chest wall or mediastinum; thinner, it is a vessel of the lung.
WIDEST_VESSEL_RADIUS_MM = 3.0


def shell_around(nodule: Volume, ct: Volume, thickness_mm: float) -> Volume:
    """Return the lung within a distance of a nodule, which is on the voxels of a CT in Hounsfield units."""
    near = ct.around(nodule, thickness_mm + 3 * WIDEST_VESSEL_RADIUS_MM)
    inside, spacing = resample_mask(nodule, near), near.spacing
    outside_mm = ndimage.distance_transform_edt(~inside, sampling=spacing)
    shell = _lung(near.array, ndimage.binary_fill_holes(inside), spacing) & (outside_mm <= thickness_mm)
    if not shell.any():
        raise NotMeasurableError("no lung lies around the nodule")
    return crop_to_bbox(near.with_array(shell))


def _lung(hu: Array, nodule: Array, spacing: Array) -> Array:
    """Find the lung that adjoins the nodule, with its vessels, and without air beyond the wall."""
    # Scanners pad their field of view with values far below air.
    tissue = ((hu < AERATED_HU[0]) | (hu >= AERATED_HU[1])) & ~nodule
    lung = ~nodule
    if (core := depth_mm(tissue, spacing) > WIDEST_VESSEL_RADIUS_MM + spacing.min() / 2).any():
        # Twice the radius, to take in the wall's corners and the wedge between it and the nodule.
        lung &= ~tissue | (ndimage.distance_transform_edt(~core, sampling=spacing) > 2 * WIDEST_VESSEL_RADIUS_MM)
    labels, _ = ndimage.label(lung)
    return lung & np.isin(labels, labels[ndimage.binary_dilation(nodule, iterations=2) & lung & ~tissue])
