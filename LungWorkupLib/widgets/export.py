"""Saving the report from the panel."""

from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from lungworkup.schema import bone
from lungworkup.schema.change import FOLLOW_UP_FILES
from lungworkup.schema.results import DICOM_FILES, REPORT_FILE, RESULT_FILES


def ask_for_folder(parent: Any) -> Path | None:
    chosen = qt.QFileDialog.getExistingDirectory(parent, _("Folder for the report, table and outlines"))
    if not chosen:
        return None
    names = *RESULT_FILES, *DICOM_FILES, *FOLLOW_UP_FILES, *bone.RESULT_FILES
    is_taken = any(Path(chosen, name).exists() for name in names)
    if is_taken and not slicer.util.confirmOkCancelDisplay(_("This folder already holds a report. Replace it?")):
        return None
    return Path(chosen)


def ask_for_table(parent: Any) -> Path | None:
    dialog = qt.QFileDialog(parent, _("Save the features of every nodule"), "radiomics.csv", "CSV (*.csv)")
    dialog.acceptMode, dialog.defaultSuffix = qt.QFileDialog.AcceptSave, "csv"
    chosen = Path(dialog.selectedFiles()[0]) if dialog.exec_() else None
    dialog.deleteLater()
    return chosen


def open_report(folder: Path) -> None:
    qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(folder / REPORT_FILE)))
