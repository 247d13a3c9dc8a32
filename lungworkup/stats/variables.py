"""A table's columns as numbers or as categories."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lungworkup.cohort import LABELS, Row
from lungworkup.cohort.rows import category_of
from lungworkup.images.volume import Array
from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import MEASUREMENTS, PLEURAL_MEASUREMENTS

YES_OR_NO = ("no", "yes")
MAX_LEVELS = 20
KNOWN = MEASUREMENTS | PLEURAL_MEASUREMENTS


@dataclass(frozen=True)
class Variable:
    """Numbers if it has no `levels`. Otherwise a value is the index of its level, and the first is the reference."""

    column: str
    title: str
    levels: tuple[str, ...] = ()

    def read(self, row: Row) -> float:
        """NaN for an empty cell, and for a category that is not among the levels."""
        if not self.levels:
            return math.nan if (number := row.number(self.column)) is None else number
        text = "" if row.is_missing(self.column) else category_of(row[self.column])
        if self.levels == YES_OR_NO:
            return float(LABELS.get(text, math.nan))
        known = [category_of(level) for level in self.levels]
        return float(known.index(text)) if text in known else math.nan


def variable_in(rows: Sequence[Row], column: str, *, categorical: bool = False) -> Variable:
    """A column holds numbers if most of its cells do, unless all are 0 or 1."""
    header = rows[0].header
    column = column if column in KNOWN else header.key(column)
    title, filled = title_of(rows[0], column), [row for row in rows if not row.is_missing(column)]
    counts = Counter(category_of(row[column]) for row in filled)
    is_measured = column in KNOWN and KNOWN[column].decimals > 0
    if counts and counts.keys() <= LABELS.keys() and not is_measured:
        return Variable(column, title, YES_OR_NO)
    if not filled or (not categorical and 2 * sum(row.is_number(column) for row in filled) > len(filled)):
        return Variable(column, title)
    if len(counts) > MAX_LEVELS:
        raise InputError(
            f"The column '{title}' holds {len(counts)} different texts, such as '{filled[0][column][:40]}', "
            f"so it is neither numbers nor at most {MAX_LEVELS} categories."
        )
    spellings = {category_of(row[column]): row[column] for row in reversed(filled)}
    commonest_first = sorted(counts, key=lambda level: (-counts[level], level))
    return Variable(column, title, tuple(spellings[level] for level in commonest_first))


def title_of(row: Row, column: str) -> str:
    if known := KNOWN.get(column):
        return f"{known.label}, {known.unit}" if known.unit else known.label
    return row.header.spellings.get(row.header.key(column), column)


def matrix_of(rows: Sequence[Row], variables: Sequence[Variable]) -> Array:
    return np.array([[variable.read(row) for variable in variables] for row in rows]).reshape(len(rows), len(variables))
