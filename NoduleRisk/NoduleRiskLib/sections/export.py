"""Results that leave Slicer: the paragraph for a radiology report, and DICOM."""

from functools import partial

import qt

from LungWorkupLib.nodule_logic import NoduleLogic
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.widgets.nodule_section import NoduleHost
from LungWorkupLib.widgets.section import side_by_side
from NoduleRiskLib.clinical_logic import Assessed
from NoduleRiskLib.sections.assessed import AssessedSection, Assessor

LINES_SHOWN = 12


class ExportSection(AssessedSection):
    title = "Report text and DICOM"

    def __init__(self, host: NoduleHost, assessor: Assessor, logic: NoduleLogic) -> None:
        super().__init__(host, assessor)
        self._logic = logic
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
        self.dicom_button.connect("clicked()", host.working(self._save))

    def fill(self, assessed: Assessed | None) -> None:
        if (text := assessed.paragraph if assessed else "") != self.paragraph.plainText:
            self.paragraph.plainText = text
        self.copy_button.enabled = assessed is not None
        self.dicom_button.enabled = bool(self.store and self.store.ids)

    def _copy(self) -> None:
        qt.QApplication.clipboard().setText(self.paragraph.plainText)
        self.activity.say("The findings are on the clipboard.")

    def _save(self, volume: Node) -> None:
        self.host.save_report(partial(self._logic.start_export, volume, dicom=True), then_open=False)
