"""The organiser's form for `lungworkup reader-study create`."""

from collections.abc import Sequence
from pathlib import Path

import ctk
import qt

from LungStudyLib.table_picker import ColumnBox, TablePicker
from lungworkup.schema.columns import NUMBER, TEXT, YES_OR_NO, Column
from lungworkup.schema.errors import InputError
from lungworkup.schema.reader_study import BUNDLED, LESIONS, MAX_WASHOUT_DAYS, QUESTIONS, WASHOUT_DAYS
from LungWorkupLib.widgets.table_picker import (
    MODELS,
    TickList,
    narrow_box,
    path_box,
    path_in,
    show_row,
)

SOURCES = NONE, FILE, OWN, COLUMNS = "None: one round", "A model file", "The bundled model", "Columns of the table"


class NewStudyForm:
    def __init__(self, task: str, question: str) -> None:
        self._task = task
        self.widget = ctk.ctkCollapsibleGroupBox()
        self.widget.title = "New study"
        self._rows = rows = qt.QFormLayout(self.widget)
        nothing = "From the column 'mask'" if task == LESIONS else "Choose a column"
        self.label = ColumnBox("Readers never see it.", nothing)
        self.question = qt.QLineEdit(question or QUESTIONS[task])
        self.shown = TickList("Readers see these cells in every round, such as age or lobe.", lines=3)
        self.test_only = qt.QCheckBox("Only the rows whose split is 'test'")
        self.source = narrow_box()
        self.source.addItems(SOURCES)
        self.model = path_box("Its output is computed now, once for all readers.", MODELS)
        self.score = ColumnBox("A higher score means the outcome.", "None")
        self.outlines = ColumnBox("A mask file for each case, with what the model outlined.", "None")
        self.threshold = qt.QDoubleSpinBox()
        self.threshold.setRange(-1e6, 1e6)
        self.threshold.decimals, self.threshold.singleStep, self.threshold.value = 4, 0.05, 0.5
        self.washout = qt.QSpinBox()
        self.washout.setRange(0, MAX_WASHOUT_DAYS)
        self.washout.value, self.washout.suffix = WASHOUT_DAYS, " days"
        self.washout.toolTip = "From a reader's last unassisted answer until the assisted round opens."
        self.out = path_box("A new folder, which gets a copy of each scan.")
        self.create_button = qt.QPushButton("Create the study")
        self.table = TablePicker(rows, self._offer, "With the columns case and ct, and mask or x, y, z.")
        rows.addRow("Truth:", self.label.widget)
        rows.addRow("Question:", self.question)
        rows.addRow("Tell readers:", self.shown.widget)
        rows.addRow("", self.test_only)
        rows.addRow("Assistance:", self.source)
        rows.addRow("Model:", self.model)
        rows.addRow("Score:", self.score.widget)
        rows.addRow("Threshold:", self.threshold)
        rows.addRow("Outlines:", self.outlines.widget)
        rows.addRow("Washout:", self.washout)
        rows.addRow("Folder:", self.out)
        rows.addRow(self.create_button)
        self.source.connect("currentIndexChanged(int)", lambda _: self._show_source())
        self._offer([])
        self._show_source()
        self.widget.collapsed = True

    @property
    def folder(self) -> Path:
        return path_in(self.out, "a folder for the study")

    def arguments(self) -> list[str | Path]:
        table, source = self.table.table, self.source.currentText
        if not self.label.chosen and self._task != LESIONS:
            raise InputError("Choose the truth, which is a column of yes and no, or of 1 and 0.")
        options = {"task": self._task, "label": self.label.chosen, "question": self.question.text}
        options |= {"washout-days": str(self.washout.value), "split": "test" if self.test_only.checked else "all"}
        if source == COLUMNS:
            if not (self.score.chosen or self.outlines.chosen):
                raise InputError("Choose the column with the model's score, or with its outlines.")
            options |= {"score": self.score.chosen, "outlines": self.outlines.chosen}
            options["threshold"] = str(self.threshold.value)
        elif source != NONE:
            options["model"] = BUNDLED if source == OWN else str(path_in(self.model, "a model file"))
        given = [*options.items(), *(("show", column) for column in self.shown.chosen)]
        return ["reader-study", "create", table, *(f"--{name}={v}" for name, v in given if v), "--out", self.folder]

    def _offer(self, columns: Sequence[Column]) -> None:
        for chooser, kind in ((self.label, YES_OR_NO), (self.score, NUMBER), (self.outlines, TEXT)):
            chooser.offer(column.name for column in columns if column.kind == kind)
        self.shown.offer(column.name for column in columns)
        splits = [value.lower() for column in columns if column.name.lower() == "split" for value in column.values]
        self.test_only.enabled = self.test_only.checked = "test" in splits

    def _show_source(self) -> None:
        source = self.source.currentText
        show_row(self._rows, self.model, source == FILE)
        show_row(self._rows, self.washout, source != NONE)
        for field in (self.score.widget, self.threshold, self.outlines.widget):
            show_row(self._rows, field, source == COLUMNS)
