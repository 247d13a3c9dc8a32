"""Pairs of neighbours and runs of one level, counted in one walk along a direction's lines.

A voxel is counted once: by its neighbour's level if that differs, and else by how many voxels of its run follow it.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lungworkup.images.volume import Array
from lungworkup.radiomics.cells import Counts, occupied
from lungworkup.radiomics.chunks import CHUNK
from lungworkup.radiomics.grey_levels import GreyLevels


class Walk(NamedTuple):
    """In `pairs`, a column is the neighbour's level, or the lower one if symmetrical. In `runs`, it is a length."""

    pairs: Counts
    runs: Counts


class Lines:
    """Counts in one table. It has a row per image and level, and columns for runs left of those for levels."""

    def __init__(self, grey: GreyLevels) -> None:
        self._grey, self._longest = grey, max(grey.shape)
        self._chunk = 2 * CHUNK // grey.images
        self._walks: dict[int, Walk] = {}
        widths = grey.highest + 1
        self._first_rows = widths.cumsum() - widths
        self._image = np.arange(grey.images).repeat(widths)
        self._level = np.arange(len(self._image)) - self._first_rows[self._image]
        self._histogram = np.concatenate(grey.histograms)

    def walks(self, directions: Array) -> list[Walk]:
        steps = self._grey.steps(directions)
        self._walks |= {step: self._walk(step) for step in steps if step not in self._walks}
        return [self._walks[step] for step in steps]

    @cached_property
    def _table(self) -> Array:
        return np.zeros((len(self._image), self._longest + self._grey.highest.max() + 1), np.int32)

    @cached_property
    def _voxels(self) -> Array:
        """A row per voxel of the box, so that one look-up gives its level in every image."""
        return np.ascontiguousarray(self._grey.boxes.T)

    @cached_property
    def _origins(self) -> Array:
        """Each image's cell for two voxels outside the mask, repeated for as many voxels as a chunk can have."""
        origins = self._first_rows * self._table.shape[1] + self._longest
        return np.tile(origins.astype(np.int32), self._chunk + self._longest + 2)

    def _walk(self, step: int) -> Walk:
        table, outside = self._table, self._longest
        span = max(self._count(self._voxels.take(part, axis=0).ravel()) for part in self._positions(step))
        span = min(span, outside)
        # Each run has one voxel that is followed by 0 others, one by 1, and so on up to its length less 1.
        at_least = np.zeros((span + 1, len(table)), np.int32)
        at_least[1:span] = table[:, outside - 1 : outside - span : -1].T
        alike = at_least.sum(axis=0)
        at_least[0] = self._histogram - alike
        table[:, outside - span : outside + 1] = table[self._first_rows] = 0
        table[np.arange(len(table)), outside + self._level] = alike
        pairs, runs = self._cells(table, -outside), self._cells((at_least[:-1] - at_least[1:]).T.copy(), 1)
        table.fill(0)
        return Walk(pairs, runs)

    def _cells(self, table: Array, first_column: int) -> Counts:
        row, column, count = occupied(table)
        return Counts(self._image.take(row), self._level.take(row), column + first_column, count)

    def _positions(self, step: int) -> Iterator[Array]:
        """Yield chunks of the walk: stretches of line through the mask, each ending in one voxel outside it."""
        inside = self._grey.inside.ravel()
        is_edge = inside.copy()
        is_edge[step:] ^= inside[:-step]
        edges = is_edge.nonzero()[0]
        along = edges // step
        # In the order of their lines, a stretch's first voxel and the one after its last alternate.
        line, along = np.divmod(np.sort((edges - along * step) << 32 | along), 1 << 32)
        lengths = along[1::2] - along[::2] + 1
        ends = lengths.cumsum()
        offsets = line[::2] + (along[1::2] + 1 - ends) * step
        cuts = ends.searchsorted(range(self._chunk, ends[-1], self._chunk), "right")
        for first, last in pairwise([0, *cuts.tolist(), len(ends)]):
            if first < last:
                start, stop = ends[first] - lengths[first], ends[last - 1]
                yield offsets[first:last].repeat(lengths[first:last]) + np.arange(start * step, stop * step, step)

    def _count(self, levels: Array) -> int:
        """Add a chunk of the walk to the table. Returns a length that none of its runs exceeds."""
        images = self._grey.images
        first, second = levels[:-images], levels[images:]
        if self._grey.settings.symmetrical_glcm:
            first, second = np.maximum(first, second), np.minimum(first, second)
        is_same = first == second
        following, span = is_same.view(np.uint8).astype(np.min_scalar_type(self._longest)), 1
        # `following` is right up to `span`, which doubles at each turn.
        while np.count_nonzero(goes_on := following == span):
            shift = span * images
            following[:-shift] += goes_on[:-shift].view(np.uint8) * following[shift:]
            span *= 2
        column = (second * (~is_same).view(np.uint8)).astype(np.min_scalar_type(-max(self._table.shape[1], 256)))
        column -= following
        cells = first.astype(np.int32)
        cells *= self._table.shape[1]
        cells += self._origins[: len(cells)]
        cells += column
        np.add.at(self._table.ravel(), cells, np.int32(1))
        return span
