"""The choices of the tabs "Train" and "Evaluate", and the command line that they come to."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import qt
from slicer.i18n import tr as _

from LungStudyLib.choices import Amount, AnyOf, Conditions, Field, File, OneOf, Switch
from LungStudyLib.table_picker import TablePicker, sets_in
from LungStudyLib.training.kinds import Kind
from lungworkup.schema.batch import BATCH_FILE
from lungworkup.schema.columns import NUMBER, TEXT, YES_OR_NO, Column
from lungworkup.schema.errors import InputError
from lungworkup.schema.radiomics import NODULE, SHELL, SHELL_RANGE_MM
from LungWorkupLib.widgets.form_fields import ANY_FILE, MODELS, narrow_box, path_box, path_in, show_row, typed_path
from LungWorkupLib.widgets.section import plain_label


class TrainingForm:
    def __init__(self, rows: Any, kinds: Sequence[Kind]) -> None:
        self._rows, self._kinds = rows, kinds
        self._columns: Sequence[Column] = ()
        self._proposed_folder = ""
        self.kind_box, self.explanation, self.more = narrow_box(), plain_label(), qt.QLineEdit()
        self.kind_box.addItems([kind.title for kind in kinds])
        self.more.placeholderText = _("As on the command line: --seed 1")
        self.out = path_box(_("For the report, with its tables and figures, and any model."))
        rows.addRow(_("Task:"), self.kind_box)
        rows.addRow(self.explanation)
        self.table = TablePicker(rows, self._offer)
        titled = self._make_fields()
        self.fields: dict[str, Any] = {option: field for option, (_title, field) in titled.items()}
        for title, field in titled.values():
            rows.addRow(title, field.widget)
        rows.addRow(_("Output folder:"), self.out)
        rows.addRow(_("More options:"), self.more)
        self.kind_box.connect("currentIndexChanged(int)", lambda _index: self._kind_chosen())
        self.fields["label"].widget.connect("currentIndexChanged(int)", lambda _index: self._show_rows())
        self._show_rows()

    @property
    def kind(self) -> Kind:
        return self._kinds[self.kind_box.currentIndex]

    @property
    def folder(self) -> Path:
        return path_in(self.out, _("an output folder"))

    def arguments(self) -> list[str]:
        table, chosen = self.table.table, {option: self.fields[option].chosen for option in self._shown_options}
        for option, refusal in (
            ("label", _("Choose the outcome.")),
            ("positive", _("Tick the outcome's values that mean yes.")),
            ("time", _("Choose the column with the time to the event or to the last follow-up.")),
        ):
            if option in chosen and not chosen[option]:
                raise InputError(refusal)
        chosen.pop("sets", None)  # the command finds them in the table
        if chosen.get("shell-mm"):
            chosen["region"] = [NODULE, SHELL]
        given = ["--sealed"] if chosen.pop("sealed", None) else []
        if readers := chosen.pop("agreement", None):
            given += ["--agreement", *readers]
        # With the equals sign, a column named like an option is still a column.
        given += [f"--{option}={value}" for option, values in chosen.items() for value in values]
        return [*self.kind.command, str(table), *given, *_words(self.more.text), "--out", str(self.folder)]

    def _make_fields(self) -> dict[str, tuple[str, Field]]:
        choose, changed = _("Choose a column"), self._show_rows
        params = _("A PyRadiomics parameter file. Empty: the usual features.")
        held_out = _("Cross-validation tests on every patient, and is far steadier. A column 'split' names test sets.")
        shell = _("Adds the radiomics of the lung around the nodule.")
        return {
            "model": (_("Model:"), File(_("Empty: the bundled model of malignancy suspicion."), MODELS, _("a model"))),
            "label": (_("Outcome:"), OneOf(_("What is to be predicted."), choose)),
            "positive": (_("Means yes:"), AnyOf(_("All other values mean no."), _("Tick the values"))),
            "time": (_("Time:"), OneOf(_("To the event, or to the last follow-up."), choose)),
            "clinical": (_("Clinical variables:"), AnyOf(_("Prespecified, such as age, sex and CEA."), "", changed)),
            "columns": (_("Predictors:"), AnyOf(_("Your own, instead of the paper's."), _("The paper's"))),
            "score": (_("Scores:"), AnyOf(_("Probabilities, measurements or readers' calls."))),
            "variables": (_("Variables:"), AnyOf(_("For the baseline table, and regression."), "", changed)),
            "regression": (_("Prespecified model:"), AnyOf(_("All of these stay in one regression."), "", changed)),
            "reference": (_("Reference levels:"), AnyOf(_("One for each variable."), _("The commonest"))),
            "group": (_("Compare groups:"), OneOf(_("Also compares the variables between these, such as sites."))),
            "agreement": (_("Agreement of:"), AnyOf(_("One measurement or sign by each reader: ICC or kappa."))),
            "params": (_("Radiomics file:"), File(params, ANY_FILE, _("a parameter file"))),
            "shell-mm": (_("Peritumoral shell:"), Amount(shell, SHELL_RANGE_MM[1], " mm", _("None"))),
            "sets": (_("Sets:"), NamedSets()),
            "test-share": (_("Hold out:"), Amount(held_out, 50, _("% of patients"), _("None: cross-validate"), 0.01)),
            "sealed": ("", Switch(_("Leave the test set unseen for now"))),
            "split": (_("Set:"), OneOf(_("The rows to evaluate, by the column 'split'."), _("The held-out rows"))),
            "where": (_("Only rows where:"), Conditions()),
            "by": (_("Subgroups:"), AnyOf(_("Also reports each category of these columns."))),
            "patient": (_("Patient:"), OneOf(_("A patient's rows stay together."), _("Found by its name"))),
        }

    def _offer(self, columns: Sequence[Column]) -> None:
        self._columns, fields, sets = columns, self.fields, sets_in(columns)
        filled = [column for column in columns if column.filled]
        categories = [column.name for column in filled if len(column.values) > 1]
        for option in ("clinical", "columns", "variables", "regression", "agreement", "patient"):
            fields[option].offer(column.name for column in filled)
        for option in ("label", "group", "by"):
            fields[option].offer(categories)
        fields["score"].offer(column.name for column in filled if column.kind != TEXT)
        fields["time"].offer(column.name for column in filled if column.kind == NUMBER)
        fields["split"].offer([*(sets or ()), "all"])
        fields["sets"].show(sets or ())
        fields["where"].offer(filled)
        self._show_rows()

    def _kind_chosen(self) -> None:
        self.more.clear()
        self._show_rows()

    @property
    def _shown_options(self) -> list[str]:
        has_sets = sets_in(self._columns) is not None
        applies = {"sets": has_sets, "split": has_sets, "test-share": not has_sets}
        applies |= {option: bool(self.fields[option].offered) for option in ("positive", "reference")}
        return [option for option in self.kind.options if applies.get(option, True)]

    def _show_rows(self) -> None:
        self.explanation.text = self.kind.explanation
        labels = [column for column in self._chosen_in("label") if column.kind != YES_OR_NO]
        self.fields["positive"].offer(value for column in labels for value in column.values)
        categories = [
            column for column in self._chosen_in("clinical", "variables", "regression") if column.kind == TEXT
        ]
        self.fields["reference"].offer(f"{column.name}={level}" for column in categories for level in column.values)
        shown = self._shown_options
        for option, field in self.fields.items():
            show_row(self._rows, field.widget, option in shown)
        self._propose_folder()

    def _chosen_in(self, *options: str) -> list[Column]:
        names = {name for option in options if option in self.kind.options for name in self.fields[option].chosen}
        return [column for column in self._columns if column.name in names]

    def _propose_folder(self) -> None:
        """Name a folder beside the table, or beside its batch, unless the user has chosen one."""
        if self._columns and self.out.currentPath in ("", self._proposed_folder):
            table = typed_path(self.table.path)
            stem = table.parent if (table.parent / BATCH_FILE).exists() else table.with_suffix("")
            task = "survival" if "time" in self.kind.options else self.kind.command[-1]
            self.out.currentPath = f"{stem} {task}"
            self._proposed_folder = self.out.currentPath


class NamedSets:
    """Tells which sets the table's column `split` names."""

    chosen = ()

    def __init__(self) -> None:
        self.widget = plain_label()
        self.widget.toolTip = _("The model learns from the rows whose 'split' is train or empty. The others test it.")

    def show(self, names: Sequence[str]) -> None:
        self.widget.text = ", ".join(names) or _("As the column 'split' names them")


def _words(text: str) -> list[str]:
    """Split as a shell would, but for backslashes, which Windows has in its paths."""
    words = shlex.shlex(text, posix=True)
    words.whitespace_split, words.escape, words.commenters = True, "", ""
    try:
        return list(words)
    except ValueError as error:
        raise InputError(_("A quotation mark in 'More options' is never closed.")) from error
