"""The organiser's tab for `lungworkup reader-study create`."""

from collections.abc import Callable, Sequence
from pathlib import Path

import qt
from slicer.i18n import tr as _

from LungStudyLib.choices import AnyOf, OneOf
from LungStudyLib.tab import Latest, Tab
from LungStudyLib.table_picker import TablePicker, sets_in
from lungworkup.schema.columns import NUMBER, TEXT, YES_OR_NO, Column
from lungworkup.schema.errors import InputError
from lungworkup.schema.reader_study import BUNDLED, LESIONS, MAX_WASHOUT_DAYS, QUESTIONS, SCALE, WASHOUT_DAYS
from LungWorkupLib.widgets.form_fields import MODELS, narrow_box, path_box, path_in, show_row
from LungWorkupLib.widgets.section import plain_label

SOURCES = NONE, FILE, OWN, COLUMNS = (
    _("None: one round"),
    _("A model file"),
    _("The bundled model"),
    _("Columns of the table"),
)
# Each kind of study: what its readers do, and the question that is proposed.
TASKS = {
    _("Rate a nodule's pleural invasion"): (SCALE, QUESTIONS[SCALE]),
    _("Rate a nodule's malignancy"): (SCALE, _("Is this nodule malignant?")),
    _("Mark bone lesions"): (LESIONS, QUESTIONS[LESIONS]),
}


class NewStudyTab(Tab):
    def __init__(self, latest: Latest, on_made: Callable[[Path, str], object]) -> None:
        super().__init__(_("New reader study"), latest)
        self._on_made, rows = on_made, self.form
        self.task, self.source, self.question = narrow_box(), narrow_box(), qt.QLineEdit()
        self.task.addItems(list(TASKS))
        self.source.addItems(SOURCES)
        self.label = OneOf(_("Readers never see it. For lesions, the column 'mask' will do."), _("Choose a column"))
        self.shown = AnyOf(_("Readers see these cells in every round, such as age or lobe."), _("Nothing"))
        self.split = OneOf(_("A model does too well on the cases that it was trained on."), _("All rows"))
        self.model = path_box(_("Its output is computed now, once for all readers."), MODELS)
        self.score = OneOf(_("A higher score means the outcome."))
        self.outlines = OneOf(_("A mask file for each case, with what the model outlined."))
        self.threshold = qt.QDoubleSpinBox()
        self.threshold.setRange(-1e6, 1e6)
        self.threshold.decimals, self.threshold.singleStep, self.threshold.value = 4, 0.05, 0.5
        self.washout = qt.QSpinBox()
        self.washout.setRange(0, MAX_WASHOUT_DAYS)
        self.washout.value, self.washout.suffix = WASHOUT_DAYS, _(" days")
        self.washout.toolTip = _("From a reader's last unassisted answer until the assisted round opens.")
        self.out = path_box(_("A new folder, which gets a copy of each scan."))
        self._sets: Sequence[str] = ()

        rows.addRow(_("Task:"), self.task)
        rows.addRow(
            plain_label(_("Readers rate the same cases blinded, first without a model's help and then with it."))
        )
        self.table = TablePicker(rows, self._offer, _("With the columns case and ct, and mask or x, y, z."))
        rows.addRow(_("Truth:"), self.label.widget)
        rows.addRow(_("Set:"), self.split.widget)
        rows.addRow(_("Question:"), self.question)
        rows.addRow(_("Tell readers:"), self.shown.widget)
        rows.addRow(_("Assistance:"), self.source)
        rows.addRow(_("Model:"), self.model)
        rows.addRow(_("Score:"), self.score.widget)
        rows.addRow(_("Threshold:"), self.threshold)
        rows.addRow(_("Outlines:"), self.outlines.widget)
        rows.addRow(_("Washout:"), self.washout)
        rows.addRow(_("Folder:"), self.out)
        self.create_button = self.add_button(_("Create the study"), "", self._create, is_main=True)
        self.task.connect("currentIndexChanged(int)", self.slot(self._propose_question))
        self.source.connect("currentIndexChanged(int)", self.slot(self._show_source))
        self._offer([])
        self._propose_question()
        self._show_source()

    def enter(self) -> None:
        if not self.bar.is_busy:
            self.table.catch_up(self.latest.table)
            self.model.currentPath = self.model.currentPath or str(self.latest.model or "")

    def cleanup(self) -> None:
        super().cleanup()
        self.table.bar.close()

    def _set_busy(self, is_busy: bool) -> None:
        super()._set_busy(is_busy)
        self.create_button.enabled = not is_busy

    def _create(self) -> None:
        table, options, out = self.table.table, self._options(), path_in(self.out, _("a folder for the study"))
        given = [f"--{name}={value}" for name, values in options.items() for value in values if value]
        self.bar.run(
            _("Making the study"),
            ["reader-study", "create", table, *given, "--out", out],
            lambda printed: self._on_made(out, "\n".join(printed[-2:])),
        )

    def _options(self) -> dict[str, list[str]]:
        (task, _question), source = TASKS[self.task.currentText], self.source.currentText
        if not self.label.chosen and task != LESIONS:
            raise InputError(_("Choose the truth, which is a column of yes and no, or of 1 and 0."))
        options = {"task": [task], "label": self.label.chosen, "question": [self.question.text]}
        options |= {"washout-days": [str(self.washout.value)], "split": self.split.chosen or ["all"]}
        if source == COLUMNS:
            if not (self.score.chosen or self.outlines.chosen):
                raise InputError(_("Choose the column with the model's score, or with its outlines."))
            options |= {"score": self.score.chosen, "outlines": self.outlines.chosen}
            options["threshold"] = [str(self.threshold.value)]
        elif source != NONE:
            options["model"] = [BUNDLED if source == OWN else str(path_in(self.model, _("a model file")))]
        return options | {"show": self.shown.chosen}

    def _offer(self, columns: Sequence[Column]) -> None:
        for chooser, kind in ((self.label, YES_OR_NO), (self.score, NUMBER), (self.outlines, TEXT)):
            chooser.offer(column.name for column in columns if column.kind == kind)
        self.shown.offer(column.name for column in columns)
        self.split.offer(sets := sets_in(columns) or ())
        show_row(self.form, self.split.widget, bool(sets))
        if sets != self._sets and (tests := [name for name in sets if "test" in name.casefold()]):
            self.split.widget.currentText = tests[0]
        self._sets = sets

    def _propose_question(self) -> None:
        self.question.text = TASKS[self.task.currentText][1]

    def _show_source(self) -> None:
        source = self.source.currentText
        show_row(self.form, self.model, source == FILE)
        show_row(self.form, self.washout, source != NONE)
        for field in (self.score.widget, self.threshold, self.outlines.widget):
            show_row(self.form, field, source == COLUMNS)
