"""Cuts turned and scaled cubes out of many volumes at once, on the device that the networks run on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike

from lungworkup.images.volume import Array
from lungworkup.nodule.detector.field import HU_PER_LEVEL, HU_RANGE

CLASSIFIER_SIZE = 32
# The most voxels that a nodule spans in a classifier's window; the rest is context.
NODULE_VOXELS = 20
ZERO_HU, UNIT_HU = -600, 400


@dataclass(frozen=True)
class Windows:
    """For each window: which volume, its middle there, and the steps along its axes as columns."""

    sources: Array
    centres: Array
    axes: Array


class Bank:
    """Volumes of bytes, end to end in one tensor."""

    def __init__(self, volumes: Sequence[Array], device: torch.device) -> None:
        self.device = device
        self.shapes = np.array([volume.shape for volume in volumes])
        self._starts = np.cumsum([0, *self.shapes.prod(axis=1)])
        self._bytes = torch.from_numpy(np.concatenate([volume.ravel() for volume in volumes])).to(device)

    def per_window(self, values: ArrayLike, dtype: torch.dtype = torch.float32) -> torch.Tensor:
        """On the device, with three more axes to broadcast over a window's voxels."""
        return torch.tensor(np.asarray(values), dtype=dtype, device=self.device)[..., None, None, None]

    def positions(self, windows: Windows, size: int, step: int = 1) -> torch.Tensor:
        """Where in its volume each voxel of a window lies, or each cell of `step` voxels: (window, 3, z, y, x)."""
        along = torch.arange(0, size, step, device=self.device) - (size - step) / 2
        z, y, x = self.per_window(windows.axes).unbind(2)
        return self.per_window(windows.centres) + z * along[:, None, None] + y * along[:, None] + x * along

    def limits(self, windows: Windows) -> Array:
        """The lowest and highest position within each window's volume: (window, 2, 3)."""
        shapes = self.shapes[windows.sources]
        return np.stack([np.zeros_like(shapes), shapes], axis=1) - 0.5

    def within(self, positions: torch.Tensor, limits: Array) -> torch.Tensor:
        low, high = self.per_window(limits).unbind(1)
        return ((positions >= low) & (positions <= high)).all(dim=1)

    def values(self, sources: Array, positions: torch.Tensor) -> torch.Tensor:
        """Interpolated linearly. Beyond a volume, its edge is repeated."""
        shapes = self.shapes[sources]
        strides = np.column_stack([shapes[:, 1] * shapes[:, 2], shapes[:, 2], np.ones(len(shapes), int)])
        positions = torch.minimum(positions, self.per_window(shapes - 1.001)).clamp_(min=0)
        first = (positions.long() * self.per_window(strides, torch.long)).sum(dim=1)
        steps, fractions = self.per_window(strides * (shapes > 1), torch.long), positions.frac_()

        def along(axis: int, index: torch.Tensor) -> torch.Tensor:
            if axis == 3:
                return self._bytes.take(index).float()
            return along(axis + 1, index).lerp_(along(axis + 1, index + steps[:, axis]), fractions[:, axis])

        return along(0, first + self.per_window(self._starts[sources], torch.long))


def as_hu(levels: torch.Tensor) -> torch.Tensor:
    return levels * HU_PER_LEVEL + HU_RANGE[0]


def network_input(hu: torch.Tensor, is_seen: torch.Tensor | bool = True) -> torch.Tensor:
    """With a channel axis, and zero for what lies beyond the image."""
    return ((hu.clamp(*HU_RANGE) - ZERO_HU) / UNIT_HU * is_seen).unsqueeze(-4)


def classifier_voxel_mm(diameters: Array) -> Array:
    return np.maximum(diameters / NODULE_VOXELS, 1)
