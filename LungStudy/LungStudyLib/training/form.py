"""The choices of the section "Train and evaluate", and the command line that they come to."""

import shlex
from collections.abc import Sequence
from pathlib import Path

import qt

from LungStudyLib.table_picker import ColumnBox, TablePicker
from LungStudyLib.training.kinds import EVALUATE, KINDS, PREDICT
from lungworkup.schema.columns import NUMBER, YES_OR_NO, Column
from lungworkup.schema.errors import InputError
from LungWorkupLib.widgets.section import plain_label
from LungWorkupLib.widgets.table_picker import (
    MODELS,
    TickList,
    narrow_box,
    path_box,
    path_in,
    show_row,
)


class TrainingForm:
    def __init__(self, kinds: Sequence[str]) -> None:
        self._kinds = kinds
        self._columns: Sequence[Column] = ()
        self.widget = qt.QWidget()
        self._rows = rows = qt.QFormLayout(self.widget)
        rows.setContentsMargins(0, 0, 0, 0)
        self.kind_box, self.explanation = narrow_box(), plain_label()
        self.kind_box.addItems([KINDS[kind].title for kind in kinds])
        self.label = ColumnBox("The outcome.")
        self.positive = TickList("The label's values that mean yes. All others mean no.", lines=3)
        self.patient = ColumnBox("A patient's rows stay together in splits and resamples.", "Found by its name")
        self.scores = TickList("A higher score means the outcome.")
        self.variables = TickList("For the baseline table, Spearman's r and logistic regression.")
        self.predictors = TickList("With none ticked, the paper's, from the columns of a batch.")
        self.sealed = qt.QCheckBox("Leave the test set unseen for now")
        self.model = path_box("Empty: the bundled model of malignancy suspicion.", MODELS)
        self.out = path_box("For the report and the model.")
        self.more = qt.QLineEdit()
        self.more.placeholderText = "As on the command line: --seed 1"
        self._fields = {
            "label": ("Label:", self.label.widget),
            "positive": ("Means yes:", self.positive.widget),
            "patient": ("Patient:", self.patient.widget),
            "score": ("Scores:", self.scores.widget),
            "variables": ("Variables:", self.variables.widget),
            "columns": ("Predictors:", self.predictors.widget),
            "model": ("Model:", self.model),
            "sealed": ("", self.sealed),
        }
        rows.addRow("Task:", self.kind_box)
        rows.addRow(self.explanation)
        self.table = TablePicker(rows, self._offer)
        for title, field in (*self._fields.values(), ("Output folder:", self.out), ("More options:", self.more)):
            rows.addRow(title, field)
        self.kind_box.connect("currentIndexChanged(int)", lambda _: self._show_kind())
        self.kind_box.connect("currentIndexChanged(int)", lambda _: self.more.clear())
        self.label.widget.connect("currentIndexChanged(int)", lambda _: self._show_label())
        self._show_kind()

    @property
    def kind(self) -> str:
        return self._kinds[self.kind_box.currentIndex]

    @property
    def folder(self) -> Path:
        return path_in(self.out, "an output folder")

    def arguments(self) -> list[str]:
        table, options = self.table.table, KINDS[self.kind].options
        if "label" in options and not self.label.chosen:
            raise InputError("Choose the label.")
        if "positive" in options and self.positive.items and not self.positive.chosen:
            raise InputError("Tick the label's values that mean yes.")
        chosen: dict[str, Sequence[str | None]] = {
            "label": [self.label.chosen],
            "positive": self.positive.chosen,
            "patient": [self.patient.chosen],
            "score": self.scores.chosen,
            "variables": self.variables.chosen,
            "columns": self.predictors.chosen,
            "model": [self.model.currentPath and str(path_in(self.model, "a model file"))],
        }
        # With the equals sign, a column named like an option is still a column.
        given = [f"--{option}={value}" for option in options for value in chosen.get(option, ()) if value]
        if "sealed" in options and self.sealed.checked:
            given.append("--sealed")
        command = [self.kind] if self.kind in (EVALUATE, PREDICT) else ["train", self.kind]
        return [*command, str(table), *given, *_words(self.more.text), "--out", str(self.folder)]

    def _offer(self, columns: Sequence[Column]) -> None:
        self._columns = columns
        self.scores.offer(column.name for column in columns if column.kind in (NUMBER, YES_OR_NO))
        for chooser in (self.patient, self.variables, self.predictors):
            chooser.offer(column.name for column in columns)
        self._show_kind()

    def _show_kind(self) -> None:
        kind = KINDS[self.kind]
        self.explanation.text = kind.explanation
        for option, (_, field) in self._fields.items():
            show_row(self._rows, field, option in kind.options)
        takes_any = "positive" in kind.options
        self.label.offer(c.name for c in self._columns if c.kind == YES_OR_NO or (takes_any and len(c.values) > 1))
        self._show_label()

    def _show_label(self) -> None:
        label = next((column for column in self._columns if column.name == self.label.chosen), None)
        self.positive.offer(label.values if label and label.kind != YES_OR_NO else ())
        show_row(self._rows, self.positive.widget, bool(self.positive.items))


def _words(text: str) -> list[str]:
    """Split as a shell would, but for backslashes, which Windows has in its paths."""
    words = shlex.shlex(text, posix=True)
    words.whitespace_split, words.escape, words.commenters = True, "", ""
    try:
        return list(words)
    except ValueError as error:
        raise InputError("A quotation mark in 'More options' is never closed.") from error
