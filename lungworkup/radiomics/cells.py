"""Texture matrices as lists of their occupied cells, so that one formula serves many matrices at once."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lungworkup.images.volume import Array


class Counts(NamedTuple):
    """The occupied cells of a matrix for each image, in the order of the images."""

    image: Array
    level: Array
    column: Array
    count: Array  # type: ignore[assignment]


class Matrices:
    """A matrix for each direction and image. With `weights`, the directions are summed into one."""

    def __init__(self, directions: Sequence[Counts], images: int, weights: Array | None = None) -> None:
        if weights is not None:
            directions = [_weighted_sum(directions, weights)]
        self.images, self.count = images, images * len(directions)
        self.matrix = np.concatenate([own.image + number * images for number, own in enumerate(directions)])
        self.level, self.column, self._counts = (np.concatenate([own[at] for own in directions]) for at in (1, 2, 3))
        self.starts = self.matrix.searchsorted(np.arange(self.count))
        self.totals = np.add.reduceat(self._counts, self.starts, dtype=float)

    @cached_property
    def share(self) -> Array:
        return self._counts / self.totals.take(self.matrix)

    def expected(self, values: Array) -> Array:
        """Average a value of each cell over each matrix."""
        return np.add.reduceat(self.share * values, self.starts)

    def distribution(self, of: Array, width: int) -> Array:
        """Sum each matrix's shares by a whole number of each cell, which is below `width`."""
        sums = np.zeros(self.count * width, self._counts.dtype)
        np.add.at(sums, self.matrix * width + of, self._counts)
        return sums.reshape(self.count, width) / self.totals[:, None]

    def by_image(self, features: dict[str, Array]) -> dict[str, Array]:
        """Average each matrix's features over the directions."""
        means = np.array(list(features.values())).reshape(len(features), -1, self.images).mean(axis=1)
        return dict(zip(features, means, strict=True))


def occupied(table: Array) -> tuple[Array, Array, Array]:
    """Return the row, column and count of each occupied cell of a 2D table."""
    used = (table.ravel() != 0).nonzero()[0]
    row = used // table.shape[1]
    return row, used - row * table.shape[1], table.take(used)


def _weighted_sum(directions: Sequence[Counts], weights: Array) -> Counts:
    places = np.concatenate([own[:3] for own in directions], axis=1)
    counts = np.concatenate([own.count * weight for own, weight in zip(directions, weights, strict=True)])
    shape = places.max(axis=1) + 1
    used, cell = np.unique(np.ravel_multi_index(tuple(places), shape), return_inverse=True)
    image, level, column = np.unravel_index(used, shape)
    return Counts(image, level, column, np.bincount(cell, counts))
