"""Which lung a point is in. The scanner's x = 0 need not be the patient's midline."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from lungworkup.images.masks import largest_part
from lungworkup.images.volume import Array, Volume

NARROWEST_CHEST_MM = 200
COARSE_MM = 2.5
SLAB_MM = 40
VERTEBRA_MM = 30
TISSUE_HU, BONE_HU = -500, 200


def side_of(ct: Volume, point: ArrayLike) -> str | None:
    """'left' or 'right', or None where the image does not show the midline beyond doubt."""
    if ct.size_mm[2] < NARROWEST_CHEST_MM:
        return None
    stride = np.maximum(np.rint(COARSE_MM / ct.spacing), 1).astype(int)
    level, row, column = ct.nearest_voxel(point)
    reach = int(SLAB_MM / 2 / ct.spacing[0])
    slab = ct.array[max(level - reach, 0) : level + reach + 1 : stride[0], :: stride[1], :: stride[2]]
    tissue = ct.array[level, :: stride[1], :: stride[2]] > TISSUE_HU
    body = ndimage.binary_fill_holes(largest_part(tissue[None])[0])
    if not body.any():
        return None
    # Each can mislead: the outline in an off-centre field of view, and bone in scoliosis.
    midlines = [ndimage.center_of_mass(body)[1]]
    if (bone := (slab > BONE_HU).sum(axis=(0, 1))).any() and (body[:, 0].any() or body[:, -1].any()):
        vertebra = max(round(VERTEBRA_MM / (stride[2] * ct.spacing[2])), 1)
        midlines.append(ndimage.uniform_filter1d(bone.astype(float), vertebra).argmax())
    lung_column = _lung_column(body & ~tissue, np.array([row, column]) / stride[1:], midlines[0])
    sides = {"left" if lung_column > midline else "right" for midline in midlines}
    return sides.pop() if len(sides) == 1 else None


def _lung_column(air: Array, point: Array, midline: float) -> float:
    """The middle of the lung nearest the point, since part of a lung may cross the midline."""
    labels, _ = ndimage.label(ndimage.binary_erosion(air))
    sizes = np.bincount(labels[labels > 0], minlength=1)
    pixels = np.argwhere((labels > 0) & (sizes >= sizes.max() / 5)[labels])
    if len(pixels):
        distances = np.linalg.norm(pixels - point, axis=1)
        columns = np.nonzero(labels == labels[tuple(pixels[distances.argmin()])])[1]
        is_one_lung = abs(np.mean(columns > midline) - 0.5) > 0.3
        if is_one_lung and abs(point[1] - midline) * COARSE_MM < VERTEBRA_MM and distances.min() * COARSE_MM < 10:
            return float(columns.mean())
    return float(point[1])
