"""DICOM files that outline structures: segmentations and radiotherapy structure sets."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

import pydicom

from lungworkup.images.dicom.folder import files_under
from lungworkup.images.dicom.headers import is_dicom
from lungworkup.images.dicom.rtstruct import structures_in
from lungworkup.images.dicom.seg import segments_in_seg
from lungworkup.images.errors import IdentifyingError
from lungworkup.images.scan import Header
from lungworkup.images.segment_choice import MaskFile
from lungworkup.images.volume import Volume
from lungworkup.schema.errors import InputError

READERS = {"SEG": segments_in_seg, "RTSTRUCT": structures_in}
OUR_MANUFACTURER = "LungWorkup"
FILES_LISTED = 10


def read_dicom_outlines(source: Path, ct: Volume | None, header: Header) -> MaskFile:
    """From such a file, or a folder that holds exactly one."""
    path = _only_one_in(source) if source.is_dir() else source
    with _as_damaged(source):
        dataset = pydicom.dcmread(path, force=True)
        if (modality := dataset.get("Modality")) not in READERS:
            raise InputError(f"{source} is DICOM of modality {modality}, and a mask must be SEG or RTSTRUCT.")
        frames = {roi.get("ReferencedFrameOfReferenceUID") for roi in dataset.get("StructureSetROISequence", [])}
        frames = set(filter(None, frames or [dataset.get("FrameOfReferenceUID")]))
        if header.frame_of_reference and frames and header.frame_of_reference not in frames:
            raise InputError(f"{source} outlines another scan: its frame of reference is not the CT's.")
        entries = READERS[modality](dataset, ct, header)

    return MaskFile(
        str(source),
        [replace(entry, load=cache(_as_damaged(source)(entry.load))) for entry in entries],
        is_ours=dataset.get("Manufacturer") == OUR_MANUFACTURER,
        is_structure_set=modality == "RTSTRUCT",
    )


def _only_one_in(folder: Path) -> Path:
    def modality(path: Path) -> object:
        with _as_damaged(folder):
            header = pydicom.dcmread(path, stop_before_pixels=True, force=True, specific_tags=["Modality"])
            return header.get("Modality")

    found = [path for path in files_under(folder) if is_dicom(path) and modality(path) in READERS]
    if not found:
        raise InputError(f"{folder} is a folder without a DICOM SEG or RTSTRUCT, so give the mask's own file.")
    if len(found) > 1:
        listing = ": " + ", ".join(str(path.relative_to(folder)) for path in found[:FILES_LISTED])
        raise IdentifyingError(f"{folder} holds {len(found)} masks, so give the file of one{listing}.", {listing: ""})
    return found[0]


@contextmanager
def _as_damaged(source: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # of the many small departures from the standard
            yield
    except (InputError, MemoryError, PermissionError):
        raise
    except Exception as error:  # pydicom has no one error for a broken file
        raise InputError(f"{source} is a damaged or incomplete DICOM SEG or RTSTRUCT.") from error
