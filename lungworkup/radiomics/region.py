"""A mask on the image that its features are taken from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import SimpleITK as sitk

from lungworkup.images.volume import Array, Box
from lungworkup.schema.errors import InputError

MAX_VOXELS = 12_000_000


class NotMeasurableError(Exception):
    """Some values cannot be taken. The message is the reason that the table gives for them."""


@dataclass(frozen=True, eq=False)
class Region:
    """A mask, `inside`, on a `box` of `image`. Filters see all of `image`, so its extent affects their result."""

    image: Array
    spacing: Array
    box: Box
    inside: Array

    @cached_property
    def values(self) -> Array:
        return self.image[self.box][self.inside]

    def narrowed(self, inside: Array, if_empty: str) -> "Region":
        """Replace the mask with another on the same box, and shrink the box to fit it."""
        if not inside.any():
            raise NotMeasurableError(if_empty)
        spans = [np.flatnonzero(inside.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
        used = tuple(slice(int(span[0]), int(span[-1]) + 1) for span in spans)
        return replace(self, box=shifted(used, [side.start for side in self.box]), inside=inside[used])

    def cropped(self, margins: int | Sequence[int]) -> "Region":
        """Crop the image to a margin, in voxels, around the box."""
        window = grown(self.box, margins, self.image.shape)
        return replace(self, image=self.image[window], box=shifted(self.box, [-side.start for side in window]))

    def as_itk(self) -> sitk.Image:
        image = sitk.GetImageFromArray(self.image)
        image.SetSpacing(self.spacing[::-1].tolist())
        return image

    def values_of(self, filtered: sitk.Image) -> Array:
        """Pick the region's voxels from an image on the same grid."""
        return sitk.GetArrayViewFromImage(filtered)[self.box][self.inside]


def shifted(box: Box, steps: Sequence[int]) -> Box:
    return tuple(slice(side.start + step, side.stop + step) for side, step in zip(box, steps, strict=True))


def grown(box: Box, margins: int | Sequence[int], shape: Sequence[int]) -> Box:
    sides = zip(box, np.broadcast_to(margins, 3).tolist(), shape, strict=True)
    return tuple(slice(max(side.start - margin, 0), min(side.stop + margin, length)) for side, margin, length in sides)


def check_extent(shape: Sequence[int], what: str) -> None:
    if math.prod(shape) > MAX_VOXELS:
        raise InputError(
            f"{what} spans {' × '.join(map(str, reversed(shape)))} voxels, "
            f"and the limit for radiomics is {MAX_VOXELS:,} in all."
        )
