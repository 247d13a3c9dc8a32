"""The whole text for a radiology report, and the other ways to save: with DICOM, and for the tumour board."""

from functools import partial

import qt
from slicer.i18n import tr as _

from LungWorkupLib.nodule_logic import NoduleLogic
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.widgets.nodule_section import NoduleHost
from LungWorkupLib.widgets.section import plain_label, side_by_side
from NoduleRiskLib.clinical_logic import Assessed
from NoduleRiskLib.sections.assessed import AssessedSection, Assessor


class ExportSection(AssessedSection):
    title = _("Report")

    def __init__(self, host: NoduleHost, assessor: Assessor, logic: NoduleLogic) -> None:
        super().__init__(host, assessor)
        self._logic = logic
        self.paragraph = plain_label()
        self.paragraph.textInteractionFlags = qt.Qt.TextSelectableByMouse
        self.dicom_button = qt.QPushButton(_("Save with DICOM…"))
        self.dicom_button.toolTip = _(
            "Save the report, table and outlines, and with them a DICOM SEG and SR in the CT's study. "
            "Those two carry the patient's identifiers."
        )
        self.board_button = qt.QPushButton(_("For the tumour board…"))
        self.board_button.toolTip = _("Save one report of the nodules, pleura, growth, bones and stage.")
        self.identify_box = qt.QCheckBox(_("Name and ID"))
        self.identify_box.toolTip = _("Put the patient's name and ID on the report for the tumour board.")
        self.form.addRow(side_by_side(self.dicom_button, self.board_button, self.identify_box))
        self.form.addRow(self.paragraph)
        self.dicom_button.connect("clicked()", host.working(self._save_with_dicom))
        self.board_button.connect("clicked()", host.working(self._save_for_the_board))

    def put_tools_away(self) -> None:
        self.identify_box.checked = False

    def fill(self, assessed: Assessed | None) -> None:
        self.paragraph.text = assessed.paragraph if assessed else ""
        self.dicom_button.enabled = bool(self.store and self.store.ids)
        self.board_button.enabled = self.store is not None

    def _save_with_dicom(self, volume: Node) -> None:
        self.host.save_report(partial(self._logic.start_export, volume, dicom=True), then_open=False)

    def _save_for_the_board(self, volume: Node) -> None:
        self.host.save_report(partial(self._logic.start_export_workup, volume, identify=self.identify_box.checked))
