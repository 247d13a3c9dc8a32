"""A reader's marks against the outlined lesions of a case."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from lungworkup.images.volume import Volume
from lungworkup.schema.results import Point

REACH_MM = 2.0


class Lesions:
    def __init__(self, masks: Sequence[Volume]) -> None:
        self._masks = masks
        self._trees = [KDTree(mask.to_physical(np.argwhere(mask.array))) for mask in masks]

    def count(self, marks: Sequence[Point]) -> tuple[int, int]:
        """Count the lesions found, and the false marks. A second mark on a lesion counts as neither."""
        found = [self._lesion_at(mark) for mark in marks]
        return len(set(found) - {None}), found.count(None)

    def _lesion_at(self, mark: Point) -> int | None:
        for index, mask in enumerate(self._masks):
            # On thick slices, a point inside a voxel can be further than the reach from every voxel's centre.
            if mask.contains(mark) and mask.array[tuple(mask.nearest_voxel(mark))]:
                return index
        distances = [float(tree.query(mark)[0]) for tree in self._trees]
        return int(np.argmin(distances)) if distances and min(distances) <= REACH_MM else None
