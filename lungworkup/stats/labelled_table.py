"""The rows of a table that have an outcome, each with its patient."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from lungworkup.cohort import Row, Table, TableSource, read_table
from lungworkup.cohort.numbers import POINT, readings
from lungworkup.cohort.rows import Header, category_of
from lungworkup.cohort.stated import OTHER_NAMES, READABLE, READER_COLUMN, readings_of
from lungworkup.images.volume import Array
from lungworkup.schema.batch import REVIEW_COLUMN, UNREVIEWED
from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import Value
from lungworkup.schema.patients import PATIENT_COLUMNS
from lungworkup.stats.row_filter import Condition
from lungworkup.stats.variables import KNOWN, as_list, limit_in

CASE_COLUMNS = ("case", "case_id")
NO_PATIENTS = "none"
LIKE_AN_IDENTIFIER = re.compile(r"(?i:(\b|_)(id|no|nr|number|code|name|patient|subject)(\b|_))|[a-z]I[Dd]\b|[号名]")


@dataclass
class LabelledTable:
    """The rows in use, each with its `patient`. `left_out` has the lines of the others, by reason."""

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
            raise InputError(f"{str(error).rstrip('.')}, so name the values that mean yes with `positive`.") from error

    def outcomes(self, rows: Sequence[Row]) -> Array:
        return np.array([self.outcome(row) for row in rows], bool)

    def leave_out(self, reason: str, applies: Callable[[Row], bool]) -> None:
        if lines := {row.line for row in self.rows if applies(row)}:
            self.left_out[reason] = sorted(lines)
            self.rows = [row for row in self.rows if row.line not in lines]
        if not self.rows:
            raise InputError(f"{self.table.path} has no row to use ({self._dropped() or 'it is empty'}).")

    def keep_where(self, conditions: Iterable[Condition]) -> None:
        for condition in conditions:
            check_condition(self.rows, condition)
            self.leave_out(f"without {condition}", partial(_fails, condition))

    def account(self) -> list[str]:
        """Say in sentences what was read and what was left out."""
        dropped = self._dropped()
        sentences = [f"{self.table.path.name} has {len(self.table)} rows."]
        if dropped:
            sentences.append(f"Left out: {dropped}.")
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

    def note_on_limits(self, columns: Iterable[str]) -> str:
        """Say which of these columns of numbers have cells such as <0.5, and how those are read."""
        counts = {column: sum(bool(limit_in(row, column)) for row in self.rows) for column in columns}
        listed = ", ".join(f"{count} of '{self.table.spelling(column)}'" for column, count in counts.items() if count)
        return f"Values given as a limit, such as <0.5, count as lying just beyond it: {listed}." if listed else ""

    def _dropped(self) -> str:
        return "; ".join(f"{len(lines)} {reason}" for reason, lines in self.left_out.items())


def read_labelled(
    source: TableSource,
    label: str,
    columns: Sequence[str] = (),
    *,
    patient: str | None = None,
    positive: Sequence[str] = (),
    missing: Sequence[str] = (),
) -> LabelledTable:
    """Read a table with its outcome. `positive` are the values that mean yes, and `missing` texts that mean empty."""
    named_patient = [] if patient in (None, NO_PATIENTS) else [str(patient)]
    table = read_table(source, [label, *columns, *named_patient])
    return labelled(table, label, columns, patient=patient, positive=positive, missing=missing)


def labelled(
    table: Table,
    label: str,
    columns: Sequence[str] = (),
    *,
    patient: str | None = None,
    positive: Sequence[str] = (),
    missing: Sequence[str] = (),
) -> LabelledTable:
    """Find the outcome and the patient of each row of a table that has been read. `columns` are those in use."""
    if patient is None:
        patient_column = _patient_column(table)
    else:
        patient_column = "" if patient == NO_PATIENTS else table.spelling(patient)
    if lacking := [name for name in (label, patient_column) if name and not table.has(name)]:
        raise InputError(f"{table.path} has no column '{lacking[0]}'.")
    rows = []
    for written in table:
        row = with_readers_values(without(missing, written), keep=[label, *columns])
        rows.append(replace(row, cells=row.cells | {table.header.key("patient"): _patient(row, patient_column, label)}))
    study = LabelledTable(table, label, tuple(str(value).strip() for value in as_list(positive)), patient_column, rows)
    study.leave_out(f"without a value of '{label}'", lambda row: row.is_missing(label))
    present = {category_of(row[label]) for row in study.rows}
    if absent := [value for value in study.positive if category_of(value) not in present]:
        raise InputError(f"No row has the value '{absent[0]}' in the column '{label}'.")
    study.outcomes(study.rows)
    return study


def check_condition(rows: Sequence[Row], condition: Condition) -> None:
    """Refuse a condition on a column that the rows lack, or on a value that none has, which is likely mistyped."""
    check_columns(rows, [condition.column])
    for value in condition.values if condition.sign in ("=", "!=") else ():
        if not any(map(Condition(condition.column, "=", (value,)).holds, rows)):
            present = ", ".join(sorted({row[condition.column][:30] for row in rows} - {""})[:8])
            raise InputError(f"No row has the value '{value}' in the column '{condition.column}', which has {present}.")


def check_columns(rows: Sequence[Row], columns: Iterable[str]) -> None:
    """Refuse a column that is neither in the table nor measured."""
    for column in columns:
        if rows and not any(row.header.key(column) in row.cells for row in rows):
            raise InputError(f"{rows[0].table} has no column '{column}'.")


def with_measured(row: Row, values: Mapping[str, Value]) -> Row:
    """Add what was measured on a row's scan, as the columns that its table lacks."""
    added = {name: "" if value is None else str(value) for name, value in values.items() if not row.header.has(name)}
    row.header.decimal_marks |= dict.fromkeys(added, POINT)
    return replace(row, cells=added | row.cells)


def with_readers_values(row: Row, keep: Sequence[str] = ()) -> Row:
    """In a table that LungWorkup wrote, put the radiologists' own sign or type in the place of its proposal.

    Theirs may be in a column such as `Spiculated` or `given_spiculation`. If that is among `keep`, the two are being
    compared, and both stay.
    """
    if not row.header.has(READER_COLUMN):
        return row
    key, cells = row.header.key, dict(row.cells)
    kept, corrected = set(map(key, keep)), row[READER_COLUMN].split()
    for name in (name for name in READABLE if name not in corrected):
        for column in map(key, (f"given_{name}", *OTHER_NAMES.get(name, ()))):
            if column not in kept and not row.is_missing(column):
                header = Header([name])
                header.signed = {name} if column in row.header.signed else set()
                header.graded = {name} if column in row.header.graded else set()
                if (value := readings_of(Row(row.table, row.line, {name: row[column]}, header)).get(name)) is not None:
                    cells[key(name)] = str(value)
                    cells[key(READER_COLUMN)] += f" {name}"
                    break
    return replace(row, cells=cells)


def has_fractions(cells: Iterable[str]) -> bool:
    """Tell whether any cell is between 0 and 1, as predictions are, and labels and identifiers are not."""
    return any(0 < value < 1 for cell in cells for value in readings(cell).values())


def without(missing: Sequence[str], row: Row) -> Row:
    """Empty the cells that hold one of the `missing` texts."""
    if not (texts := {text.strip().casefold() for text in as_list(missing)}):
        return row
    return replace(row, cells={key: "" if cell.casefold() in texts else cell for key, cell in row.cells.items()})


def _fails(condition: Condition, row: Row) -> bool:
    return not condition.holds(row)


def _patient(row: Row, column: str, label: str) -> str:
    if not column:
        return f"line {row.line}"
    name = row[column]
    if not name and row.header.key(column) == "patient":  # which need name only the patients who have several cases
        name = row["case"]
    if not row.is_missing(label) and (not name or (row[column] and row.is_missing(column))):
        raise row.error(f"the column '{column}' does not say who the patient is.")
    return name


def _patient_column(table: Table) -> str:
    """Find the patients' column, or else the cases'. Refuse a table in which another identifier joins some rows."""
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
                f"`patient`, or set it to '{NO_PATIENTS}' if each row is a different patient."
            )
    return case
