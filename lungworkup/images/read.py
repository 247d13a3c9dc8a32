"""Reads a CT or a mask, whatever its format."""

from pathlib import Path

import numpy as np

from lungworkup.images.dicom.headers import is_dicom
from lungworkup.images.dicom.seg import read_dicom_seg
from lungworkup.images.dicom.series import read_dicom
from lungworkup.images.files import affine_of, check_placed, existing, from_sitk, read_image
from lungworkup.images.labelmaps import segments_in
from lungworkup.images.masks import Segment
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume
from lungworkup.schema.errors import InputError

SCANNER_MATRIX = 512


def read_ct(path: str | Path, *, series: str | None = None) -> Scan:
    """A DICOM folder, NIfTI, NRRD or MetaImage. `series` picks one of several by number or UID."""
    path = existing(path)
    if is_dicom_source(path):
        return read_dicom(path, series)
    image = read_image(path)
    # No scanner has 1 mm pixels on its whole matrix, but a resampled scan or a crop may well.
    check_placed(image, path, default_may_be_true=sorted(image.GetSize())[1] < SCANNER_MATRIX)
    return Scan(from_sitk(image), name=str(path))


def read_lobes(path: str | Path, scan: Scan) -> list[Volume]:
    lobes = [segment.mask for segment in read_segments(path, scan)]
    if len(lobes) < 2:
        raise InputError(f"{path} has one label, and a fissure lies between two lobes.")
    if not all(scan.hu.around(lobe).array.size for lobe in lobes):
        raise InputError(f"The lobes in {path} lie outside the CT, so they may belong to another scan.")
    return lobes


def is_dicom_source(path: Path) -> bool:
    return path.is_dir() or is_dicom(path)


def read_segments(path: str | Path, scan: Scan | None, *, may_be_empty: bool = False) -> list[Segment]:
    """The segments of a label map, .seg.nrrd or DICOM SEG that belongs to the scan."""
    path = existing(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder, and a mask is one file.")
    if is_dicom(path):
        segments = read_dicom_seg(path, scan.header.frame_of_reference if scan else None)
    else:
        image = read_image(path)
        if scan and image.GetDimension() == 3:
            is_its_array = sorted(image.GetSize()) == sorted(scan.hu.shape)
            is_on_its_grid = np.allclose(affine_of(image), scan.as_stored.affine)
            check_placed(image, path, default_may_be_true=is_on_its_grid or not is_its_array)
        segments = segments_in(image, path)
    if not may_be_empty and not (segments := [segment for segment in segments if segment.mask.array.size]):
        raise InputError(f"The mask {path} is empty.")
    return segments
