"""Puts a scan from a tilted gantry on axes at right angles, which the features assume."""

import numpy as np
from scipy import ndimage

from lungworkup.images.volume import Volume

LARGEST_COSINE = 1e-3


def is_sheared(volume: Volume) -> bool:
    axes = volume.affine[:3, :3] / volume.spacing
    return not np.allclose(axes.T @ axes, np.eye(3), atol=LARGEST_COSINE)


def unsheared(volume: Volume) -> Volume:
    """Shift each slice by whole voxels, so that no value changes and each lies within half a voxel of its place."""
    directions, lengths = np.linalg.qr(volume.affine[:3, 2::-1])
    affine = volume.affine.copy()
    affine[:3, 2::-1] = directions * np.diag(lengths)
    corners = Volume(volume.array, affine).to_index(volume.corners())
    first, last = np.floor(corners.min(axis=0) + 0.501), np.ceil(corners.max(axis=0) - 0.501)
    affine[:3, 3] += affine[:3, :3] @ first
    # As in resample_mask, so that a mask's voxels move with the image's.
    source = volume.canonical()
    to_source = np.linalg.inv(source.affine) @ affine
    to_source[:3, 3] += 0.001
    shape = tuple((last - first + 1).astype(int))
    return Volume(
        ndimage.affine_transform(source.array, to_source, output_shape=shape, order=0, mode="nearest"), affine
    )
