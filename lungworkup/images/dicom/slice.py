"""One slice of a DICOM series, as its header describes it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pydicom
from pydicom.multival import MultiValue
from pydicom.uid import CTImageStorage, EnhancedCTImageStorage

from lungworkup.images.errors import IdentifyingError

PROJECTION = re.compile(r"(?i)(?<![a-z])(mips?|m(ax|in)_? ?ip|m(ax|in)imum.intensity)(?![a-z])")


@dataclass(frozen=True)
class Acquisition:
    """How a slice was taken and is stored, which the slices of a series mostly share."""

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
    padding_hu: float | None
    syntax: str

    @property
    def is_projection(self) -> bool:
        """Whether it is a MIP or MinIP. Thin original slices may be described as the source of one."""
        may_be_source = "DERIVED" not in self.image_type and (self.thickness_mm or 0) < 3
        return bool(PROJECTION.search(self.image_type) or (PROJECTION.search(self.description) and not may_be_source))


@dataclass(frozen=True)
class Slice:
    """One image: a file, or a frame of a file."""

    path: Path
    acquisition: Acquisition
    uid: str
    number: int | None
    position: tuple[float, ...]
    frame: int = 0


def file_error(path: Path, problem: str) -> IdentifyingError:
    """An error about one file of a series. Some exports name their files and folders after the patient."""
    return IdentifyingError(f"{path} {problem}.", {str(path): "One of its files"})


def values_in(datasets: Iterable[pydicom.Dataset]) -> dict[str, Any]:
    return {element.keyword: element.value for dataset in datasets for element in dataset if not element.is_empty}


def numbers_in(value: Any) -> tuple[float, ...]:
    return tuple(map(float, value)) if isinstance(value, MultiValue) else ()


def acquisition_from(values: dict[str, Any], syntax: str) -> Acquisition:
    def text(name: str) -> str:
        value = values.get(name)
        return " ".join(map(str, value)) if isinstance(value, MultiValue) else "" if value is None else str(value)

    phase = ("AcquisitionNumber", "TemporalPositionIdentifier", "TemporalPositionIndex", "StackID", "ConvolutionKernel")
    slope, intercept = float(values.get("RescaleSlope", 1)), float(values.get("RescaleIntercept", 0))
    padding = values.get("PixelPaddingValue")
    if padding is not None:
        # Writers mix up the signed and the unsigned form.
        stored = padding if isinstance(padding, bytes) else (padding % 2**16).to_bytes(2, "little")
        padding = int.from_bytes(stored, "little", signed=bool(values.get("PixelRepresentation"))) * slope + intercept
    is_ct_class = values.get("SOPClassUID") in (CTImageStorage, EnhancedCTImageStorage)
    return Acquisition(
        modality=text("Modality") or ("CT" if is_ct_class else ""),
        image_type=f"{text('FrameType') or text('ImageType')} {text('VolumeBasedCalculationTechnique')}",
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
        slope=slope,
        intercept=intercept,
        padding_hu=padding,
        syntax=syntax,
    )
