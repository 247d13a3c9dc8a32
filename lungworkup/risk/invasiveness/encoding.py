"""Variables as a learner takes them: gaps filled, numbers as z-scores, and a 0 or 1 for each category."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lungworkup.images.volume import Array

NUMBER = -1
# Far beyond any training value, and well within float32.
Z_LIMIT = 1e6


@dataclass(frozen=True)
class Encoding:
    """`typical` has each variable's median or commonest level. The others have an entry per encoded column."""

    typical: Array
    source: Array
    level: Array
    centre: Array
    scale: Array

    @classmethod
    def learned_from(cls, values: Array, is_categorical: Sequence[bool]) -> "Encoding":
        typical, columns = [], list[tuple[int, int, float, float]]()
        for source, (column, categorical) in enumerate(zip(values.T, is_categorical, strict=True)):
            known = column[~np.isnan(column)] if not np.isnan(column).all() else np.zeros(1)
            if categorical:
                levels, counts = np.unique(known, return_counts=True)
                typical.append(levels[counts.argmax()])
                columns += [(source, int(level), 0, 1) for level in (levels[1:] if len(levels) == 2 else levels)]
            else:
                typical.append(np.median(known))
                columns.append((source, NUMBER, known.mean(), known.std() if np.ptp(known) else 1))
        return cls(np.array(typical), *map(np.array, zip(*columns, strict=True)))

    def filled(self, values: Array) -> Array:
        return np.where(np.isnan(values), self.typical, values)

    def __call__(self, values: Array) -> Array:
        """Encode rows in float32, which is what the trees are grown on."""
        spread = self.filled(values)[:, self.source]
        encoded = np.where(self.level == NUMBER, (spread - self.centre) / self.scale, spread == self.level)
        return np.ascontiguousarray(encoded.clip(-Z_LIMIT, Z_LIMIT), np.float32)
