"""What the network is told about a window, and the channels that tell it."""

from dataclasses import dataclass

import numpy as np

from lungworkup.images.volume import Array
from lungworkup.nodule.segmenter.windows import distance_from

INPUT_CHANNELS = 8
HU_RANGE, SOFT_TISSUE_HU = (-1024, 300), (-150, 250)


@dataclass(frozen=True, eq=False)
class Correction:
    """A click that adds to `outline`, or takes from it."""

    outline: Array
    point: Array
    include: bool


@dataclass(frozen=True, eq=False)
class Prompt:
    """Points are in the window's indices. Without a click, the network marks every mass."""

    click: Array | None = None
    line: Array | None = None
    correction: Correction | None = None


def network_input(hu: Array, voxel_mm: float, prompt: Prompt) -> Array:
    """Stack the window and its prompt. Models of format version 1 know only the first two channels."""
    size = len(hu)
    channels = np.zeros((INPUT_CHANNELS, *hu.shape), np.float32)
    channels[0] = (np.clip(hu, *HU_RANGE) + 600) / 400
    channels[1] = -1 if prompt.click is None else _nearness(distance_from(prompt.click, size), 3)
    channels[2] = (np.clip(hu, *SOFT_TISSUE_HU) - 20) / 80
    channels[3] = np.log2(voxel_mm)
    if prompt.line is not None:
        start, end = prompt.line
        from_start, from_end = distance_from(start, size), distance_from(end, size)
        length = max(float(np.linalg.norm(end - start)), 1)
        # The detour by way of a voxel is zero on the line, and grows in ellipsoids around it.
        channels[4] = _nearness(from_start + from_end - length, 1) + _nearness(np.minimum(from_start, from_end), 1.5)
        channels[5] = np.maximum(3 - 6 * distance_from((start + end) / 2, size) / length, -2)
    if correction := prompt.correction:
        channels[6] = np.where(correction.outline, 2, -1)
        channels[7] = _nearness(distance_from(correction.point, size), 4) * (2 if correction.include else -2)
    return channels


def _nearness(distance: Array, falloff: float) -> Array:
    return 4 * np.exp(np.maximum(distance, 0) / -falloff)
