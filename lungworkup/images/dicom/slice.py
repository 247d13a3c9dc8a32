"""One slice of a DICOM series, as its header describes it."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pydicom
from pydicom.multival import MultiValue


@dataclass(frozen=True)
class Kind:
    """What the slices of a series mostly share."""

    modality: str
    image_type: str
    series_uid: str
    series_number: str
    description: str
    phase: tuple[str, ...]
    frame_of_reference: str | None
    kernel: str | None
    agent: str
    thickness_mm: float | None
    orientation: tuple[float, ...]
    pixel_spacing: tuple[float, ...]
    shape: tuple[int, int]
    is_grey: bool
    unit: str
    has_rescaling: bool
    slope: float
    intercept: float
    padding: int | None
    dtype: str
    bits_stored: int
    syntax: str


@dataclass(frozen=True)
class Slice:
    """`offset` is where the file's pixels start, if they lie there as they would in memory."""

    path: Path
    kind: Kind
    uid: bytes
    number: int | None
    position: tuple[float, ...]
    offset: int | None
    frame: int = 0


def values_in(datasets: Iterable[pydicom.Dataset]) -> dict[str, Any]:
    return {element.keyword: element.value for dataset in datasets for element in dataset if not element.is_empty}


def numbers_in(value: Any) -> tuple[float, ...]:
    return tuple(map(float, value)) if isinstance(value, MultiValue) else ()


def kind_from(values: dict[str, Any], syntax: str) -> Kind:
    def text(name: str) -> str:
        value = values.get(name)
        return " ".join(map(str, value)) if isinstance(value, MultiValue) else "" if value is None else str(value)

    phase = ("AcquisitionNumber", "TemporalPositionIdentifier", "TemporalPositionIndex", "StackID", "ConvolutionKernel")
    padding = values.get("PixelPaddingValue")
    return Kind(
        modality=text("Modality"),
        image_type=text("FrameType") or text("ImageType"),
        series_uid=text("SeriesInstanceUID"),
        series_number=text("SeriesNumber"),
        description=text("SeriesDescription"),
        phase=tuple(map(text, (*phase, "ImageType", "SeriesNumber"))),
        frame_of_reference=text("FrameOfReferenceUID") or None,
        kernel=text("ConvolutionKernel") or None,
        agent=text("ContrastBolusAgent"),
        thickness_mm=float(values.get("SliceThickness", 0)) or None,
        orientation=numbers_in(values.get("ImageOrientationPatient")),
        pixel_spacing=numbers_in(values.get("PixelSpacing")),
        shape=(int(values["Rows"]), int(values["Columns"])),
        is_grey=values.get("SamplesPerPixel", 1) == 1 and text("PhotometricInterpretation") in ("MONOCHROME2", ""),
        unit=text("RescaleType"),
        has_rescaling="RescaleIntercept" in values,
        slope=float(values.get("RescaleSlope", 1)),
        intercept=float(values.get("RescaleIntercept", 0)),
        padding=int.from_bytes(padding, "little") if isinstance(padding, bytes) else padding,
        dtype=f"<{'i' if values.get('PixelRepresentation') else 'u'}{max(1, values['BitsAllocated'] // 8)}",
        bits_stored=values.get("BitsStored", values["BitsAllocated"]),
        syntax=syntax,
    )
