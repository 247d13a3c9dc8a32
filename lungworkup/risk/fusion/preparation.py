"""A nodule as a model sees it: on the image that its training scans would have given, and as the network's patch."""

from dataclasses import replace

import numpy as np

from lungworkup.images.grids import centred_grid, interpolate_mask
from lungworkup.images.masks import Segment, crop_to_bbox
from lungworkup.images.resample import resampled
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array, Volume
from lungworkup.risk.fusion.attention.presets import Architecture

AS_SCANNED = "none"
PREPARATIONS = AS_SCANNED, "crops"
CROP_HU_RANGE, CROP_LEVELS = (-1024, 300), 255
# Enough for the patch, the signs and the widest filter.
SURROUNDINGS_MM = 22


def prepared(scan: Scan, segment: Segment, preparation: str) -> tuple[Scan, Segment]:
    """Make a scan like the training crops, if asked: clipped, interpolated to cubic voxels, and quantised."""
    if preparation == AS_SCANNED:
        return scan, segment
    near = scan.hu.around(segment.mask, SURROUNDINGS_MM)
    near = near.with_array(np.clip(near.array, *CROP_HU_RANGE))
    stretch = near.spacing / near.spacing.min()
    if stretch.max() > 1.02:
        shape = np.floor((np.array(near.shape) - 1) * stretch + 1.001).astype(int)
        grid = Volume(np.empty(shape), near.affine / [*stretch, 1])
        near = grid.with_array(resampled(near, grid))
        mask, solid = (_resampled_mask(mask, near) for mask in (segment.mask, segment.solid))
        is_edited = segment.solid_found_as is None
        segment = replace(segment, mask=mask or segment.mask, solid=solid if is_edited else None)
    low, high = CROP_HU_RANGE
    step = (high - low) / CROP_LEVELS
    hu = np.rint(np.rint((near.array - low) / step) * step + low).astype(np.int16)
    return Scan(near.with_array(hu), scan.header, is_derived=True), segment


def patch_grid(mask: Volume, architecture: Architecture) -> Volume:
    return centred_grid(mask.corners().mean(axis=0), architecture.shape, architecture.spacing_mm)


def patch_of(ct: Volume, mask: Volume, architecture: Architecture) -> Array:
    """Cut the network's patch, which is the image in HU and then the mask."""
    grid = patch_grid(mask, architecture)
    hu = resampled(ct.around(grid, ct.spacing.max()), grid)
    return np.stack([np.rint(hu), interpolate_mask(mask, grid)]).astype(np.int16)


def _resampled_mask(mask: Volume | None, ct: Volume) -> Volume | None:
    if mask is None or not mask.array.size:
        return mask
    grid = ct.around(mask, mask.spacing.max())
    return crop_to_bbox(grid.with_array(interpolate_mask(mask, grid)))
