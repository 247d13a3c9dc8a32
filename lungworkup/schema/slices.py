"""Slices that lie unevenly, as an evenly spaced stack. The core and Slicer follow the same plan."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

from lungworkup.schema.errors import InputError

SAME_POSITION_MM = 0.01
TOLERANCE = 0.1  # of a step; headers round their positions
MAX_HOLE_MM, MAX_GAP_MM = 5.05, 10.1
MAX_GROWTH = 20

Corner = Sequence[float]


@dataclass(frozen=True)
class EvenStack:
    """Slice n starts at `first` + n × `step`. With `sources[n]` = (k, w), it is w of the way from slice k to k + 1."""

    first: list[float]
    step: list[float]
    sources: list[tuple[int, float]]

    @property
    def is_interpolated(self) -> bool:
        return any(source != (n, 0) for n, source in enumerate(self.sources))

    def fill(self, even: Any, slices: Any) -> None:
        """Interpolates `slices` into `even`. Both are numpy arrays, with the slices along the first axis."""
        for n, (below, weight) in enumerate(self.sources):
            blend = slices[below] * (1 - weight) + slices[below + 1] * weight if weight else slices[below]
            even[n] = blend.round() if weight and even.dtype.kind != "f" else blend


def even_stack(corners: Sequence[Corner], name: object) -> EvenStack:
    """Plans the stack from each slice's first pixel, in order. The longest run of the finest slices is kept."""
    length = math.dist(corners[0], corners[-1])
    gaps = [math.dist(*pair) for pair in pairwise(corners)]
    if min(length, *gaps) < SAME_POSITION_MM:
        raise InputError(f"{name} has different slices at one position, as when two phases share a series.")
    direction = [(last - first) / length for first, last in zip(corners[0], corners[-1], strict=True)]

    def at(distance: float) -> list[float]:
        return [start + distance * part for start, part in zip(corners[0], direction, strict=True)]

    along = [math.dist(corners[0], corner) for corner in corners]
    start, step = _grid(along, gaps)
    if max(math.dist(corner, at(distance)) for corner, distance in zip(corners, along, strict=True)) > step * TOLERANCE:
        raise InputError(f"The slices of {name} are shifted sideways against each other.")
    if length / step > MAX_GROWTH * len(corners):
        raise _too_far_apart(name, gaps)
    count = int((length - start) / step + TOLERANCE) + 1
    stack = EvenStack(
        at(start),
        [step * part for part in direction],
        [_source(along, start + n * step, step * TOLERANCE) for n in range(count)],
    )
    if stack.is_interpolated and _has_a_hole(gaps):
        raise _too_far_apart(name, gaps)
    return stack


def _grid(along: list[float], gaps: list[float]) -> tuple[float, float]:
    """The first position and the step."""
    fine = sorted(gaps)[len(gaps) // 10]
    step = along[-1] / sum(max(1, round(gap / fine)) for gap in gaps)
    if min(gaps) > step / 2 and all(abs(math.remainder(distance, step)) <= step * TOLERANCE for distance in along):
        return 0, step
    runs = groupby(range(len(gaps)), key=lambda n: abs(gaps[n] - fine) <= fine * TOLERANCE)
    run = max((list(members) for is_fine, members in runs if is_fine), key=len)
    step = (along[run[-1] + 1] - along[run[0]]) / len(run)
    return along[run[0]] - step * int(along[run[0]] / step + TOLERANCE), step


def _source(along: list[float], distance: float, tolerance: float) -> tuple[int, float]:
    below = max(0, bisect_right(along, distance + tolerance) - 1)
    if distance - along[below] <= tolerance or below == len(along) - 1:
        return below, 0
    return below, (distance - along[below]) / (along[below + 1] - along[below])


def _has_a_hole(gaps: list[float]) -> bool:
    """Whether a nodule could hide in a gap. A run of like gaps is no hole, but a part scanned in thick slices."""
    rim = [0, *gaps, 0]
    return any(
        gap > MAX_GAP_MM or (gap > MAX_HOLE_MM and gap > max(before, after) * (1 + TOLERANCE))
        for before, gap, after in zip(rim, gaps, rim[2:], strict=False)
    )


def _too_far_apart(name: object, gaps: list[float]) -> InputError:
    return InputError(
        f"Slices of {name} are missing: they lie from {min(gaps):.3g} to {max(gaps):.3g} mm apart, "
        f"and a hole of more than {MAX_HOLE_MM:.0f} mm is not filled in."
    )
