"""Results that leave Slicer: the paragraph for a radiology report, and DICOM."""

from typing import TYPE_CHECKING

import qt

from LungWorkupLib.widgets.export import ask_for_folder
from LungWorkupLib.widgets.section import side_by_side
from NoduleRiskLib.clinical_logic import Assessed
from NoduleRiskLib.sections.assessed_section import AssessedSection

if TYPE_CHECKING:
    from NoduleRiskLib.panel import NoduleRiskPanel

LINES_SHOWN = 9


class ExportSection(AssessedSection):
    title = "Report text and DICOM"

    def __init__(self, panel: "NoduleRiskPanel") -> None:
        super().__init__(panel)
        self.paragraph = qt.QPlainTextEdit()
        self.paragraph.readOnly = True
        self.paragraph.setFixedHeight(LINES_SHOWN * self.paragraph.fontMetrics().lineSpacing() + 12)
        self.copy_button = qt.QPushButton("Copy")
        self.copy_button.toolTip = "Copy these findings, to paste into a radiology report."
        self.dicom_button = qt.QPushButton("Save with DICOM…")
        self.dicom_button.toolTip = (
            "Save the report, table and outlines, and with them a DICOM SEG and SR in the CT's study. "
            "Those two carry the patient's identifiers."
        )
        self.form.addRow(self.paragraph)
        self.form.addRow(side_by_side(self.copy_button, self.dicom_button))
        self.copy_button.connect("clicked()", self.slot(self._copy))
        self.dicom_button.connect("clicked()", self.slot(lambda: self.activity.with_packages(self.slot(self._save))))

    def fill(self, assessed: Assessed | None) -> None:
        if (text := assessed.paragraph if assessed else "") != self.paragraph.plainText:
            self.paragraph.plainText = text
        self.copy_button.enabled = assessed is not None
        self.dicom_button.enabled = bool(self.store and self.store.ids)

    def _copy(self) -> None:
        qt.QApplication.clipboard().setText(self.paragraph.plainText)
        self.activity.say("The findings are on the clipboard.")

    def _save(self) -> None:
        if (store := self.store) and (folder := ask_for_folder(self.widget)):
            future = self.logic.start_export(store.scan.volume, folder, dicom=True)
            self.activity.watch(future, lambda _: self.activity.say(f"Saved in {folder}."))
