"""Measures a whole cohort, and then steps through it for review."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import qt

from LungStudyLib.batch.review_toolbar import ReviewToolbar
from LungStudyLib.tab import Tab
from lungworkup.schema.batch import Settings, read_batch
from lungworkup.schema.errors import InputError
from lungworkup.schema.radiomics import NODULE
from lungworkup.schema.results import TABLE_FILE
from LungWorkupLib import application
from LungWorkupLib.widgets.export import open_report
from LungWorkupLib.widgets.section import plain_label, side_by_side
from LungWorkupLib.widgets.table_picker import path_box
from NoduleRiskLib.batch_review import case_of


class BatchTab(Tab):
    """Takes its settings from the batch in the results folder, so that Run resumes that as it was started."""

    title = "Batch and review"

    def __init__(self) -> None:
        super().__init__()
        self._settings: Settings | None = None
        self.cohort = qt.QLineEdit()
        self.cohort.placeholderText = "A table with the columns case and ct, or a folder of patients"
        self.choose_table, self.choose_folder = qt.QPushButton("Table…"), qt.QPushButton("Folder…")
        self.out = path_box("A new folder, or an earlier batch's to resume, update or review it.")
        self.models = qt.QLineEdit()
        self.models.placeholderText, self.models.clearButtonEnabled = "The bundled ones", True
        self.models.text = "; ".join(
            filter(None, map(application.setting, (application.MODEL_SETTING, application.DETECTOR_SETTING)))
        )
        self.choose_models = qt.QPushButton("Files…")
        self.predictions, self.radiomics, self.bone = map(qt.QCheckBox, ("Predictions", "Radiomics", "Bone lesions"))
        self.predictions.checked = True
        self.run_button = qt.QPushButton("Run")
        self.run_button.toolTip = "Measures the cases that are new or have changed. Reviews are kept."
        self.table_button, self.sheet_button = qt.QPushButton("Open table"), qt.QPushButton("Contact sheet")
        self.review_button = qt.QPushButton("Review")
        self.review_button.toolTip = "Step through the cases, correcting their outlines and signs."
        self.summary = plain_label()
        self.toolbar = ReviewToolbar(self.bar, self._show_batch)

        self.form.addRow("Cohort:", side_by_side(self.cohort, self.choose_table, self.choose_folder))
        self.form.addRow("Results:", self.out)
        self.form.addRow("Models:", side_by_side(self.models, self.choose_models))
        self.form.addRow("Add:", side_by_side(self.predictions, self.radiomics, self.bone))
        self.form.addRow(side_by_side(self.run_button, self.table_button, self.sheet_button, self.review_button))
        self.form.addRow(self.summary)

        self.choose_table.clicked.connect(self.slot(self._ask_for_table))
        self.choose_folder.clicked.connect(self.slot(self._ask_for_folder))
        self.choose_models.clicked.connect(self.slot(self._ask_for_models))
        self.out.connect("currentPathChanged(QString)", self.slot(self._take_over_batch))
        self.run_button.clicked.connect(self.slot(self._run))
        self.table_button.clicked.connect(self.slot(self._open_table))
        self.sheet_button.clicked.connect(self.slot(lambda: open_report(Path(self.out.currentPath))))
        self.review_button.clicked.connect(self.slot(self.toolbar.go_on))
        self._show_batch()

    def enter(self) -> None:
        if not self.out.currentPath and (case := case_of(self.toolbar.review.volume)):
            self.out.currentPath = case.out
        self.toolbar.update()

    def cleanup(self) -> None:
        self.bar.close()
        self.toolbar.cleanup()

    def _ask_for_table(self) -> None:
        tables = "Tables (*.csv *.xlsx *.tsv *.txt)"
        self._chosen(qt.QFileDialog.getOpenFileName(self.widget, "The cohort's table", "", tables))

    def _ask_for_folder(self) -> None:
        self._chosen(qt.QFileDialog.getExistingDirectory(self.widget, "The folder of patients"))

    def _ask_for_models(self) -> None:
        if files := qt.QFileDialog.getOpenFileNames(self.widget, "Your own models", "", "Models (*.safetensors)"):
            self.models.text = "; ".join(files)

    def _chosen(self, cohort: str) -> None:
        if cohort:
            self.out.currentPath = self.out.currentPath or f"{Path(cohort).with_suffix('')} results"
            self.cohort.text = cohort

    def _take_over_batch(self) -> None:
        self._settings = None
        self._show_batch()
        if self.out.currentPath and (batch := read_batch(self.out.currentPath)):
            self._settings = settings = batch.settings
            self.cohort.text, self.models.text = batch.source, "; ".join(settings.models)
            self.predictions.checked, self.bone.checked = settings.predictions, settings.bone
            self.radiomics.checked = bool(settings.regions)

    def _show_batch(self) -> None:
        self.toolbar.show(None, "")
        self.table_button.enabled = self.sheet_button.enabled = self.review_button.enabled = False
        self.summary.visible = False
        if self.bar.is_busy or not self.out.currentPath or (batch := read_batch(self.out.currentPath)) is None:
            return
        unfinished = "This batch has not finished. Run goes on from where it was."
        self.summary.text = " ".join([f"{batch.summary}.", *batch.notes]) if batch.is_finished else unfinished
        self.summary.visible = True
        if batch.is_finished:
            self.table_button.enabled = self.sheet_button.enabled = self.review_button.enabled = True
            self.toolbar.show(batch, self.out.currentPath)

    def _set_busy(self, is_busy: bool) -> None:
        inputs: list[Any] = [self.cohort, self.choose_table, self.choose_folder, self.out, self.run_button]
        for widget in (*inputs, self.models, self.choose_models, self.predictions, self.radiomics, self.bone):
            widget.enabled = not is_busy
        self.slot(self._show_batch)()

    def _run(self) -> None:
        if not (self.cohort.text and self.out.currentPath):
            self.bar.report(InputError("Choose a cohort, and a folder for the results."))
            return
        settings = self._settings or Settings()
        self._settings = settings = replace(
            settings,
            models=[path.strip() for path in self.models.text.split(";") if path.strip()],
            predictions=self.predictions.checked,
            regions=(settings.regions or [NODULE]) if self.radiomics.checked else [],
            params=settings.params if self.radiomics.checked else None,
            bone=self.bone.checked,
        )
        arguments = ["batch", self.cohort.text, "--out", self.out.currentPath, *settings.as_arguments()]
        self.bar.run("Starting the batch", arguments, lambda _: None)

    def _open_table(self) -> None:
        qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(Path(self.out.currentPath, TABLE_FILE))))
