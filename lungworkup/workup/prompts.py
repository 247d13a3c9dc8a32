"""What a user gives to say where a nodule is: a click, a line or a mask, each with its corrections. Points are LPS."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lungworkup.images.masks import Segment
from lungworkup.images.read import MaskSource
from lungworkup.images.segment_choice import SegmentNames
from lungworkup.schema.errors import InputError

Point = Sequence[float]


@dataclass(frozen=True)
class Correction:
    """A point that the outline must include, or else exclude."""

    point: Point
    include: bool


@dataclass(frozen=True)
class Click:
    """A point anywhere in a nodule."""

    point: Point
    corrections: Sequence[Correction] = ()


@dataclass(frozen=True)
class Line:
    """A line from one edge of a tumour to the opposite one."""

    start: Point
    end: Point
    corrections: Sequence[Correction] = ()


@dataclass(frozen=True)
class Mask:
    """Existing outlines. `segment` chooses among them, and each correction goes to the nearest one chosen."""

    source: MaskSource | Segment
    segment: SegmentNames = None
    corrections: Sequence[Correction] = ()


Prompt = Click | Line | Mask
Masks = MaskSource | Segment | Iterable[MaskSource | Segment]


def prompts_from(
    at: Iterable[ArrayLike | Prompt], across: Iterable[ArrayLike], mask: Masks, segment: SegmentNames
) -> list[Prompt]:
    """Turn the Python keywords into prompts. `at` may also hold prompts, as the command line's does."""
    masks = [mask] if isinstance(mask, MaskSource | Segment) else list(mask)
    if segment and not masks:
        raise InputError("`segment` chooses among the segments of a mask, so give `mask` too.")
    return [
        *(one if isinstance(one, Prompt) else Click(checked_point(one)) for one in at),
        *(_checked_line(ends) for ends in across),
        *(Mask(source, segment) for source in masks),
    ]


def corrections_from(include: Iterable[ArrayLike], exclude: Iterable[ArrayLike]) -> list[Correction]:
    return [
        *(Correction(checked_point(point), include=True) for point in include),
        *(Correction(checked_point(point), include=False) for point in exclude),
    ]


def files_of(prompts: Iterable[Prompt]) -> list[Path]:
    return [Path(one.source) for one in prompts if isinstance(one, Mask) and isinstance(one.source, str | Path)]


def checked_point(point: ArrayLike) -> list[float]:
    if (numbers := _finite_numbers(point, (3,))) is None:
        raise InputError(f"Each point must be three finite numbers, as in [(80, 28, 8)], and {point!r} is not.")
    return numbers


def checked_fissure(given: Iterable[ArrayLike]) -> list[list[float]]:
    points = [checked_point(point) for point in given]
    if points and np.linalg.matrix_rank(np.subtract(points, points[0]), tol=1) < 2:
        raise InputError("A fissure needs at least three points that are not in one line.")
    return points


def _checked_line(ends: ArrayLike) -> Line:
    if (points := _finite_numbers(ends, (2, 3))) is None:
        raise InputError(f"Each line must be two points, as in [((70, 28, 8), (90, 28, 8))], and {ends!r} is not.")
    return Line(*points)


def _finite_numbers(given: ArrayLike, shape: tuple[int, ...]) -> list[Any] | None:
    try:
        numbers = np.asarray(given, float)
    except (TypeError, ValueError):
        return None
    return numbers.tolist() if numbers.shape == shape and np.isfinite(numbers).all() else None
