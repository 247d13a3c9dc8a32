"""The CT images that our DICOM objects refer to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import highdicom as hd
import numpy as np
import pydicom
from highdicom.spatial import PixelToReferenceTransformer
from numpy.typing import ArrayLike
from pydicom.valuerep import DS

from lungworkup.images.dicom.series import read_headers
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume
from lungworkup.report.dicom.patient import IDENTIFYING, patient_and_study
from lungworkup.schema.errors import InputError
from lungworkup.schema.version import __version__

PRODUCT = "LungWorkup"
INSTANCE = ["SOPClassUID", "SOPInstanceUID"]


@dataclass(frozen=True, eq=False)
class SourceSlice:
    """One slice of the CT. `plane` is its grid, one voxel thick, and `frame` its number in a multi-frame file."""

    plane: Volume
    class_uid: str
    instance_uid: str
    frame: int | None


@dataclass(frozen=True, eq=False)
class Source:
    """The CT's slices in order, and the attributes that they share."""

    shared: pydicom.Dataset
    slices: list[SourceSlice]
    spacing_mm: float

    def image(self, class_uid: str, instance_uid: str) -> pydicom.Dataset:
        """Make a header with the shared attributes, which is what highdicom takes for a source image."""
        image = pydicom.Dataset()
        image.update(self.shared)
        image.SOPClassUID, image.SOPInstanceUID = class_uid, instance_uid
        return image


def source_of(scan: Scan) -> Source:
    """Read the headers of the scan's files again, and refuse a scan that no longer lies on them."""
    headers = {
        path: pydicom.dcmread(path, specific_tags=[*INSTANCE, "NumberOfFrames"], force=True) for path in scan.files
    }
    shared = patient_and_study(pydicom.dcmread(scan.files[0], stop_before_pixels=True, force=True))
    for dataset, keywords in ((shared, IDENTIFYING), *((header, INSTANCE) for header in headers.values())):
        if lacking := [keyword for keyword in keywords if not dataset.get(keyword)]:
            raise InputError(f"The CT's images have no {lacking[0]}, so DICOM results cannot refer to them.")

    # A multi-frame file may also hold frames that are not the scan's.
    by_position = {one.position: one for one in reversed(read_headers(scan.files))}
    corners = set(map(tuple, scan.header.slice_corners))
    is_listed = bool(corners) and corners <= by_position.keys()
    stored = [one for position, one in by_position.items() if position in corners or not is_listed]
    # Scanners round the orientation differently from slice to slice, and highdicom wants it identical.
    acquisition = stored[0].acquisition
    slices = []
    for one in stored:
        header = headers[one.path]
        frame = one.frame + 1 if int(header.get("NumberOfFrames") or 1) > 1 else None
        plane = _plane(one.position, acquisition.orientation, acquisition.pixel_spacing, acquisition.shape)
        slices.append(SourceSlice(plane, header.SOPClassUID, header.SOPInstanceUID, frame))
    slices.sort(key=lambda one: _level(one.plane))
    planes = [one.plane for one in slices]
    _check_unmoved(scan, planes)

    spacing_mm = float(np.median(np.diff(list(map(_level, planes)))))
    shared.Modality, (shared.Rows, shared.Columns) = "CT", acquisition.shape
    shared.ImageOrientationPatient = decimal_strings(acquisition.orientation)
    shared.PixelSpacing = decimal_strings(acquisition.pixel_spacing)
    shared.SliceThickness = decimal_strings([acquisition.thickness_mm or spacing_mm])
    return Source(shared, slices, spacing_mm)


def decimal_strings(numbers: ArrayLike) -> list[Any]:
    """Round numbers to the 16 characters that DICOM allows."""
    return [DS(number, auto_format=True) for number in np.asarray(numbers, float).tolist()]


def new_series(number: int, description: str) -> dict[str, Any]:
    """Give highdicom's keywords for an object in a new series, since an archive keeps the first of two alike."""
    return {
        "series_instance_uid": hd.UID(),
        "series_number": number,
        "series_description": f"{PRODUCT} {description} (research)",
        "sop_instance_uid": hd.UID(),
        "instance_number": 1,
        "manufacturer": PRODUCT,
        "manufacturer_model_name": PRODUCT,
        "software_versions": __version__,
    }


def _plane(
    position: Sequence[float], orientation: Sequence[float], pixel_spacing: Sequence[float], shape: tuple[int, int]
) -> Volume:
    by_column_and_row = PixelToReferenceTransformer(
        image_position=position, image_orientation=orientation, pixel_spacing=pixel_spacing
    )
    affine = by_column_and_row.affine[:, [2, 1, 0, 3]]
    affine[:3, 0] /= 100 * np.linalg.norm(affine[:3, 0])
    return Volume(np.broadcast_to(False, (1, *shape)), affine)


def _level(plane: Volume) -> float:
    return float(100 * plane.affine[:3, 0] @ plane.affine[:3, 3])


def _check_unmoved(scan: Scan, planes: list[Volume]) -> None:
    ends = [min(planes, key=_level), max(planes, key=_level)]
    corners = np.array([end.corners() for end in ends])
    middle = scan.hu.to_index(corners.mean(axis=(0, 1))) - (np.array(scan.hu.shape) - 1) / 2
    directions = [
        affine[:3, :3] / np.linalg.norm(affine[:3, :3], axis=0) for affine in (ends[0].affine, scan.hu.affine)
    ]
    is_parallel = (np.abs(directions[0][:, 1:].T @ directions[1]).max(axis=1) > 0.99999).all()
    if np.abs(middle).max() > 0.75 or not is_parallel:
        raise InputError("The CT has been moved or cropped since it was read, so DICOM results would not lie on it.")
