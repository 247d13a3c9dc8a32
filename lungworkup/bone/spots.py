"""Faint spots of a few millimetres, which the search at 2 mm passes over and the second stage can still judge."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from scipy import ndimage

from lungworkup.bone.close_look import window_around
from lungworkup.bone.network.inference import BoneModel
from lungworkup.images.volume import Array, Volume

COMPARED_HU = (-200, 700)
# A spot is darker or brighter than what lies this many voxels away along every axis, and is no cortex.
REACH, LEAST_CONTRAST_HU, DENSEST_HU = 2, 20, 450
# So faint a spot shows only where the bone around it is even.
MOST_UNEVEN_HU = 130
# A glance takes a twelfth of the time of a close look, and rules out most spots.
GLANCE_MM, GLANCE_LOGIT = 16, -1.1
HINT_RADIUS_MM, HINT = 3, 0.6


def faint_spots(ct: Volume, cells: Volume, where: Array, model: BoneModel) -> Iterator[Volume]:
    """The spots that are worth a close look, each as one voxel of `cells`, which is the CT at 2 mm."""
    spots = [cells.crop(tuple(slice(at, at + 1) for at in voxel)) for voxel in _blobs(cells.array, where)]
    hint = hint_at_middle((GLANCE_MM,) * 3)
    windows = (window_around(ct, spot, 0, GLANCE_MM).array for spot in spots)
    for spot, logits in zip(spots, model.glances(windows, hint), strict=True):
        if logits[hint > HINT / 2].mean() > GLANCE_LOGIT:
            yield spot


def hint_at_middle(shape: tuple[int, ...]) -> Array:
    """What the search would have given the second stage, had it suspected a spot in the middle of the window."""
    from_middle = np.linalg.norm(np.moveaxis(np.indices(shape), 0, -1) - (np.array(shape) - 1) / 2, axis=-1)
    return ndimage.gaussian_filter((from_middle < HINT_RADIUS_MM) * np.float32(HINT), 1)


def _blobs(hu: Array, where: Array) -> Array:
    """The voxels in `where` that stand out more than their neighbours do."""
    smooth = ndimage.gaussian_filter(hu := hu.clip(*COMPARED_HU), 0.7)
    voxels = np.argwhere((where & (smooth < DENSEST_HU))[(slice(REACH, -REACH),) * 3]) + REACH

    def around(values: Array, voxels: Array, steps: Array) -> Array:
        return values[tuple((voxels[:, None] + steps).T)]

    axes = REACH * np.eye(3, dtype=int)
    bends = smooth[tuple(voxels.T)] - (around(smooth, voxels, axes) + around(smooth, voxels, -axes)) / 2
    contrast = np.zeros_like(hu)
    contrast[tuple(voxels.T)] = own = np.maximum(bends.min(axis=0), -bends.max(axis=0))
    voxels = voxels[own > LEAST_CONTRAST_HU]
    near, wide = (np.array(list(product(range(-reach, reach + 1), repeat=3))) for reach in (1, REACH))
    voxels = voxels[contrast[tuple(voxels.T)] == around(contrast, voxels, near).max(axis=0)]
    return voxels[around(hu, voxels, wide).std(axis=0) < MOST_UNEVEN_HU]
