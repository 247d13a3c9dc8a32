"""The discretised images of one region, laid out for counting neighbours."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lungworkup.images.volume import Array
from lungworkup.radiomics.chunks import chunks
from lungworkup.radiomics.settings import ImageType
from lungworkup.schema.errors import InputError


class Discretised(NamedTuple):
    """Each voxel's grey level, from 1, and the number of voxels at each level from 0 to the highest."""

    levels: Array
    histogram: Array


def discretised(values: Array, binning: ImageType, most_levels: int) -> Discretised:
    """Bin values into grey levels. Bins of a fixed width have their edges at its multiples."""
    kind = values.dtype.type if values.dtype.kind == "f" else float
    lowest, highest, width = kind(values.min()), kind(values.max()), binning.bin_width
    if not np.isfinite([lowest, highest]).all():
        raise InputError("The image has voxels that are not numbers (NaN or infinite) in or near the region.")
    if (count := binning.bin_count or float(highest) // width - float(lowest) // width + 1) > most_levels:
        raise InputError(f"The bins give {count:,.6g} grey levels, and the limit is {most_levels:,}; use wider bins.")
    if binning.bin_count:
        room = 0.5 if lowest == highest else 0
        edges = np.linspace(lowest - room, highest + room, binning.bin_count + 1).astype(float)
    else:
        edges = np.arange(lowest - lowest % width, highest + 2 * width, width).astype(float)
    step = (edges[-1] - edges[0]) / (len(edges) - 1)
    before = edges[0] - step / 2
    edges[0], edges[-1] = -np.inf, np.inf
    levels, histogram = np.empty(len(values), np.min_scalar_type(len(edges))), np.zeros(len(edges) + 1, np.intp)
    for part in chunks(len(values)):
        # Arithmetic finds the nearest edge, and only a comparison with it is safe from rounding.
        exact = values[part].astype(float, copy=False)
        nearest = ((exact - before) * (1 / step)).astype(np.intp)
        nearest += exact >= edges.take(nearest, mode="clip")
        levels[part] = nearest
        np.add.at(histogram, nearest, 1)
    return Discretised(levels, histogram[: histogram.nonzero()[0][-1] + 1])


class GreyLevels:
    """The grey levels of one region in several images, which share the settings of their texture."""

    def __init__(self, images: Sequence[Discretised], inside: Array, spacing: Array, settings: ImageType) -> None:
        self.levels = [image.levels for image in images]
        self.histograms = [image.histogram for image in images]
        self.images, self.voxels = len(images), len(self.levels[0])
        self.highest = np.array([len(histogram) - 1 for histogram in self.histograms])
        self.shape, self.spacing, self.settings = inside.shape, spacing, settings
        # With empty layers after each axis, a step in the flattened box never wraps onto the mask.
        farthest = max((distance for distance in settings.distances if distance < max(inside.shape)), default=1)
        self.reach = np.minimum(np.subtract(inside.shape, 1), farthest)
        self.inside = np.zeros(inside.shape + self.reach, bool)
        self.inside[tuple(map(slice, inside.shape))] = inside
        self.positions = np.flatnonzero(self.inside)

    @cached_property
    def boxes(self) -> Array:
        """A row per image: its flattened box, with 0 outside the mask."""
        boxes = np.zeros((self.images, self.inside.size), np.min_scalar_type(self.highest.max()))
        for box, levels in zip(boxes, self.levels, strict=True):
            box[self.inside.ravel()] = levels
        return boxes

    def directions(self, distances: Collection[int]) -> Array:
        """List one of each opposite pair of offsets that fit in the box, and whose longest side is a distance."""
        reach = np.minimum(self.reach, max(distances)) * [axis in self.settings.axes for axis in range(3)]
        offsets = np.indices(2 * reach + 1).reshape(3, -1).T - reach
        offsets = offsets[len(offsets) // 2 + 1 :]
        return offsets[np.isin(np.abs(offsets).max(axis=1), list(distances))]

    def steps(self, directions: Array) -> list[int]:
        """Convert offsets to steps in the flattened box."""
        return (directions @ self.inside.strides).tolist()

    def lengths_mm(self, directions: Array) -> Array:
        """Measure offsets by the norm that weights them."""
        order = {"manhattan": 1, "euclidean": 2, "infinity": np.inf}.get(self.settings.weighting_norm or "")
        return np.linalg.norm(directions * self.spacing, order, axis=1) if order else np.ones(len(directions))
