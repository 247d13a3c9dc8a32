"""The discretised images of one region, laid out for counting neighbours."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import product

import numpy as np

from lungworkup.images.volume import Array
from lungworkup.radiomics.settings import ImageType
from lungworkup.schema.errors import InputError

MAX_LEVELS = 2048
# One of each opposite pair of a voxel's 26 neighbours.
DIRECTIONS = np.array(list(product((-1, 0, 1), repeat=3))[14:])


def discretised(values: Array, binning: ImageType) -> Array:
    """Bin values into grey levels from 1. Bins of a fixed width have their edges at its multiples."""
    values = values if values.dtype.kind == "f" else values.astype(float)
    lowest, highest, width = values.min(), values.max(), binning.bin_width
    if (count := binning.bin_count or float(highest) // width - float(lowest) // width + 1) > MAX_LEVELS:
        raise InputError(f"The bins give {count:,.6g} grey levels, and the limit is {MAX_LEVELS:,}; use wider bins.")
    if binning.bin_count:
        room = 0.5 if lowest == highest else 0
        edges = np.linspace(lowest - room, highest + room, binning.bin_count + 1)[:-1]
    else:
        edges = np.arange(lowest - lowest % width, highest + 2 * width, width)
    return edges[1:].searchsorted(values, "right").astype(np.uint16) + 1


class GreyLevels:
    """The grey levels of one region in several images. `levels` has a row per image and a column per voxel."""

    def __init__(self, levels: Sequence[Array], inside: Array) -> None:
        self.levels = np.array(levels)
        self.images, self.voxels = self.levels.shape
        self.highest = self.levels.max(axis=1).astype(int)
        self.width = int(self.highest.max()) + 1
        # With an empty layer after each axis, a step in the flattened box never wraps onto the mask.
        self.inside = np.zeros(np.add(inside.shape, 1), bool)
        self.inside[:-1, :-1, :-1] = inside
        self.positions = np.flatnonzero(self.inside)
        self.steps: list[int] = (DIRECTIONS @ self.inside.strides).tolist()

    @cached_property
    def cells(self) -> Array:
        """Each voxel's index into a flattened table of images by levels."""
        return self.levels + self.width * np.arange(self.images)[:, None]

    @cached_property
    def histogram(self) -> Array:
        return self.sum_by_level()

    def sum_by_level(self, weights: Array | None = None) -> Array:
        flat = None if weights is None else weights.ravel()
        return np.bincount(self.cells.ravel(), flat, self.images * self.width).reshape(self.images, -1)

    @cached_property
    def boxes(self) -> Array:
        """A row per image: its flattened box, with 0 outside the mask."""
        boxes = np.zeros((self.images, self.inside.size), np.uint16)
        for box, levels in zip(boxes, self.levels, strict=True):
            box[self.positions] = levels
        return boxes

    @cached_property
    def lines(self) -> tuple[Array, Array]:
        """For each direction in turn, every voxel's level in the order of a walk along that direction's lines.

        The second array says whether the walk's next voxel is this one's neighbour.
        """
        walks, joined = [], np.zeros((len(self.steps), self.voxels), bool)
        numbers = np.full(self.inside.size + max(self.steps), -1, np.int32)
        numbers[self.positions] = np.arange(self.voxels)
        for step, links in zip(self.steps, joined, strict=True):
            walk = numbers[: math.ceil(self.inside.size / step) * step].reshape(-1, step).T.ravel()
            walk = walk[walk >= 0].astype(np.intp)
            walks.append(walk)
            places = self.positions[walk]
            links[:-1] = places[1:] - places[:-1] == step
        return self.levels.take(np.concatenate(walks), axis=1), joined
