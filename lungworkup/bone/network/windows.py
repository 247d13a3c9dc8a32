"""Runs a network over a volume in windows of the size that it was trained on."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import torch
from monai.data.utils import compute_importance_map
from torch import Tensor, nn

from lungworkup.bone.network.cascade import WINDOW, intensity_channels
from lungworkup.bone.network.unet import fold_batch_norms
from lungworkup.images.volume import Array, Box
from lungworkup.networks.device import best_device, has_native_bfloat16

MIN_OVERLAP = 6
SMALLEST, LARGEST = 32, 72
BACKGROUND_LOGIT = -20
TINY_WINDOWS_AT_ONCE = 8


class SlidingWindow:
    """Sliding-window inference over a mask only. MONAI's would visit the air too, which is most of a scan."""

    def __init__(self, network: nn.Module) -> None:
        self._device = best_device()
        self._dtype = torch.bfloat16 if has_native_bfloat16(self._device) else torch.float32
        fold_batch_norms(network)
        self._network = network.to(self._device, self._dtype, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
        self._outputs = len(network.get_parameter("head.bias"))

    @torch.inference_mode()
    def logits(self, hu: Array, *more: Array, where: Array | None = None, mirror: tuple[int, ...] = ()) -> Array:
        """The logits, a channel for each output. `more` are further inputs, and the windows cover `where`."""
        # A little more than a window is taken in one piece, which costs less than two that overlap.
        sides = [max(8 * math.ceil(length / 8), SMALLEST) if length <= LARGEST else WINDOW for length in hu.shape]
        shape, lacking = hu.shape, [(0, max(side - length, 0)) for side, length in zip(sides, hu.shape, strict=True)]
        weights = compute_importance_map(tuple(sides), "gaussian", 0.2)
        where = np.ones(shape, bool) if where is None else where
        if np.any(lacking):
            hu, where, *rest = np.pad(hu, lacking, "edge"), np.pad(where, lacking), *(np.pad(a, lacking) for a in more)
            more = tuple(rest)
        total, weight = torch.zeros(self._outputs, *hu.shape), torch.zeros(hu.shape)
        for box in _covering_windows(where, sides):
            image, *others = (torch.tensor(array[box], device=self._device)[None, None] for array in (hu, *more))
            output = self._mirrored(torch.cat([intensity_channels(image), *others], dim=1), mirror)
            total[:, box[0], box[1], box[2]] += output * weights
            weight[box] += weights
        total.div_(weight).masked_fill_(weight == 0, BACKGROUND_LOGIT)
        return total.numpy()[:, : shape[0], : shape[1], : shape[2]]

    @torch.inference_mode()
    def logits_of_each(self, windows: Iterable[Array], *more: Array) -> Iterator[Array]:
        """The same for many tiny windows, which run quicker together. They share the further inputs."""
        others, rest = torch.tensor(np.array(more), device=self._device), iter(windows)
        while batch := list(islice(rest, TINY_WINDOWS_AT_ONCE)):
            images = torch.tensor(np.array(batch), device=self._device)[:, None]
            inputs = torch.cat([intensity_channels(images), others.expand(len(batch), *others.shape)], dim=1)
            yield from self._network(inputs.to(self._dtype)).float().cpu().numpy()

    def _mirrored(self, inputs: Tensor, axes: tuple[int, ...]) -> Tensor:
        return self._network(inputs.flip(axes).to(self._dtype))[0].flip(axes).float().cpu()


def _covering_windows(where: Array, sides: list[int]) -> Iterator[Box]:
    """Covers the mask with few windows: each slab gets only the rows that it needs, and each row the columns."""
    for levels in _spans(where.max(axis=(1, 2)), sides[0]):
        slab = where[levels].max(axis=0)
        for rows in _spans(slab.max(axis=1), sides[1]):
            yield from ((levels, rows, columns) for columns in _spans(slab[rows].max(axis=0), sides[2]))


def _spans(used: Array, side: int) -> list[slice]:
    if not used.any():
        return []
    first, last = np.flatnonzero(used)[[0, -1]]
    low, high = max(first - MIN_OVERLAP // 2, 0), min(last + 1 + MIN_OVERLAP // 2, len(used))
    count = 1 + max(math.ceil((high - low - side) / (side - MIN_OVERLAP)), 0)
    starts = np.linspace(low, high - side, count) if count > 1 else np.array([(low + high - side) / 2])
    spans = [slice(start, start + side) for start in np.rint(starts).clip(0, len(used) - side).astype(int).tolist()]
    return [span for span in spans if used[span].any()]
