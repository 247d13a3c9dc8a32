"""Geometry as whole numbers, for digests that must survive saving and loading."""

from collections.abc import Iterable

# Spacings and origins are often round numbers. This keeps them away from the halves, where rounding errors tip them.
OFFSET_FROM_HALVES = 0.123


def rounded_geometry(matrix: Iterable[Iterable[float]], steps_per_mm: int = 64) -> list[list[int]]:
    """Round an affine, or a list of points, to whole steps."""
    return [[round(steps_per_mm * float(value) + OFFSET_FROM_HALVES) for value in row] for row in matrix]
