"""Conditions that choose a table's rows, such as "type=solid" or "long_axis_mm<=30"."""

import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass

from lungworkup.cohort import LABELS, Row
from lungworkup.cohort.numbers import POINT, readings
from lungworkup.cohort.rows import category_of
from lungworkup.schema.errors import InputError
from lungworkup.stats.variables import Pairs, as_list, number_in

ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
# A column's name may hold a sign in brackets, as REDCap's "Location (choice=RUL)" does.
CONDITION = re.compile(r"((?:\([^()]*\)|[^=<>])+?)\s*(==?|!=|<=?|>=?)\s*(\S.*)")


@dataclass(frozen=True)
class Condition:
    """A comparison of a column with any one of `values`. An empty cell meets no condition."""

    column: str
    sign: str
    values: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.column} {self.sign} {' or '.join(self.values)}"

    def holds(self, row: Row) -> bool:
        if row.is_missing(self.column):
            return False
        if self.sign in ORDERINGS:
            return bool(ORDERINGS[self.sign](number_in(row, self.column), _number(self.values[0])))
        return any(self._equals(row, value) for value in self.values) == (self.sign == "=")

    def _equals(self, row: Row, value: str) -> bool:
        cell, wanted = category_of(row[self.column]), category_of(value)
        if cell in LABELS and wanted in LABELS:
            return LABELS[cell] == LABELS[wanted]
        if row.is_number(self.column) and readings(value):
            return row.number(self.column) == _number(value)
        return cell == wanted


def conditions_in(where: Pairs) -> list[Condition]:
    """Parse `where`. A row must meet all of the conditions, in which several values of one column are alternatives."""
    if isinstance(where, Mapping):
        lists = {column: value if isinstance(value, list | tuple) else [value] for column, value in where.items()}
        return [Condition(column, "=", tuple(map(str, values))) for column, values in lists.items()]
    conditions: dict[tuple[object, ...], Condition] = {}
    for text in as_list(where):
        if not (match := CONDITION.fullmatch(text.strip())):
            raise InputError(f"`where` is '{text}', and must be a condition such as type=solid or long_axis_mm<=30.")
        column, sign, value = match[1], match[2].replace("==", "="), match[3]
        if sign in ORDERINGS and not readings(value):
            raise InputError(f"`where` is '{text}', and {sign} needs a number after it.")
        key = (column.casefold(), sign, value if sign in ORDERINGS else None)
        earlier = conditions[key].values if key in conditions else ()
        conditions[key] = Condition(column, sign, (*earlier, value))
    return list(conditions.values())


def _number(text: str) -> float:
    values = readings(text)
    return values.get(POINT, min(values.values()))
