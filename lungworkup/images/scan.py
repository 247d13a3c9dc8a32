"""A CT in Hounsfield units, with what its header says of how it was taken."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lungworkup.images.volume import Volume
from lungworkup.schema.errors import InputError


@dataclass(frozen=True)
class Header:
    """Only DICOM has these. `slice_corners` holds the first pixel of each of `image_numbers`."""

    slice_thickness_mm: float | None = None
    kernel: str | None = None
    contrast: bool | None = None
    frame_of_reference: str | None = None
    image_numbers: Sequence[int | None] = ()
    slice_corners: Sequence[Sequence[float]] = ()


class Scan:
    def __init__(self, hu: Volume, header: Header | None = None, *, name: str = "The image") -> None:
        _check_hounsfield_units(hu, name)
        self.hu, self.as_stored = hu.canonical(), hu
        self.header = header or Header()

    @property
    def slice_thickness_mm(self) -> float:
        return self.header.slice_thickness_mm or float(self.hu.spacing.max())

    def image_number(self, point: ArrayLike) -> int | None:
        """The DICOM instance number, or without DICOM the axial slice counted from the head."""
        voxel = self.hu.nearest_voxel(point)
        if not self.header.image_numbers:
            return int(self.hu.shape[0] - voxel[0])
        corners = self.hu.nearest_voxel(self.header.slice_corners)
        axis = np.ptp(corners, axis=0).argmax()
        slices = corners[:, axis].tolist()
        if sorted(slices) != list(range(self.hu.shape[axis])):
            return None  # moved or resampled since it was read
        return self.header.image_numbers[slices.index(voxel[axis])]


def _check_hounsfield_units(hu: Volume, name: str) -> None:
    if hu.array.ndim != 3:
        raise InputError(f"{name} has several values per voxel, so it is not a CT.")
    if min(hu.shape) < 2:
        raise InputError(f"{name} is a single slice; for DICOM, give the folder that holds the series.")
    if hu.array.dtype.kind == "f" and not np.isfinite(hu.array.sum(dtype=float)):
        raise InputError(f"{name} has voxels that are not numbers (NaN or infinite).")
    sample = hu.array[tuple(slice(None, None, length // 64 + 1) for length in hu.shape)]
    if not np.any((sample > -1100) & (sample < -300)):
        raise InputError(
            f"{name} is not a chest CT in Hounsfield units: its values run from {sample.min():.4g} "
            f"to {sample.max():.4g}, with nothing like lung or air."
        )
