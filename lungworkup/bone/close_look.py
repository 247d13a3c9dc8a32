"""The second stage's window around a place, and its outlines back on the CT's own voxels."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage
from scipy.special import expit

from lungworkup.anatomy.skeleton import HU_RANGE
from lungworkup.bone.network.cascade import FINE_MM, SMALL_WINDOW
from lungworkup.images.masks import CORNER_CONNECTED, crop_to_bbox, largest_part
from lungworkup.images.regrid import along_axes
from lungworkup.images.volume import Array, Volume

MARGIN_MM = 7
# Trained against false alarms, the network draws too tightly on new patients. Chosen on the validation scans.
OUTLINE_BIAS = 1.2
SMALLEST_MM3 = 40
# A mass that grows out of a bone is partly outside it.
MIN_BONE_SHARE = 0.3
MIRROR = (-3, -2, -1)


def window_around(ct: Volume, place: Volume, margin_mm: float = MARGIN_MM, least_side: int = SMALL_WINDOW) -> Volume:
    """The CT around a place at 1 mm, in a shape that the network can halve three times."""
    shape = np.maximum(8 * np.ceil((place.size_mm + 2 * margin_mm) / FINE_MM / 8), least_side).astype(int)
    affine = ct.affine.copy()
    affine[:3, :3] *= FINE_MM / ct.spacing
    affine[:3, 3] = place.corners().mean(axis=0) - affine[:3, :3] @ (shape - 1) / 2
    grid = Volume(np.empty(shape, bool), affine)
    return grid.with_array(along_axes(ct, grid, HU_RANGE))


def mean_within(mask: Volume, values: Volume) -> float:
    return float(along_axes(values, mask)[mask.array].mean())


def masks_on_ct(ct: Volume, logits: Volume, seed: Array) -> Iterator[Volume]:
    """Each part of the outline that touches the seed."""
    probability = logits.with_array(expit(logits.array + OUTLINE_BIAS))
    labels, _ = ndimage.label(probability.array > 0.5, CORNER_CONNECTED)
    boxes = ndimage.find_objects(labels)
    for label in np.unique(labels[seed & (labels > 0)]):
        part = probability.crop(boxes[label - 1])
        if (grid := ct.around(part)).array.size:
            box = probability.box_around(part, ct.spacing.max() + FINE_MM)
            alone = probability.crop(box).with_array(probability.array[box] * np.isin(labels[box], (0, label)))
            mask = crop_to_bbox(grid.with_array(largest_part(along_axes(alone, grid) > 0.5)))
            if mask.array.sum() * ct.voxel_mm3 >= SMALLEST_MM3:
                yield mask
