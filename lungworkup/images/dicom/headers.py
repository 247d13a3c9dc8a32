"""What DICOM files say of their slices: one to a file, or one to a frame of an enhanced file."""

import os
import struct
import warnings
from collections.abc import Iterable
from contextlib import suppress
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any, BinaryIO

import pydicom
from pydicom.filereader import data_element_generator
from pydicom.tag import Tag
from pydicom.uid import (
    CTImageStorage,
    DeflatedExplicitVRLittleEndian,
    EnhancedCTImageStorage,
    ExplicitVRBigEndian,
    ExplicitVRLittleEndian,
    ImplicitVRLittleEndian,
)

from lungworkup.images.dicom.frames import enhanced_frames, plain_frames
from lungworkup.images.dicom.slice import Kind, Slice, kind_from, values_in
from lungworkup.schema.errors import InputError


def _tags(names: str) -> list[int]:
    return [int(Tag(name)) for name in names.split()]


SHARED = _tags("""
    SpecificCharacterSet ImageType Modality SeriesDescription ContrastBolusAgent SliceThickness ConvolutionKernel
    SeriesInstanceUID SeriesNumber AcquisitionNumber ImageOrientationPatient FrameOfReferenceUID
    TemporalPositionIdentifier SamplesPerPixel PhotometricInterpretation NumberOfFrames Rows Columns PixelSpacing
    BitsAllocated BitsStored PixelRepresentation PixelPaddingValue RescaleIntercept RescaleSlope RescaleType
""")
OWN = UID, NUMBER, POSITION = _tags("SOPInstanceUID InstanceNumber ImagePositionPatient")
MULTI_FRAME = _tags("""
    SpacingBetweenSlices ContrastBolusAgentSequence SharedFunctionalGroupsSequence PerFrameFunctionalGroupsSequence
""")
SYNTAX = int(Tag("TransferSyntaxUID"))
PLAIN = (ImplicitVRLittleEndian, ExplicitVRLittleEndian)
FIRST_TAGS = [struct.pack("<HH", *tag) for tag in ((2, 0), (2, 1), (8, 0), (8, 1), (8, 5), (8, 8), (8, 18), (8, 22))]
PIXEL_DATA = b"\xe0\x7f\x10\x00"


def is_dicom(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _starts_like_dicom(file)


def read_headers(files: Iterable[Path]) -> list[Slice]:
    """The slices in those files that are DICOM images, each once."""
    kinds: dict[object, Kind] = {}
    slices: dict[object, Slice] = {}
    with warnings.catch_warnings(action="ignore"):  # of the many small ways in which scanners depart from the standard
        for path in filter(os.path.isfile, files):
            with path.open("rb") as file:
                try:
                    found = _slices_in(file, path, kinds) if _starts_like_dicom(file) else []
                except InputError:
                    raise
                except Exception as error:  # pydicom has no one error for a broken file
                    raise InputError(f"{path} is a damaged DICOM file.") from error
            # Some anonymisers give every file the same UID.
            slices |= {(one.uid or path, one.frame, one.position, one.kind): one for one in found}
    return list(slices.values())


def _starts_like_dicom(file: BinaryIO) -> bool:
    """Old archives leave out the preamble, and start with one of the first tags of group 2 or 8."""
    start = file.read(512)
    file.seek(0)
    return start[128:132] == b"DICM" or (start[:4] in FIRST_TAGS and b"1.2.840.10008" in start)


def _slices_in(file: BinaryIO, path: Path, kinds: dict[object, Kind]) -> list[Slice]:
    key, raw, offset = _skimmed(file)
    if key in kinds:
        return [_slice(path, kinds[key], raw, offset)]
    image = pydicom.dcmread(file, stop_before_pixels=True, specific_tags=SHARED + OWN + MULTI_FRAME, force=True)
    if "Rows" not in image:
        if image.file_meta.get("MediaStorageSOPClassUID") in (CTImageStorage, EnhancedCTImageStorage):
            raise EOFError
        return []
    syntax = image.file_meta.get("TransferSyntaxUID") or ImplicitVRLittleEndian
    is_ct = image.get("Modality") == "CT"
    offset = _pixel_offset(file) if is_ct and syntax in PLAIN else None
    raw = {int(tag): element.value for tag, element in image.items()}
    if is_ct and "PerFrameFunctionalGroupsSequence" in image:
        return enhanced_frames(image, path, raw.get(UID) or b"", syntax, offset)
    first = _slice(path, kind_from(values_in([image]), syntax), raw, offset)
    if is_ct and first.position and int(image.get("NumberOfFrames") or 1) > 1:
        return plain_frames(image, first)
    if key:
        kinds[key] = first.kind
    return [first]


def _skimmed(file: BinaryIO) -> tuple[object, dict[int, Any], int | None]:
    """The shared values as one key, all values as bytes, and the pixels' offset; or no key for an unusual file.

    Building each file's dataset would take several times as long as reading its pixels.
    """
    with suppress(Exception), mmap(file.fileno(), 0, access=ACCESS_READ) as content:  # the full read says what is wrong
        view: Any = content
        view.seek(132)
        meta = data_element_generator(view, False, True, lambda tag, *_: tag >> 16 != 2, specific_tags=[SYNTAX])
        syntax = b"".join(element.value or b"" for element in meta).strip(b"\0 ").decode()
        if syntax in ("", DeflatedExplicitVRLittleEndian, ExplicitVRBigEndian):
            return None, {}, None
        body = data_element_generator(
            view, syntax == ImplicitVRLittleEndian, True, lambda tag, *_: tag >> 16 > 0x5100, specific_tags=SHARED + OWN
        )
        raw = {int(element.tag): element.value for element in body}
        offset = _pixel_offset(view) if syntax in PLAIN else None
        return (syntax, *map(raw.get, SHARED)), raw, offset
    return None, {}, None


def _slice(path: Path, kind: Kind, raw: dict[int, Any], offset: int | None) -> Slice:
    number, position = ((raw.get(tag) or b"").strip(b" \0") for tag in (NUMBER, POSITION))
    corner = tuple(map(float, position.split(b"\\"))) if position else ()
    return Slice(path, kind, raw.get(UID) or b"", int(float(number)) if number else None, corner, offset)


def _pixel_offset(file: BinaryIO) -> int | None:
    """From the start of the element, where pydicom has stopped."""
    start, head = file.tell(), file.read(12)
    if head[:4] != PIXEL_DATA:
        raise EOFError
    size = 12 if head[4:8] in (b"OW\0\0", b"OB\0\0") else 8
    is_encapsulated = struct.unpack("<i", head[size - 4 : size]) == (-1,)
    return None if is_encapsulated else start + size
