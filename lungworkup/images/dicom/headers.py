"""What DICOM files say of their slices: one to a file, or one to a frame of an enhanced file."""

import struct
import warnings
from collections.abc import Iterable
from pathlib import Path

import pydicom
from pydicom.tag import Tag
from pydicom.uid import CTImageStorage, EnhancedCTImageStorage, ImplicitVRLittleEndian

from lungworkup.images.dicom.frames import enhanced_frames, plain_frames
from lungworkup.images.dicom.slice import Acquisition, Slice, acquisition_from, file_error, numbers_in, values_in
from lungworkup.schema.errors import InputError


def _tags(names: str) -> list[int]:
    return [Tag(name) for name in names.split()]


SHARED = _tags("""
    SpecificCharacterSet ImageType SOPClassUID Modality SeriesDescription ContrastBolusAgent SliceThickness
    ConvolutionKernel SeriesInstanceUID SeriesNumber AcquisitionNumber ImageOrientationPatient FrameOfReferenceUID
    TemporalPositionIdentifier SamplesPerPixel PhotometricInterpretation NumberOfFrames Rows Columns PixelSpacing
    PixelRepresentation PixelPaddingValue RescaleIntercept RescaleSlope RescaleType VolumeBasedCalculationTechnique
""")
OTHERS = _tags("""
    SOPInstanceUID InstanceNumber ImagePositionPatient
    SpacingBetweenSlices ContrastBolusAgentSequence SharedFunctionalGroupsSequence PerFrameFunctionalGroupsSequence
""")
FIRST_TAGS = [struct.pack("<HH", *tag) for tag in ((2, 0), (2, 1), (8, 0), (8, 1), (8, 5), (8, 8), (8, 18), (8, 22))]


def is_dicom(path: Path) -> bool:
    """Whether it is a DICOM file. Old archives leave out the preamble, and start with a tag of group 2 or 8."""
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            start = file.read(512)
    except PermissionError as error:
        raise file_error(path, "cannot be opened, for lack of permission") from error
    return start[128:132] == b"DICM" or (start[:4] in FIRST_TAGS and b"1.2.840.10008" in start)


def read_headers(files: Iterable[Path]) -> list[Slice]:
    """The slices in those files that are DICOM images, each once."""
    decoded: dict[object, Acquisition] = {}
    slices: dict[object, Slice] = {}
    with warnings.catch_warnings(action="ignore"):  # of the many small ways in which scanners depart from the standard
        for path in filter(is_dicom, files):
            try:
                found = _slices_in(path, decoded)
            except (InputError, MemoryError):
                raise
            except Exception as error:  # pydicom has no one error for a broken file
                raise file_error(path, "is a damaged DICOM file") from error
            # Some anonymisers give every file the same UID.
            slices |= {(one.uid or path, one.frame, one.position, one.acquisition): one for one in found}
    return list(slices.values())


def _slices_in(path: Path, decoded: dict[object, Acquisition]) -> list[Slice]:
    """`decoded` remembers acquisitions by their stored values, which most files of a series have in common."""
    image = pydicom.dcmread(path, stop_before_pixels=True, specific_tags=SHARED + OTHERS, force=True)
    if "Rows" not in image:
        if image.file_meta.get("MediaStorageSOPClassUID") in (CTImageStorage, EnhancedCTImageStorage):
            raise EOFError
        return []
    syntax = image.file_meta.get("TransferSyntaxUID") or ImplicitVRLittleEndian
    key = (syntax, *(str(image.get_item(tag).value) if tag in image else None for tag in SHARED))
    if key not in decoded:
        decoded[key] = acquisition_from(values_in([image]), syntax)
    is_ct, uid = decoded[key].modality == "CT", str(image.get("SOPInstanceUID") or "")
    if is_ct and "PerFrameFunctionalGroupsSequence" in image:
        return enhanced_frames(image, path, uid, syntax)
    number = None if (text := image.get("InstanceNumber")) in (None, "") else int(text)
    first = Slice(path, decoded[key], uid, number, numbers_in(image.get("ImagePositionPatient")))
    if is_ct and first.position and int(image.get("NumberOfFrames") or 1) > 1:
        return plain_frames(image, first)
    return [first]
