"""A table's rows, and what their cells mean."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from lungworkup.cohort.numbers import readings
from lungworkup.schema.errors import InputError

DATA_FRAME = Path("DataFrame")
MISSING = {
    *("", "na", "n/a", "n.a.", "nan", "null", "#n/a", "#null!", "-", "--", "–", "—", "/", ".", "?"),
    *("unknown", "missing", "not collected", "not assessed", "not available", "not recorded"),
}
LABELS = {
    **dict.fromkeys(("1", "yes", "y", "true", "positive", "present", "checked", "是", "+"), True),
    **dict.fromkeys(("0", "no", "n", "false", "negative", "absent", "unchecked", "否", "-"), False),
}


def category_of(cell: str) -> str:
    """The same for "Male" and "male.", and for 1, 1.0 and the 1,00 that SPSS writes."""
    text = " ".join(unicodedata.normalize("NFKC", cell).casefold().split()).removesuffix(".")
    whole = re.fullmatch(r"(\d*)[.,]00?", text)
    return whole[1] or "0" if whole else re.sub("^[–—\u2212]$", "-", text)


def key_of(column: str) -> str:
    return column.strip().lower()


@lru_cache(maxsize=20_000)
def loose_key_of(column: str) -> str:
    """The same for "Long axis (mm)" and "long_axis_mm"."""
    return re.sub(r"[\s_()\[\]]|(?<=\w)-(?=\w)", "", unicodedata.normalize("NFKC", column).casefold())


def loose_keys_of(column: str) -> set[str]:
    """With and without a unit that goes without saying."""
    return {loose_key_of(column), loose_key_of(re.sub(r"(?i)[(\[](mm|years)[)\]]$", "", column))}


class Header:
    """The names of a table's columns, their decimal marks where it matters, and those of + and -."""

    def __init__(self, columns: Iterable[str] = ()) -> None:
        self.spellings = {key_of(column): column for column in columns if column}
        self.decimal_marks: dict[str, str] = {}
        self.signed: set[str] = set()
        pairs = [(loose, key) for key in self.spellings for loose in loose_keys_of(key)]
        uses = Counter(loose for loose, _ in pairs)
        self._keys = {loose: key for loose, key in pairs if uses[loose] == 1}

    def key(self, column: str) -> str:
        key = key_of(column)
        return key if key in self.spellings else self._keys.get(loose_key_of(key), key)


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
        """The cells under the header's own spelling, for output."""
        return {self.header.spellings.get(key, key): cell for key, cell in self.cells.items()}

    def is_missing(self, column: str) -> bool:
        """A dash is a value in a column that has pluses."""
        if (cell := self[column]).lower() not in MISSING:
            return False
        return not (self.header.key(column) in self.header.signed and category_of(cell) == "-")

    def asks_for(self, segment_name: str) -> bool:
        """By name, or by a label map's number. An empty `segment` asks for all."""
        name, cell = segment_name.lower(), self["segment"]
        return not cell or bool({cell.lower(), category_of(cell)} & {name, name.removeprefix("label ")})

    def is_number(self, column: str) -> bool:
        """Also true of a number that is ambiguous, so that `number` refuses it and it is not taken for a word."""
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

    def path(self, column: str) -> Path:
        """Relative to the table."""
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
        return self.header.key(column) in self.header.spellings

    def spelling(self, column: str) -> str:
        return self.header.spellings.get(self.header.key(column), column)

    def is_numeric(self, column: str) -> bool:
        """By most of its filled cells, so that one slip of the keyboard does not turn a column into categories."""
        filled = [row.is_number(column) for row in self if not row.is_missing(column)]
        return 2 * sum(filled) > len(filled)
