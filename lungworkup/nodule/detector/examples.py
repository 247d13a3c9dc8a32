"""What training keeps of each scan."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lungworkup.images.masks import edge_points
from lungworkup.images.resample import padded, resampled
from lungworkup.images.volume import Array, Volume
from lungworkup.nodule.detector.field import Field

# Around a nodule, where a finding is neither right nor wrong.
RIM_MM = 3


@dataclass(frozen=True, eq=False)
class Target:
    """A nodule in a field. `opacity` is its soft outline in bytes, with its first voxel at `corner`."""

    centre: Array
    diameter: float
    weight: float
    opacity: Array
    corner: Array


@dataclass(frozen=True, eq=False)
class Example:
    """`known` has the centre and diameter of every nodule that may be in the field, a target or not."""

    patient: str
    field: Field
    targets: list[Target]
    known: Array
    is_whole: bool

    def is_off_nodules(self, centres: Array) -> Array:
        distances = np.linalg.norm(centres[:, None] - self.known[:, :3], axis=2)
        return (distances > self.known[:, 3] / 2 + RIM_MM).all(axis=1)


def ball_around(mask: Volume) -> Array:
    """The middle of the mask's box in LPS, and its longest side."""
    points = edge_points(mask)
    return np.array([*(points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0).max()])


def target_in(field: Field, mask: Volume, weight: float) -> Target:
    ball, box = ball_around(mask), field.levels.box_around(mask, RIM_MM + 1)
    filled = padded(mask.with_array(np.stack([ndimage.binary_fill_holes(plane) for plane in mask.array])))
    inside = resampled(filled.with_array(filled.array.astype(np.float32)), field.levels.crop(box), outside=0)
    opacity = np.pad(np.minimum(2 * ndimage.gaussian_filter(inside, 0.7), 1) * 255, 1).astype(np.uint8)
    corner = np.array([side.start - 1 for side in box])
    return Target(field.levels.to_index(ball[:3]), float(ball[3]), weight, opacity, corner)
