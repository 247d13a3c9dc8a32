"""A picture of the whole spine or all ribs, in which each pixel knows its place in the scan."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lungworkup.schema.jobs import unpack
from LungWorkupLib.scene.placement import Array


@dataclass(frozen=True, eq=False)
class Picture:
    """Pixels of 1 mm, with `points` in LPS. It is `cuts` equally wide cuts through the scan, side by side."""

    grey: Array
    points: Array
    cuts: int

    @classmethod
    def unpacked(cls, packed: dict[str, Any]) -> "Picture":
        grey = np.frombuffer(unpack(packed["grey"]), np.uint8).reshape(packed["shape"])
        points = np.frombuffer(unpack(packed["points"]), np.int16).reshape(*grey.shape, 3)
        return cls(grey, points.astype(np.float32), packed["cuts"])

    def pixels_at(self, point: Sequence[float], within_mm: float) -> list[tuple[int, int]]:
        """Give the row and column nearest to a point, in each cut that shows something close enough."""
        row = int(abs(self.points[:, 0, 2] - point[2]).argmin())
        cuts = np.where(self.grey[row], np.linalg.norm(self.points[row] - point, axis=1), np.inf).reshape(self.cuts, -1)
        return [(row, n * len(cut) + int(cut.argmin())) for n, cut in enumerate(cuts) if cut.min() <= within_mm]
