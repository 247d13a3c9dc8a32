"""A table's columns as numbers or as categories."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lungworkup.cohort import LABELS, Row
from lungworkup.cohort.numbers import readings
from lungworkup.cohort.rows import Header, category_of, key_of
from lungworkup.images.volume import Array
from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import PLEURAL_MEASUREMENTS, Value
from lungworkup.schema.prediction import DECLARED

YES_OR_NO = ("no", "yes")
MAX_LEVELS = 20
LIMIT = re.compile(r"([<>≤≥\uff1c\uff1e]=?)\s*(.+)")
KNOWN = DECLARED

Pairs = str | Sequence[str] | Mapping[str, object]


@dataclass(frozen=True)
class Variable:
    """A column of numbers, or of categories if it has `levels`. The first level is the reference."""

    column: str
    title: str
    levels: tuple[str, ...] = ()

    def read(self, row: Row) -> float:
        """Read the row's number, or the index of its level. An empty cell or an unknown category is NaN."""
        if not self.levels:
            return number_in(row, self.column)
        text = "" if row.is_missing(self.column) else category_of(row[self.column])
        if set(self.levels) == set(YES_OR_NO) and text in LABELS:
            text = YES_OR_NO[LABELS[text]]
        known = [category_of(level) for level in self.levels]
        return float(known.index(text)) if text in known else math.nan

    def with_reference(self, level: str) -> "Variable":
        """Put this level first."""
        index = self.read(as_row({self.column: level})) if self.levels else math.nan
        if math.isnan(index):
            choices = f"one of {', '.join(self.levels)}" if self.levels else "none, since it holds numbers"
            raise InputError(f"The reference of '{self.title}' is '{level}', and can be {choices}.")
        first = self.levels[int(index)]
        return replace(self, levels=(first, *(other for other in self.levels if other != first)))


def number_in(row: Row, column: str) -> float:
    """Read a number, or NaN from an empty cell. A laboratory's limit, such as <0.5, lies just beyond that limit."""
    if limit := limit_in(row, column):
        sign, number = limit[1], replace(row, cells={row.header.key(column): limit[2]}).number(column) or 0.0
        # Far enough to survive float32, so that it does not tie with a measured 0.5.
        return number + {"<": -1, "\uff1c": -1, ">": 1, "\uff1e": 1}.get(sign, 0) * 1e-6 * (abs(number) or 1)
    return math.nan if (value := row.number(column)) is None else value


def limit_in(row: Row, column: str) -> re.Match[str] | None:
    """Split a cell such as <0.5 into its sign and its number."""
    limit = LIMIT.fullmatch(row[column])
    return limit if limit and readings(limit[2]) else None


def variable_in(rows: Sequence[Row], column: str, *, categorical: bool = False) -> Variable:
    """Describe a column. It holds numbers if most of its cells do, unless all are 0 or 1."""
    header = rows[0].header
    column = column if column in KNOWN else header.key(column)
    title, filled = title_of(rows[0], column), [row for row in rows if not row.is_missing(column)]
    counts = Counter(category_of(row[column]) for row in filled)
    is_measured = column in KNOWN and KNOWN[column].decimals > 0
    if counts and counts.keys() <= LABELS.keys() and not is_measured:
        return Variable(column, title, YES_OR_NO)
    numbers = [row[column] for row in filled if row.is_number(column)]
    # Among only one or two plain numbers, the likes of <60 and >=60 are categories.
    limits = sum(bool(limit_in(row, column)) for row in filled) if len(set(numbers)) > 2 else 0
    if not filled or (not categorical and 2 * (len(numbers) + limits) > len(filled)):
        return Variable(column, title)
    if len(counts) > MAX_LEVELS:
        raise InputError(
            f"The column '{title}' holds {len(counts)} different texts, such as '{filled[0][column][:40]}', "
            f"so it is neither numbers nor at most {MAX_LEVELS} categories."
        )
    spellings = {category_of(row[column]): row[column] for row in reversed(filled)}
    commonest_first = sorted(counts, key=lambda level: (-counts[level], level))
    return Variable(column, title, tuple(spellings[level] for level in commonest_first))


def variables_in(
    rows: Sequence[Row], columns: Sequence[str], categorical: Sequence[str] = (), reference: Pairs = ()
) -> list[Variable]:
    """Describe several columns. `reference` has the likes of "stage=T1a", which also make a column categorical."""
    key = rows[0].header.key
    levels = {key(column): level for column, level in pairs_in(reference)}
    coded = set(map(key, categorical)) | levels.keys()
    variables = [variable_in(rows, column, categorical=key(column) in coded) for column in columns]
    return [one.with_reference(levels[key(one.column)]) if key(one.column) in levels else one for one in variables]


def pairs_in(reference: Pairs) -> list[tuple[str, str]]:
    """Split texts such as "stage=T1a" into a column and its level."""
    if isinstance(reference, Mapping):
        return [(column, str(level)) for column, level in reference.items()]
    if wrong := [text for text in as_list(reference) if "=" not in text]:
        raise InputError(f"`reference` is '{wrong[0]}', and must be a column and its level, such as stage=T1a.")
    return [
        (column.strip(), level.strip()) for column, _, level in (text.rpartition("=") for text in as_list(reference))
    ]


def as_list(names: str | Sequence[str]) -> list[str]:
    """Take one name as a list of one, and not as its letters."""
    return [names] if isinstance(names, str) else list(names)


def groups_by(rows: Sequence[Row], column: str) -> dict[str, Array]:
    """Give a mask of the rows for each category of a column, in natural order. An empty cell is in no group."""
    grouping = variable_in(rows, column, categorical=True)
    codes = matrix_of(rows, [grouping])[:, 0]
    groups = {level: codes == grouping.levels.index(level) for level in in_natural_order(grouping.levels)}
    return {level: mask for level, mask in groups.items() if mask.any()}


def in_natural_order(levels: Iterable[str]) -> list[str]:
    """Sort as a reader would: Tis before T1a before T2a, and 9 before 10."""

    def order(level: str) -> list[tuple[float, str]]:
        parts = re.findall(r"\d+(?:\.\d+)?|\D", re.sub(r"^([cp]?t)is$", r"\g<1>0.5", category_of(level)))
        return [(float(part), "") if part[0].isdigit() else (-1 if part in "<≤" else math.inf, part) for part in parts]

    return sorted(levels, key=order)


def title_of(row: Row, column: str) -> str:
    if known := KNOWN.get(column):
        is_vague = column in PLEURAL_MEASUREMENTS and "leura" not in known.label
        label = f"Pleura: {known.label}" if is_vague else known.label
        return f"{label}, {known.unit}" if known.unit else label
    return row.header.spellings.get(row.header.key(column), column)


def as_row(values: Mapping[str, Value]) -> Row:
    """Make a row of named values, in whose text a point is the decimal mark."""
    cells = {key_of(name): "" if value is None else str(value).strip() for name, value in values.items()}
    header = Header(cells)
    header.decimal_marks = {name: "." for name, cell in cells.items() if "," not in cell}
    return Row(Path(), 0, cells, header)


def matrix_of(rows: Sequence[Row], variables: Sequence[Variable]) -> Array:
    return np.array([[variable.read(row) for variable in variables] for row in rows]).reshape(len(rows), len(variables))
