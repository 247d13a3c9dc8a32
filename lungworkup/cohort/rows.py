"""A table's rows, and what their cells mean."""

import math
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from lungworkup.cohort.numbers import decimal_marks, readings
from lungworkup.schema.errors import InputError
from lungworkup.schema.patients import PATIENT_COLUMNS

if TYPE_CHECKING:
    from pandas import DataFrame

DATA_FRAME = Path("DataFrame")
NAME_COLUMNS = ("case", "series", "segment", "site", "nodule", *PATIENT_COLUMNS)
POINT_COLUMNS = ("across", "include", "exclude")
MISSING = {
    *("", "na", "n/a", "n.a.", "nan", "null", "#n/a", "#null!", "-", "--", "–", "—", "/", ".", "?"),
    *("unknown", "missing", "not collected", "not assessed", "not available", "not recorded"),
}
PLUSES = {"+", "++", "+++", "\uff0b"}
GRADES = {f"{grade}{decimals}" for grade in range(2, 10) for decimals in ("", ".0", ".00", ",0", ",00")}
LABELS = {
    **dict.fromkeys(("1", "yes", "y", "true", "positive", "present", "checked", "是", "+"), True),
    **dict.fromkeys(("0", "no", "n", "false", "negative", "absent", "unchecked", "否", "-"), False),
}


def category_of(cell: str) -> str:
    """Normalise a cell, so that it is the same for "Male" and "male.", and for 1, 1.0 and SPSS's 1,00."""
    text = " ".join(unicodedata.normalize("NFKC", cell).casefold().split()).removesuffix(".")
    whole = re.fullmatch(r"(\d*)[.,]00?", text)
    return whole[1] or "0" if whole else re.sub("^[–—\u2212]$", "-", text)


def key_of(column: str) -> str:
    return column.strip().lower()


@lru_cache(maxsize=20_000)
def loose_key_of(column: str) -> str:
    """Normalise a column's name, so that it is the same for "Long axis (mm)" and "long_axis_mm"."""
    return re.sub(r"[\s_()\[\]]|(?<=\w)-(?=\w)", "", unicodedata.normalize("NFKC", column).casefold())


def loose_keys_of(column: str) -> set[str]:
    """Normalise a column's name, with and without a unit that goes without saying."""
    return {loose_key_of(column), loose_key_of(re.sub(r"(?i)[(\[](mm|years)[)\]]$", "", column))}


class Header:
    """The names of a table's columns, and what a cell's meaning may depend on in the rest of its column.

    `signed` columns have pluses, so that a dash is a value. `graded` columns have whole numbers above 1, so that a 1 is
    a grade and not a yes. `sources` names the column from which each added one was taken.
    """

    def __init__(self, columns: Iterable[str] = ()) -> None:
        self.spellings = {key_of(column): column for column in columns if column}
        self.separator = ""
        self.decimal_marks: dict[str, str] = {}
        self.signed: set[str] = set()
        self.graded: set[str] = set()
        self.sources: dict[str, str] = {}
        self.patients: dict[str, str] = {}
        pairs = [(loose, key) for key in self.spellings for loose in loose_keys_of(key)]
        uses = Counter(loose for loose, _ in pairs)
        self._keys = {loose: key for loose, key in pairs if uses[loose] == 1}

    def describe(self, columns: Mapping[str, Sequence[str]], separator: str) -> None:
        """Learn the decimal marks, and which columns are signed or graded."""
        self.separator = separator
        self.decimal_marks = decimal_marks(columns, separator)
        self.signed = {key for key, cells in columns.items() if not PLUSES.isdisjoint(cells)}
        self.graded = {key for key, cells in columns.items() if not GRADES.isdisjoint(cells)}

    def key(self, column: str) -> str:
        key = key_of(column)
        return key if key in self.spellings else self._keys.get(loose_key_of(key), key)

    def has(self, column: str) -> bool:
        return self.key(column) in self.spellings


@dataclass(frozen=True)
class Row:
    """One line of a table. A column that the table lacks reads as empty. `cells` has lower-case keys."""

    table: Path
    line: int
    cells: dict[str, str]
    header: Header = field(default_factory=Header, compare=False, repr=False)

    def __getitem__(self, column: str) -> str:
        return self.cells.get(self.header.key(column), "")

    def as_written(self) -> dict[str, str]:
        """Give the cells under the header's own spelling, for output."""
        return {self.header.spellings.get(key, key): cell for key, cell in self.cells.items()}

    def is_missing(self, column: str) -> bool:
        """Tell whether the cell is empty or says so. A dash is a value in a column that has pluses."""
        if (cell := self[column]).lower() not in MISSING:
            return False
        return not (self.header.key(column) in self.header.signed and category_of(cell) == "-")

    def is_number(self, column: str) -> bool:
        """Tell whether the cell is a number, even an ambiguous one, which `number` then refuses."""
        return bool(readings(self[column]))

    def number(self, column: str) -> float | None:
        if self.is_missing(column):
            return None
        values = readings(self[column])
        if not values:
            raise self.error(f"'{self[column]}' in the column '{column}' is not a number.")
        if min(values.values()) == max(values.values()):
            return min(values.values())
        if mark := self.header.decimal_marks.get(self.header.key(column)):
            return values[mark]
        small, large = sorted(values.values(), key=abs)
        raise self.error(
            f"'{self[column]}' in the column '{column}' could be {small:g} or {large:g}, so save the table as xlsx, "
            "or write the column without thousands separators and with more or fewer than three decimals."
        )

    def label(self, column: str) -> bool | None:
        if self.is_missing(column):
            return None
        if (label := LABELS.get(category_of(self[column]))) is None:
            raise self.error(f"'{self[column]}' in the column '{column}' is neither yes nor no, 1 nor 0.")
        return label

    def points(self, column: str) -> list[list[float]]:
        """Read points written X,Y,Z, with colons, semicolons, spaces or brackets between them.

        Words and single numbers are no points: a column named `include` may well say who is in the study.
        """
        text = unicodedata.normalize("NFKC", self[column]).replace("\u2212", "-")
        if re.search(r"[^\W\deE]", text) or len(re.findall(r"[\d.]+", text)) < 3:
            return []
        written = re.findall(r"[^\s:;|()\[\]]+", re.sub(r"\s*,\s*", ",", re.sub(r"[)\]]\s*,", ";", text)))
        with suppress(ValueError):
            points = [[float(number) for number in point.split(",")] for point in written]
            if all(len(point) == 3 and all(map(math.isfinite, point)) for point in points):
                return points
        raise self.error(
            f"'{self[column]}' in the column '{column}' is not made of points such as -47.5,30,12, with decimal points."
        )

    def path(self, column: str) -> Path:
        """Give the cell as a path, relative to the table."""
        # Windows' "Copy as path" adds the quotation marks.
        if not (text := self[column].strip('"').replace("\\", "/")):
            raise self.error(f"the column '{column}' is empty.")
        return self.table.parent / os.path.expanduser(text)  # noqa: PTH111 (Path's raises for "~scan.nii")

    def error(self, sentence: str) -> InputError:
        return InputError(f"{self.place}: {sentence}")

    @property
    def place(self) -> str:
        if self.table.name == DATA_FRAME.name:
            return f"DataFrame, row {self.line}"
        return f"{self.table}, line {self.line}"


class Table(list[Row]):
    """The rows, and the columns as the header spells and orders them."""

    def __init__(self, path: Path, header: Header, rows: Sequence[Row]) -> None:
        super().__init__(rows)
        self.path, self.header = path, header
        self.columns = list(header.spellings.values())

    def has(self, column: str) -> bool:
        return self.header.has(column)

    def spelling(self, column: str) -> str:
        return self.header.spellings.get(self.header.key(column), column)

    def add_column(self, name: str, cells: Sequence[str], *, source: str) -> None:
        """Add a column that was derived from the column `source`."""
        self.columns.append(name)
        self.header.spellings[name], self.header.sources[name] = name, source
        if mark := self.header.decimal_marks.get(self.header.key(source)):
            self.header.decimal_marks[name] = mark
        for row, cell in zip(self, cells, strict=True):
            row.cells[name] = cell

    def is_numeric(self, column: str) -> bool:
        """Tell whether most filled cells are numbers, so that one typing slip does not make them categories."""
        filled = [row.is_number(column) for row in self if not row.is_missing(column)]
        return 2 * sum(filled) > len(filled)

    def to_dataframe(self) -> "DataFrame":
        """Give the table with its numbers as numbers, its names and other text as text, and empty cells missing."""
        import pandas as pd

        return pd.DataFrame({column: self._typed(column) for column in self.columns})

    def _typed(self, column: str) -> list[float | None] | list[str | None]:
        is_text = column in map(self.spelling, NAME_COLUMNS) or any(
            row[column] and (not row.is_number(column) or re.match(r"0\d|.*,", row[column])) for row in self
        )
        if is_text:
            return [row[column] or None for row in self]
        return [row.number(column) if row[column] else math.nan for row in self]
