"""Reads a CT or a mask, whatever its format."""

from pathlib import Path
from typing import TypeAlias

import numpy as np
import SimpleITK as sitk

from lungworkup.images.dicom.headers import is_dicom
from lungworkup.images.dicom.outlines import read_dicom_outlines
from lungworkup.images.dicom.series import read_dicom
from lungworkup.images.files import UNPLACED, affine_of, existing, from_sitk, read_image
from lungworkup.images.integrity import within_memory
from lungworkup.images.labelmaps import label_map_file
from lungworkup.images.masks import Segment
from lungworkup.images.plausibility import has_default_geometry, no_geometry_error
from lungworkup.images.scan import Header, Scan
from lungworkup.images.segment_choice import MaskFile, SegmentNames, chosen_segments
from lungworkup.images.volume import Volume
from lungworkup.schema.errors import InputError

CtSource: TypeAlias = str | Path | sitk.Image | Scan
MaskSource: TypeAlias = str | Path | sitk.Image


def read_ct(path: CtSource, *, series: str | None = None) -> Scan:
    """Reads a DICOM folder, NIfTI, NRRD, MetaImage or SimpleITK image. `series` picks one by its number or UID."""
    if isinstance(path, Scan):
        return path
    with within_memory("The image" if isinstance(path, sitk.Image) else path):
        if not isinstance(path, sitk.Image) and is_dicom_source(existing(path)):
            return read_dicom(Path(path), series)
        image, name = _image_and_name(path, "The image")
        if image.HasMetaDataKey(UNPLACED):
            raise no_geometry_error(name)
        return Scan(from_sitk(image), name=name)


def read_tumours(
    mask: MaskSource, scan: Scan | Volume | None, segment: SegmentNames = None, *, may_be_empty: bool = False
) -> list[Segment]:
    """Reads the tumours of a mask, without its organs, or else the segments that `segment` gives by name or label.

    Raises SegmentChoiceError, which has the segments' names, if the file leaves the choice open.
    """
    file = _mask_file(mask, scan)
    segments = chosen_segments(file, segment) if file.entries else []
    return segments if may_be_empty else _not_empty(segments, file)


def read_segments(mask: MaskSource, scan: Scan | Volume | None, *, may_be_empty: bool = False) -> list[Segment]:
    """Reads every segment of a label map, .seg.nrrd, DICOM SEG or RTSTRUCT that belongs to the scan."""
    file = _mask_file(mask, scan)
    segments = [entry.load() for entry in file.entries]
    return segments if may_be_empty else _not_empty(segments, file)


def read_lobes(mask: MaskSource, scan: Scan) -> list[Volume]:
    file = _mask_file(mask, scan)
    lobes = [segment.mask for segment in _not_empty([entry.load() for entry in file.entries], file)]
    if len(lobes) < 2:
        raise InputError(f"{file.name} has one label, and a fissure lies between two lobes.")
    if not all(scan.hu.around(lobe).array.size for lobe in lobes):
        raise InputError(f"The lobes in {file.name} lie outside the CT, so they may belong to another scan.")
    return lobes


def is_dicom_source(path: Path) -> bool:
    return path.is_dir() or is_dicom(path)


def _mask_file(mask: MaskSource, scan: Scan | Volume | None) -> MaskFile:
    ct, header = (scan.as_stored, scan.header) if isinstance(scan, Scan) else (scan, Header())
    if not isinstance(mask, sitk.Image) and is_dicom_source(existing(mask)):
        return read_dicom_outlines(Path(mask), ct, header)
    image, name = _image_and_name(mask, "The mask image")
    if ct:
        _check_placed(image, name, ct)
    with within_memory(name):
        return label_map_file(image, name)


def _check_placed(mask: sitk.Image, name: str, ct: Volume) -> None:
    affine = affine_of(mask)
    is_cts_array = sorted(mask.GetSize()) == sorted(ct.shape)
    has_no_geometry = mask.HasMetaDataKey(UNPLACED) or (is_cts_array and has_default_geometry(affine))
    if has_no_geometry and not np.allclose(affine, ct.affine):
        raise no_geometry_error(name)


def _image_and_name(source: str | Path | sitk.Image, name_in_memory: str) -> tuple[sitk.Image, str]:
    if not isinstance(source, sitk.Image):
        return read_image(Path(source)), str(source)
    if source.GetDimension() != 3:
        raise InputError(f"{name_in_memory} is a {source.GetDimension()}D image, and a 3D one is needed.")
    return source, name_in_memory


def _not_empty(segments: list[Segment], file: MaskFile) -> list[Segment]:
    if not (drawn := [segment for segment in segments if segment.mask.array.size]):
        if segments and len(segments) < len(file.entries):
            raise InputError(f"The segment '{segments[0].name}' of {file.name} is empty.")
        raise InputError(f"{file.name} is empty: it outlines nothing.")
    return drawn
