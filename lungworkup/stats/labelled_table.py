"""The rows of a table that have an outcome, each with its patient."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from lungworkup.cohort import Row, Table, read_table
from lungworkup.cohort.numbers import readings
from lungworkup.cohort.rows import category_of
from lungworkup.images.volume import Array
from lungworkup.schema.batch import REVIEW_COLUMN, UNREVIEWED
from lungworkup.schema.errors import InputError
from lungworkup.schema.patients import PATIENT_COLUMNS
from lungworkup.stats.variables import KNOWN

CASE_COLUMNS = ("case", "case_id")
NO_PATIENTS = "none"
LIKE_AN_IDENTIFIER = re.compile(r"(?i:(\b|_)(id|no|nr|number|code|name|patient|subject)(\b|_))|[a-z]I[Dd]\b|[号名]")


@dataclass
class LabelledTable:
    """Each row has its patient in the cell `patient`. `left_out` has the lines of the dropped rows, by reason."""

    table: Table
    label: str
    positive: tuple[str, ...]
    patient_column: str
    rows: list[Row]
    left_out: dict[str, list[int]] = field(default_factory=dict)

    def outcome(self, row: Row) -> bool:
        if self.positive:
            return category_of(row[self.label]) in map(category_of, self.positive)
        try:
            return bool(row.label(self.label))
        except InputError as error:
            raise InputError(f"{str(error).rstrip('.')}, so name the values that mean yes with --positive.") from error

    def outcomes(self, rows: Sequence[Row]) -> Array:
        return np.array([self.outcome(row) for row in rows], bool)

    def leave_out(self, reason: str, applies: Callable[[Row], bool]) -> None:
        if lines := {row.line for row in self.rows if applies(row)}:
            self.left_out[reason] = sorted(lines)
            self.rows = [row for row in self.rows if row.line not in lines]
        if not self.rows:
            raise InputError(f"{self.table.path} has no row to use ({self._dropped() or 'it is empty'}).")

    def account(self) -> list[str]:
        """Sentences on what was read, for a report."""
        dropped = self._dropped()
        sentences = [
            f"{self.table.path.name} has {len(self.table)} rows" + f". Left out: {dropped}" * bool(dropped) + "."
        ]
        if self.positive:
            others = sorted({row[self.label] for row in self.rows if not self.outcome(row)})
            sentences.append(f"As yes counts {', '.join(self.positive)}; as no counts {', '.join(others)}.")
        if count := sum(row[REVIEW_COLUMN] == UNREVIEWED and bool(row["detection_score"]) for row in self.rows):
            sentences.append(
                f"{count} rows are unreviewed finds of a search, which may be no nodules, or not those that were "
                "labelled."
            )
        if self.patient_column:
            return [*sentences, f"The column '{self.patient_column}' tells the patients apart."]
        return [*sentences, "Each row is taken for a different patient."]

    def _dropped(self) -> str:
        return "; ".join(f"{len(lines)} {reason}" for reason, lines in self.left_out.items())


def read_labelled(
    path: str | Path,
    label: str,
    columns: Sequence[str] = (),
    *,
    patient: str | None = None,
    positive: Sequence[str] = (),
    missing: Sequence[str] = (),
) -> LabelledTable:
    """`positive` are the label's values that mean yes, and `missing` further texts that mean an empty cell."""
    named_patient = [] if patient in (None, NO_PATIENTS) else [str(patient)]
    table = read_table(path, [label, *columns, *named_patient])
    source = "" if patient == NO_PATIENTS else table.spelling(patient) if patient else _patient_column(table)
    key, rows = table.header.key, []
    for row in (without(missing, row) for row in table):
        # A cohort table need name the patient only of cases that share one.
        name = (row[source] or (row["case"] if key(source) == "patient" else "")) if source else f"line {row.line}"
        if not row.is_missing(label) and (not name or (source and row[source] and row.is_missing(source))):
            raise row.error(f"the column '{source}' does not say who the patient is.")
        rows.append(replace(row, cells=row.cells | {key("patient"): name}))
    study = LabelledTable(table, label, tuple(value.strip() for value in positive), source, rows)
    study.leave_out(f"without a value of '{label}'", lambda row: row.is_missing(label))
    present = {category_of(row[label]) for row in study.rows}
    if absent := [value for value in study.positive if category_of(value) not in present]:
        raise InputError(f"No row has the value '{absent[0]}' in the column '{label}'.")
    study.outcomes(study.rows)
    return study


def has_fractions(cells: Iterable[str]) -> bool:
    """Numbers between 0 and 1, such as a model's predictions, are neither labels nor identifiers."""
    return any(0 < value < 1 for cell in cells for value in readings(cell).values())


def without(missing: Sequence[str], row: Row) -> Row:
    if not (texts := {text.strip().casefold() for text in missing}):
        return row
    return replace(row, cells={key: "" if cell.casefold() in texts else cell for key, cell in row.cells.items()})


def _patient_column(table: Table) -> str:
    """Without a column for patients, a case or a row stands for one, unless another identifier joins some of them."""
    if known := next(filter(table.has, PATIENT_COLUMNS), None):
        return table.spelling(known)
    case = next(map(table.spelling, filter(table.has, CASE_COLUMNS)), "")
    for column in (column for column in table.columns if table.header.key(column) not in KNOWN):
        cells = {row[case] if case else row.line: row[column] for row in table if not row.is_missing(column)}.values()
        is_coded = all(re.fullmatch(r"[^\W\d]+[-_ ]?\d+", cell) for cell in cells)
        # Radiomics has a feature named Id.
        is_named_so = LIKE_AN_IDENTIFIER.search(column) and not has_fractions(cells)
        if (is_coded or is_named_so) and max(10, len(cells) / 5) < len(set(cells)) < len(cells):
            raise InputError(
                f"Rows that share a value of '{column}' may be one patient's, so name the patients' column with "
                f"--patient, or give --patient {NO_PATIENTS} if each row is a different patient."
            )
    return case
