"""A table's columns as numbers or as categories."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lungworkup.cohort import LABELS, Row
from lungworkup.cohort.numbers import readings
from lungworkup.cohort.rows import category_of
from lungworkup.images.volume import Array
from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import MEASUREMENTS, PLEURAL_MEASUREMENTS

YES_OR_NO = ("no", "yes")
MAX_LEVELS = 20
LIMIT = re.compile(r"([<>≤≥\uff1c\uff1e]=?)\s*(.+)")
KNOWN = MEASUREMENTS | PLEURAL_MEASUREMENTS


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
        if self.levels == YES_OR_NO:
            return float(LABELS.get(text, math.nan))
        known = [category_of(level) for level in self.levels]
        return float(known.index(text)) if text in known else math.nan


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


def title_of(row: Row, column: str) -> str:
    if known := KNOWN.get(column):
        return f"{known.label}, {known.unit}" if known.unit else known.label
    return row.header.spellings.get(row.header.key(column), column)


def matrix_of(rows: Sequence[Row], variables: Sequence[Variable]) -> Array:
    return np.array([[variable.read(row) for variable in variables] for row in rows]).reshape(len(rows), len(variables))
