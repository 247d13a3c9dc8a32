"""The nodules as DICOM objects in the study of their CT: a Segmentation, and a TID 1500 measurement report."""

import io
import warnings
from collections.abc import Sequence
from pathlib import Path

from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import Nodule
from lungworkup.report.dicom.measurements import measurement_report
from lungworkup.report.dicom.patient import UTF_8
from lungworkup.report.dicom.segmentation import segmentation
from lungworkup.report.dicom.source import source_of
from lungworkup.schema.errors import InputError
from lungworkup.schema.results import DICOM_REPORT_FILE, DICOM_SEGMENTS_FILE


def write_dicom(scan: Scan, nodules: Sequence[Nodule], folder: Path) -> None:
    """Write both objects or neither. Any fault is an InputError, so that the caller can keep its other results."""
    contents = {DICOM_SEGMENTS_FILE: io.BytesIO(), DICOM_REPORT_FILE: io.BytesIO()}
    try:
        with warnings.catch_warnings(action="ignore"):  # of the small ways in which scanners depart from the standard
            source = source_of(scan)
            seg = segmentation(source, nodules)
            report = measurement_report(source, seg, nodules)
            for dataset, content in zip((seg, report), contents.values(), strict=True):
                dataset.SpecificCharacterSet = UTF_8
                dataset.save_as(content)
    except InputError:
        raise
    except Exception as error:  # highdicom has no one error, and its text may quote the patient's details
        raise InputError(f"The CT's headers do not allow DICOM results ({type(error).__name__}).") from error
    for name, content in contents.items():
        (folder / name).write_bytes(content.getvalue())
