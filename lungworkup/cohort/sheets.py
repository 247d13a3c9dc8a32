"""The cells of a CSV file or a DataFrame, as text."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from lungworkup.schema.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_BYTES = 500_000_000
SEPARATORS = ",;\t|"
UNCLOSED = "\uffff"  # follows the last line, so that an open quotation mark shows by swallowing it
INVISIBLE = " \t\r\n\xa0\u2007\u202f\u3000\u200b\u200e\u200f\u202a\u202c\ufeff"
# ="007" keeps leading zeros in Excel, and '=1 is how LungWorkup itself keeps text from being a formula.
PROTECTED = re.compile(r"""="([^"]*)"|'( *[=+@-].*)""", re.DOTALL)

Line = tuple[int, list[str]]


class StoredNumber(str):
    """A workbook's numeric cell, whose point is a decimal point whatever the other cells show."""


@dataclass(frozen=True)
class Sheet:
    """A worksheet, or a text file as one of the possible separators divides it."""

    lines: Iterator[Line]
    name: str = ""
    separator: str = ""


def csv_sheets(path: Path) -> list[Sheet]:
    """Read a text file once for each separator that it may use."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            lines = [*file, UNCLOSED]
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not CSV in UTF-8: save it as 'CSV UTF-8' or as xlsx.") from error
    return [Sheet(_csv_lines(lines, separator), separator=separator) for separator in SEPARATORS]


def sheet_of_frame(frame: "DataFrame") -> Sheet:
    """Number the rows by position, from 0, under the names of the columns and of any named index."""
    if index_names := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(index_names)
    rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    lines = enumerate(chain([frame.columns], rows), -1)
    return Sheet((number, [cell_text(value) for value in values]) for number, values in lines)


def check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path} holds more than the limit of {MAX_BYTES // 10**6} MB for a table.")


def _clean(cell: str) -> str:
    cell = cell.strip(INVISIBLE)
    if cell.startswith(("=", "'")) and (match := PROTECTED.fullmatch(cell)):
        return (match[1] or match[2] or "").strip(INVISIBLE)
    return cell


def _csv_lines(lines: list[str], separator: str) -> Iterator[Line]:
    """Split the lines into cells. An open quotation mark gives UNCLOSED, not an error: the separator may be wrong."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    start = 1
    with suppress(csv.Error):
        for cells in reader:
            if cells == [UNCLOSED]:
                return
            if cells and cells[-1].endswith(UNCLOSED):
                break
            yield start, list(map(_clean, cells))
            start = reader.line_num + 1
    yield start, [UNCLOSED]


def cell_text(value: object, number_format: str = "") -> str:
    """Give a typed cell as text. A whole number keeps the leading zeros of a format such as 000."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        if value % 1 or abs(value) >= 1e16:
            return StoredNumber(value)
        padded = re.fullmatch("0+", number_format)
        return str(int(value)).zfill(len(padded[0]) if padded else 0)
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return "" if value is None else _clean(str(value))
