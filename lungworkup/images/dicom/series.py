"""A CT series from a folder of DICOM files."""

from pathlib import Path

import numpy as np

from lungworkup.images.dicom.folder import check_modality, chosen_series
from lungworkup.images.dicom.headers import read_headers
from lungworkup.images.dicom.pixels import read_pixels
from lungworkup.images.dicom.slice import Slice, file_error
from lungworkup.images.integrity import check_size
from lungworkup.images.scan import Header, Scan
from lungworkup.images.volume import Array, Volume
from lungworkup.schema.errors import InputError
from lungworkup.schema.slices import EvenStack, even_stack

__all__ = ["check_modality", "header_of", "read_dicom", "read_headers"]

NO_CONTRAST = {"NONE", "NO", "N", "0", "NON", "NATIVE"}
# Spectral maps: iodine, effective atomic number, electron density, and percentages.
OTHER_UNITS = {"MGML", "MG/ML", "Z_EFF", "ED", "EDW", "PCT"}


def read_dicom(source: Path, wanted: str | None = None) -> Scan:
    """The CT series under a folder, or in one multi-frame file. `wanted` is its number or UID."""
    slices = chosen_series(source, wanted).slices
    check_modality(slices, source)
    acquisition = slices[0].acquisition
    if len(slices) == 1:
        raise InputError(f"{source} is a single slice; for DICOM, give the folder that holds the series.")
    if acquisition.unit.upper() in OTHER_UNITS:
        raise InputError(f"{source} is not in Hounsfield units: its DICOM rescale type is {acquisition.unit}.")
    if any(one.acquisition.intercept for one in slices) and (
        bare := [one for one in slices if not one.acquisition.has_rescaling]
    ):
        raise file_error(bare[0].path, "lacks the rescale intercept that the other slices have")
    # The true step between slices, which a tilted gantry makes oblique to them.
    stack = even_stack([one.position for one in slices], source)
    check_size([max(len(slices), len(stack.sources)), *acquisition.shape], source)
    affine = np.eye(4)
    affine[:3, 0], affine[:3, 3] = stack.step, stack.first
    for axis, direction in ((1, acquisition.orientation[3:]), (2, acquisition.orientation[:3])):
        affine[:3, axis] = np.divide(direction, np.linalg.norm(direction) or 1) * acquisition.pixel_spacing[axis - 1]
    hu, files = Volume(_evened(read_pixels(slices), stack), affine), list(dict.fromkeys(one.path for one in slices))
    return Scan(hu, header_of(slices), name=str(source), files=files)


def header_of(slices: list[Slice]) -> Header:
    acquisition = slices[0].acquisition
    agent = acquisition.agent.strip().upper()
    placed = [one for one in slices if len(one.position) == 3] if len(slices) > 1 else []
    return Header(
        slice_thickness_mm=max(one.acquisition.thickness_mm or 0 for one in slices) or None,
        kernel=acquisition.kernel,
        contrast=agent not in NO_CONTRAST if agent else None,
        frame_of_reference=acquisition.frame_of_reference,
        image_numbers=tuple(one.number for one in placed),
        slice_corners=[list(one.position) for one in placed],
    )


def _evened(hu: Array, stack: EvenStack) -> Array:
    if not stack.is_interpolated:
        return hu
    even = np.empty((len(stack.sources), *hu.shape[1:]), hu.dtype)
    stack.fill(even, hu)
    return even
