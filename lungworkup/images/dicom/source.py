"""The DICOM images that a scan was read from. Their identifiers go nowhere but into our DICOM objects."""

from datetime import date

import pydicom
from pydicom.valuerep import DA

from lungworkup.images.scan import Scan


def is_from_dicom(scan: Scan) -> bool:
    return bool(scan.files or scan.header.slice_corners or scan.header.slice_thickness_mm)


def default_title(scan: Scan, name: str) -> str:
    """The name of a file or volume, except for DICOM, whose folders and series are often named after the patient."""
    return "" if is_from_dicom(scan) else name


def study_date(scan: Scan) -> date | None:
    try:
        return DA(header_field(scan, "StudyDate"))
    except ValueError:
        return None


def have_different_patient_ids(first: Scan, second: Scan) -> bool:
    ids = {header_field(scan, "PatientID") for scan in (first, second)}
    return len(ids) == 2 and all(ids)


def header_field(scan: Scan, keyword: str) -> str:
    header = pydicom.dcmread(scan.files[0], specific_tags=[keyword], force=True) if scan.files else pydicom.Dataset()
    return str(header.get(keyword) or "")
