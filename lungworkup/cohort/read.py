"""Finds a table's header, and the rows under it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from lungworkup.cohort.rows import DATA_FRAME, Header, Row, Table, key_of
from lungworkup.cohort.sheets import UNCLOSED, Line, Sheet, check_size, csv_sheets, sheet_of_frame
from lungworkup.cohort.synonyms import CT_COLUMNS, add_standard_columns
from lungworkup.images.files import existing
from lungworkup.schema.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

TableSource: TypeAlias = "str | Path | DataFrame"

HEADER_WITHIN_LINES = 50
COLUMNS_QUOTED = 12
TOTALS = {"total", "total:", "totals", "grand total", "合计", "总计"}
UNIT = re.compile(r"[(\[]?(mm[23²³]?|cm[23²³]?|ml|mg|hu|years|days|%|-)[)\]]?", re.IGNORECASE)


@dataclass(frozen=True)
class Candidate:
    """The line of a sheet that is most like the header."""

    sheet: Sheet
    columns: list[str]
    lacking: list[str]
    body: Iterator[Line]


def table_path(source: TableSource) -> Path:
    """Give a table's file, or for a DataFrame the name that stands for one in messages and reports."""
    if isinstance(source, str | PathLike):
        return Path(source)
    if not hasattr(source, "itertuples"):
        raise InputError(f"A table is a path or a pandas DataFrame, and this is a {type(source).__name__}.")
    return DATA_FRAME


def read_table(source: TableSource, required: Sequence[str] = ()) -> Table:
    """Read a CSV file, an xlsx workbook or a pandas DataFrame.

    The header is the first line that names the required columns, in any letter case. Paths in a DataFrame are relative
    to the working folder. A table that needs `ct` may use other tools' names for its scans, masks and points.
    """
    path = table_path(source)
    sheets = _sheets_in(existing(path)) if isinstance(source, str | PathLike) else [sheet_of_frame(source)]
    candidates = [candidate for sheet in sheets if (candidate := _candidate(sheet, required))]
    if not candidates:
        raise InputError(f"{path} is empty.")
    best = min(candidates, key=lambda found: (len(found.lacking), -sum(map(_is_a_name, found.columns))))
    _refuse_lacking(path, best.lacking, best.columns)
    rivals = [found.sheet.name for found in candidates if not found.lacking and (required or _alike(found, best))]
    if best.sheet.name and len(rivals) > 1:
        raise InputError(f"{path} has such a table on several sheets ({', '.join(rivals)}), so hide all but one.")
    table = _table(path, best)
    if "ct" in required:
        add_standard_columns(table)
        _refuse_lacking(path, [name for name in required if not table.has(name)], best.columns)
    return table


def _sheets_in(path: Path) -> list[Sheet]:
    if path.is_dir():
        raise InputError(f"{path} is a folder, and a table is one CSV or xlsx file.")
    check_size(path, path.stat().st_size)
    if path.suffix.lower() in (".xls", ".ods", ".numbers", ".xlsb"):
        raise InputError(f"{path} is in a format that is not read: save it as xlsx or as 'CSV UTF-8'.")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        from lungworkup.cohort.workbook import worksheets  # openpyxl is slow to import, and most tables are CSV

        return worksheets(path)
    return csv_sheets(path)


def _refuse_lacking(path: Path, lacking: Sequence[str], columns: Sequence[str]) -> None:
    if lacking:
        names = [name[:40] for name in columns if name]
        raise InputError(
            f"{path} has no header line with the column{'s' if len(lacking) > 1 else ''} {', '.join(lacking)}; "
            f"it has {', '.join(names[:COLUMNS_QUOTED])}{', and more' if len(names) > COLUMNS_QUOTED else ''}."
        )


def _lacking(header: Header, required: Sequence[str]) -> list[str]:
    """List the required columns that a line lacks. A table of scans may have the standard ones under other names."""
    lacking = [name for name in required if not header.has(name)]
    if "ct" in required and any(map(header.has, CT_COLUMNS)) and len(header.spellings) > 1:
        return [name for name in lacking if name not in ("case", "ct", "mask")]
    return lacking


def _is_a_name(cell: str) -> bool:
    """Tell a name from a number, and from what the wrong separator leaves of several cells."""
    return any(map(str.isalpha, cell)) and ";" not in cell and "\t" not in cell


def _alike(first: Candidate, second: Candidate) -> bool:
    return Header(first.columns).spellings.keys() == Header(second.columns).spellings.keys()


def _candidate(sheet: Sheet, required: Sequence[str]) -> Candidate | None:
    top = list(islice((line for line in sheet.lines if any(line[1])), HEADER_WITHIN_LINES))
    if not top:
        return None
    lacking = [_lacking(Header(cells), required) for _, cells in top]
    widths = [sum(map(bool, cells)) for _, cells in top]
    # A title or a note fills far fewer cells than the header does.
    index = min(range(len(top)), key=lambda n: (len(lacking[n]), 2 * widths[n] <= max(widths)))
    # Under a line of groups, the names that are merged down both lines stand again.
    if required and lacking[index + 1 : index + 2] == [[]] and widths[index + 1] > widths[index]:
        index += 1
    return Candidate(sheet, top[index][1], lacking[index], chain(top[index + 1 :], sheet.lines))


def _is_a_remark(cells: list[str], width: int) -> bool:
    """Tell whether a line is a comment, or holds units or totals."""
    filled = [cell for cell in cells if cell]
    is_comment = width > 1 and len(filled) == 1 and cells[0].startswith("# ")
    is_total = filled[0].lower() in TOTALS and not any(_is_a_name(cell) for cell in filled[1:])
    return is_comment or is_total or all(UNIT.fullmatch(cell) for cell in filled)


def _table(path: Path, found: Candidate) -> Table:
    header, keys = Header(found.columns), [key_of(column) for column in found.columns]
    if repeated := [key for key, uses in Counter(keys).items() if key and uses > 1]:
        raise InputError(f"{path} has more than one column named '{header.spellings[repeated[0]]}'.")
    rows = []
    for line, cells in found.body:
        if cells == [UNCLOSED]:
            raise InputError(f"{path}, line {line}: a quotation mark is never closed, or a cell is too long.")
        if cells == found.columns or not any(cells) or _is_a_remark(cells, len(keys)):
            continue
        # R writes NA in every empty cell, also among names and paths.
        padded = ["" if cell == "NA" else cell for cell in cells] + [""] * (len(keys) - len(cells))
        row = Row(path, line, {key: cell for key, cell in zip(keys, padded, strict=False) if key}, header)
        if any(cells[len(keys) :]):
            raise row.error(f"there are {len(cells)} cells under a header of {len(keys)}.")
        if any(row.cells.values()):
            rows.append(row)
    header.describe({key: [row.cells[key] for row in rows] for key in header.spellings}, found.sheet.separator)
    return Table(path, header, rows)
