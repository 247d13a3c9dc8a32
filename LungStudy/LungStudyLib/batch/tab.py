"""The tab that measures a whole cohort, lists its cases, and starts their review."""

from pathlib import Path

import qt
import slicer
from slicer.i18n import tr as _
from slicer.util import VTKObservationMixin

from LungStudyLib.batch.case_list import CaseList
from LungStudyLib.batch.review_toolbar import ReviewToolbar
from LungStudyLib.batch.settings_form import SettingsForm
from LungStudyLib.tab import Latest, Tab
from lungworkup.schema.batch import read_batch
from lungworkup.schema.errors import InputError
from lungworkup.schema.results import TABLE_FILE
from LungWorkupLib.widgets.export import open_report
from LungWorkupLib.widgets.form_fields import TABLES, path_box, path_in, typed_path
from LungWorkupLib.widgets.section import plain_label, side_by_side
from NoduleRiskLib.batch_review import case_of


class BatchTab(Tab):
    """Takes its settings from the batch in the results folder, so that Run resumes that as it was started."""

    def __init__(self, latest: Latest) -> None:
        super().__init__(_("Batch"), latest)
        self.cohort = qt.QLineEdit()
        self.cohort.placeholderText = _("A table with case and ct, or a folder")
        self.choose_table, self.choose_folder = qt.QPushButton(_("Table…")), qt.QPushButton(_("Folder…"))
        self.out = path_box(_("A new folder, or an earlier batch's to resume, update or review it."))
        self.toolbar = ReviewToolbar(self.bar, self._show_batch)
        self.summary, self.cases = plain_label(), CaseList(self.slot(self._review_chosen))
        self.form.addRow(plain_label(_("Measures every scan of a cohort into one table, for you to review.")))
        self.form.addRow(_("Cohort:"), side_by_side(self.cohort, self.choose_table, self.choose_folder))
        self.form.addRow(_("Results:"), self.out)
        self.settings = SettingsForm(self.form)
        self.form.addRow(self.summary)
        self.form.addRow(self.cases.widget)
        self.table_button = self.add_button(_("Open table"), _("A row for each nodule."), self._open_table)
        self.sheet_button = self.add_button(
            _("Contact sheet"), _("Every outline on one page."), lambda: open_report(typed_path(self.out))
        )
        self.review_button = self.add_button(
            _("Review"), _("Step through the cases, correcting their outlines and signs."), self.toolbar.go_on
        )
        self.run_button = self.add_button(
            _("Run"), _("Measures the cases that are new or have changed. Reviews are kept."), self._run, is_main=True
        )

        self.choose_table.clicked.connect(self.slot(self._ask_for_table))
        self.choose_folder.clicked.connect(self.slot(self._ask_for_folder))
        self.out.connect("currentPathChanged(QString)", self.slot(self._take_over_batch))
        # The toolbar follows the scene in every module, once the scene has finished changing.
        self._soon, self._observer, scene = qt.QTimer(self.widget), VTKObservationMixin(), slicer.mrmlScene
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(self.slot(self.enter))
        for event in (scene.NodeRemovedEvent, scene.EndCloseEvent, scene.EndImportEvent):
            self._observer.addObserver(scene, event, self._scene_changed)
        self._show_batch()

    def enter(self) -> None:
        if not self.out.currentPath and (case := case_of(self.toolbar.review.volume)):
            self.out.currentPath = case.out
        self.toolbar.update()

    def cleanup(self) -> None:
        super().cleanup()
        self._observer.removeObservers()
        self._soon.stop()
        self.toolbar.cleanup()

    def _scene_changed(self, *_event: object) -> None:
        self._soon.start(0)

    def _ask_for_table(self) -> None:
        self._chosen(qt.QFileDialog.getOpenFileName(self.widget, _("The cohort's table"), "", TABLES))

    def _ask_for_folder(self) -> None:
        self._chosen(qt.QFileDialog.getExistingDirectory(self.widget, _("The folder of patients")))

    def _chosen(self, cohort: str) -> None:
        if cohort:
            self.out.currentPath = self.out.currentPath or f"{Path(cohort).with_suffix('')} results"
            self.cohort.text = cohort

    def _take_over_batch(self) -> None:
        self._show_batch()
        if self.out.currentPath and (batch := read_batch(typed_path(self.out))):
            self.cohort.text = batch.source
            self.settings.show(batch.settings)

    def _show_batch(self) -> None:
        self._show_results(False)
        self.toolbar.show(None, "")
        self.summary.text, out = "", typed_path(self.out)
        if self.bar.is_busy or not self.out.currentPath or (batch := read_batch(out)) is None:
            return
        unfinished = _("This batch has not finished. Run goes on from where it was.")
        self.summary.text = " ".join([f"{batch.summary}.", *batch.notes]) if batch.is_finished else unfinished
        if batch.is_finished:
            self.latest.table = out / TABLE_FILE
            self.cases.show(batch.cases)
            self.toolbar.show(batch, str(out))
            self._show_results(True)

    def _show_results(self, are_there: bool) -> None:
        self.table_button.enabled = self.sheet_button.enabled = self.review_button.enabled = are_there
        self.cases.widget.visible = are_there

    def _set_busy(self, is_busy: bool) -> None:
        super()._set_busy(is_busy)
        self.run_button.enabled = not is_busy
        self.slot(self._show_batch)()

    def _run(self) -> None:
        if not (self.cohort.text and self.out.currentPath):
            raise InputError(_("Choose a cohort, and a folder for the results."))
        out, options = path_in(self.out, _("a folder for the results")), self.settings.chosen.as_arguments()
        self.bar.run(_("Starting the batch"), ["batch", self.cohort.text, "--out", out, *options], lambda _lines: None)

    def _review_chosen(self) -> None:
        self.toolbar.go_to(self.cases.chosen)

    def _open_table(self) -> None:
        qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(typed_path(self.out) / TABLE_FILE)))
