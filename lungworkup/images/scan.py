"""A CT in Hounsfield units, with what its header says of how it was taken."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from lungworkup.images.plausibility import check_is_ct
from lungworkup.images.volume import Array, Volume
from lungworkup.schema.errors import InputError
from lungworkup.schema.slices import TOLERANCE, EvenStack, even_stack


@dataclass(frozen=True)
class Header:
    """What DICOM says of a scan. `slice_corners` holds the first pixel of each of `image_numbers`."""

    slice_thickness_mm: float | None = None
    kernel: str | None = None
    contrast: bool | None = None
    frame_of_reference: str | None = None
    image_numbers: Sequence[int | None] = ()
    slice_corners: Sequence[Sequence[float]] = ()


class Scan:
    """A CT, checked to be one. `hu` has its axes in a standard order, and `as_stored` in the file's.

    `files` are its DICOM files. They are not in the header, which scenes store. One that `is_derived` from
    another Scan is not checked again, since resampling can make it look like a projection.
    """

    def __init__(
        self,
        hu: Volume,
        header: Header | None = None,
        *,
        name: str = "The image",
        files: Sequence[Path] = (),
        is_derived: bool = False,
    ) -> None:
        if not is_derived:
            check_is_ct(hu, name, is_dicom=bool(header and header.slice_corners))
        self.hu, self.as_stored = hu.canonical(), hu
        self.header, self.files = header or Header(), files
        self._slice_axis, self._slice_indices = self._acquired_slices(name)

    def __repr__(self) -> str:
        size, spacing = (" × ".join(f"{n:.4g}" for n in values[::-1]) for values in (self.hu.shape, self.hu.spacing))
        return f"<Scan of {size} voxels, each {spacing} mm>"

    @property
    def slice_thickness_mm(self) -> float:
        return self.header.slice_thickness_mm or float(self.hu.spacing.max())

    def image_number(self, point: ArrayLike) -> int | None:
        """The DICOM instance number, or without DICOM the axial slice counted from the head."""
        voxel = self.hu.nearest_voxel(point)
        if not self.header.image_numbers:
            return int(self.hu.shape[0] - voxel[0])
        if not self._slice_indices.size:
            return None
        return self.header.image_numbers[np.abs(self._slice_indices - voxel[self._slice_axis]).argmin()]

    def interpolation_caution(self, region: Volume) -> str | None:
        """A caution if some of the region lies in slices that were filled in."""
        if not self._slice_indices.size:
            return None
        side, indices = self.hu.box_around(region)[self._slice_axis], np.sort(self._slice_indices)
        filled_in = [n for n in range(side.start, side.stop) if np.abs(indices - n).min() > 1.01 * TOLERANCE]
        if not filled_in:
            return None
        gap = np.diff(indices)[np.searchsorted(indices, filled_in).clip(1, len(indices) - 1) - 1].max()
        return (
            f"Slices are missing or unevenly spaced here, up to {gap * self.hu.spacing[self._slice_axis]:.3g} mm "
            f"apart, so {len(filled_in)} of {side.stop - side.start} are interpolated."
        )

    def _acquired_slices(self, name: str) -> tuple[int, Array]:
        """The axis across the header's slices, and their indices on it: none if it was moved or resampled since."""
        if len(self.header.slice_corners) < 2:
            return 0, np.empty(0)
        corners = np.array(self.header.slice_corners)
        indices = self.hu.to_index(corners)
        axis = int(np.ptp(indices, axis=0).argmax())
        corners, length = corners[np.argsort(indices[:, axis])], self.hu.shape[axis]
        stack = even_stack(corners.tolist(), name)
        ends = self.hu.to_index(stack.first + np.outer([0, len(stack.sources) - 1], stack.step))
        on_corner = np.minimum(np.abs(ends), np.abs(ends + 1 - self.hu.shape)).max(axis=1) < 0.5
        if on_corner.all() and length == len(stack.sources):
            return axis, indices[:, axis]
        if on_corner.any() and length == len(corners) and (stack.is_interpolated or self._is_sheared(stack, axis)):
            raise InputError(
                f"{name} has tilted or unevenly spaced slices that were loaded as if they were not, so load it "
                "through the DICOM module, with the default acquisition geometry regularization."
            )
        return 0, np.empty(0)

    def _is_sheared(self, stack: EvenStack, axis: int) -> bool:
        step = np.linalg.solve(self.hu.affine[:3, :3], stack.step)
        return bool(np.abs(np.delete(step, axis)).max() * len(stack.sources) > 1)
