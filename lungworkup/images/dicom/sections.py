"""Flat sections through a structure, such as a SEG's frames or filled contours, stacked into a mask."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lungworkup.images.integrity import check_size
from lungworkup.images.masks import crop_to_bbox
from lungworkup.images.volume import Array, Volume

SAME_LEVEL_MM = 0.1


@dataclass(frozen=True)
class Section:
    """`level` is a fractional index across a grid's slices, and `corner` the row and column of the first pixel."""

    level: float
    corner: Array
    pixels: Array


def distinct_levels(levels_mm: Array) -> Array:
    ordered = np.sort(levels_mm)
    return ordered[np.diff(ordered, prepend=-np.inf) > SAME_LEVEL_MM]


def stacked(
    sections: Sequence[Section], affine: Array, thickness: float, acquired: Sequence[Sequence[float]]
) -> Volume:
    """Each slice of the grid takes the nearest section that reaches it.

    `thickness` is in slices. Sections also meet halfway if none of the CT's `acquired` slices lies between them.
    """
    if not (sections := [section for section in sections if section.pixels.any()]):
        return Volume(np.zeros((0, 0, 0), bool), affine)
    own_levels = np.array([section.level for section in sections])
    levels = np.unique(own_levels.round(1))
    reach = max(thickness, 1) / 2
    gaps, meet = np.diff(levels), np.diff(levels) < 3 * reach
    if len(acquired):
        slices = np.sort(Volume(np.empty(0), affine).to_index(acquired)[:, 0])
        meet |= np.searchsorted(slices, levels[:-1] + 0.3) == np.searchsorted(slices, levels[1:] - 0.3)
    # The small shift gives a slice that lies midway to one side only.
    starts = np.ceil(levels - np.r_[reach, np.where(meet, gaps / 2, reach)] - 0.01).astype(int)
    stops = np.ceil(levels + np.r_[np.where(meet, gaps / 2, reach), reach] - 0.01).astype(int)

    low = np.array([starts[0], *np.min([section.corner for section in sections], axis=0)])
    high = np.array([stops[-1], *np.max([section.corner + section.pixels.shape for section in sections], axis=0)])
    check_size((high - low).tolist(), "The outline")
    voxels = np.zeros(high - low, bool)
    for section, number in zip(sections, np.searchsorted(levels, own_levels.round(1)), strict=True):
        (row, column), (rows, columns) = section.corner - low[1:], section.pixels.shape
        across = slice(starts[number] - low[0], stops[number] - low[0])
        voxels[across, row : row + rows, column : column + columns] |= section.pixels
    shift = np.eye(4)
    shift[:3, 3] = low
    return crop_to_bbox(Volume(voxels, affine @ shift))
