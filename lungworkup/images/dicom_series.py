"""A CT series from a folder of DICOM files."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom.misc import is_dicom
from pydicom.multival import MultiValue

from lungworkup.images.files import affine_of, check_size, from_sitk, read_image
from lungworkup.images.scan import Header, Scan
from lungworkup.images.volume import Array, Volume
from lungworkup.schema.errors import InputError

Series = list[pydicom.FileDataset]
NO_CONTRAST = {"NONE", "NO", "N", "0", "NON", "NATIVE"}
TAGS = [
    "SOPInstanceUID", "Modality", "ImageType", "SeriesInstanceUID", "SeriesNumber", "SeriesDescription",
    "FrameOfReferenceUID", "InstanceNumber", "ImagePositionPatient", "ImageOrientationPatient", "Rows", "Columns",
    "NumberOfFrames", "SliceThickness", "ConvolutionKernel", "ContrastBolusAgent",
]  # fmt: skip


def read_dicom(source: Path, wanted: str | None = None) -> Scan:
    """The CT series under a folder, or in one multi-frame file. `wanted` is its number or UID."""
    images = read_headers(sorted(source.rglob("*")) if source.is_dir() else [source])
    series = _choose(_ct_series(images, source), wanted, source)
    volume = _stack(series, source) if len(series) > 1 else from_sitk(read_image(Path(str(series[0].filename))))
    return Scan(volume, header_of(series), name=str(source))


def read_headers(files: Iterable[Path]) -> Series:
    """The headers of those files that are DICOM images, each image once."""
    images = {}
    for path in files:
        if path.is_file() and is_dicom(path):
            try:
                image = pydicom.dcmread(path, stop_before_pixels=True, specific_tags=TAGS)
                if "Rows" in image:
                    images[image.SOPInstanceUID] = image
            except Exception as error:  # pydicom has no one error for a broken file
                raise InputError(f"{path} is a damaged DICOM file.") from error
    return list(images.values())


def header_of(series: Series) -> Header:
    first = series[0]
    kernel = first.get("ConvolutionKernel")
    agent = str(first.get("ContrastBolusAgent") or "").strip().upper()
    slices = [image for image in series if image.get("ImagePositionPatient")] if len(series) > 1 else []
    return Header(
        slice_thickness_mm=float(first.get("SliceThickness") or 0) or None,
        kernel=" ".join(kernel) if isinstance(kernel, MultiValue) else kernel or None,
        contrast=agent not in NO_CONTRAST if agent else None,
        frame_of_reference=first.get("FrameOfReferenceUID"),
        image_numbers=tuple(
            None if image.get("InstanceNumber") is None else int(image.InstanceNumber) for image in slices
        ),
        slice_corners=_corners(slices).tolist(),
    )


def check_modality(images: Series, source: object) -> None:
    modalities = {str(image.get("Modality")) for image in images}
    if modalities and "CT" not in modalities:
        raise InputError(f"{source} is not a CT: its DICOM modality is {', '.join(sorted(modalities))}.")


def _ct_series(images: Series, source: Path) -> list[Series]:
    if not images:
        raise InputError(f"{source} holds no DICOM images.")
    check_modality(images, source)
    by_uid = defaultdict(list)
    for image in images:
        placed = image.get("ImagePositionPatient") or "NumberOfFrames" in image
        if image.get("Modality") == "CT" and placed and "LOCALIZER" not in (image.get("ImageType") or ()):
            by_uid[image.get("SeriesInstanceUID")].append(image)
    if not by_uid:
        raise InputError(f"{source} holds only scout images and screen captures, and no CT slices.")
    stacks = [series for series in by_uid.values() if len(series) > 1 or int(series[0].get("NumberOfFrames") or 1) > 1]
    return stacks or list(by_uid.values())


def _choose(found: list[Series], wanted: str | None, source: Path) -> Series:
    matching = [s for s in found if wanted in (None, str(s[0].get("SeriesNumber")), s[0].get("SeriesInstanceUID"))]
    if len(matching) == 1:
        return matching[0]
    numbers = [series[0].get("SeriesNumber") for series in found]
    key = "SeriesNumber" if None not in numbers and len(set(numbers)) == len(found) else "SeriesInstanceUID"
    listing = "; ".join(f"{s[0].get(key)} ('{s[0].get('SeriesDescription', '')}', {len(s)} images)" for s in found)
    problem = f"{len(matching)} CT series" if matching else f"no CT series {wanted}"
    raise InputError(f"{source} holds {problem}, so choose one with --series: {listing}.")


def _corners(series: Series) -> Array:
    return np.array([image.ImagePositionPatient for image in series], float).reshape(-1, 3)


def _stack(series: Series, source: Path) -> Volume:
    check_size([len(series), series[0].Rows, series[0].Columns], source)
    orientations = np.array([image.get("ImageOrientationPatient") or [np.nan] * 6 for image in series], float)
    if not np.allclose(orientations, orientations[0], atol=1e-3):
        raise InputError(f"The slices in {source} are not all parallel.")
    corners = _corners(series)
    order = np.argsort(corners @ np.cross(orientations[0, :3], orientations[0, 3:]))
    step = _even_step(corners[order], source)
    reader = sitk.ImageSeriesReader()
    reader.SetFileNames([str(series[index].filename) for index in order])
    try:
        image = reader.Execute()
    except RuntimeError as error:
        raise InputError(f"The slices in {source} cannot be decoded: one is damaged or of another size.") from error
    affine = affine_of(image)
    # The true step between slices, which a tilted gantry makes oblique to them.
    affine[:3, 0], affine[:3, 3] = step, corners[order[0]]
    return Volume(sitk.GetArrayFromImage(image), affine)


def _even_step(corners: Array, source: Path) -> Array:
    gaps = np.linalg.norm(np.diff(corners, axis=0), axis=1)
    if gaps.min() < 0.01:
        raise InputError(f"{source} has different slices at one position, as when two phases share a series.")
    step = (corners[-1] - corners[0]) / len(gaps)
    drift = np.linalg.norm(corners - corners[0] - np.outer(range(len(corners)), step), axis=1)
    if drift.max() > 0.1 * gaps.min():
        raise InputError(
            f"The slices in {source} lie from {gaps.min():.3g} to {gaps.max():.3g} mm apart, "
            "so some are missing or unevenly spaced."
        )
    return step
