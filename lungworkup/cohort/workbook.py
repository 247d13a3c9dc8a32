"""The visible sheets of an Excel workbook, read row by row."""

import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import range_boundaries

from lungworkup.cohort.sheets import Line, Sheet, cell_text, check_size
from lungworkup.schema.errors import InputError

MAX_CELLS = 10_000_000
CELL_TAGS = (b"<c ", b"<c>", b"<x:c ", b"<x:c>")
MERGED_RANGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")


def worksheets(path: Path) -> list[Sheet]:
    try:
        merged = _merged_ranges(path)
        with warnings.catch_warnings(action="ignore"):  # of styles and drop-down lists that openpyxl drops
            reader = ExcelReader(path, read_only=True, data_only=True, keep_links=False)
            with closing(reader.archive):
                reader.read()
                members = {sheet.name: relation.target for sheet, relation in reader.parser.find_sheets()}
                visible = [sheet for sheet in reader.wb.worksheets if sheet.sheet_state == "visible"]
                lines = {sheet.title: list(_lines(path, sheet, merged[members[sheet.title]])) for sheet in visible}
    except (InputError, PermissionError, MemoryError):
        raise
    except Exception as error:  # openpyxl has no one error for a broken file
        raise InputError(f"{path} is not an xlsx workbook, or it is damaged or has a password.") from error
    return [Sheet(iter(own), title) for title, own in lines.items()]


def _merged_ranges(path: Path) -> dict[str, list[str]]:
    """List each worksheet's merged ranges, which openpyxl's row reader omits, and refuse a sheet that is too large."""
    ranges = defaultdict(list)
    with zipfile.ZipFile(path) as archive:
        check_size(path, sum(member.file_size for member in archive.infolist()))
        for name in (name for name in archive.namelist() if "sheet" in name):
            xml = archive.read(name)
            _check_cell_count(path, sum(map(xml.count, CELL_TAGS)))
            ranges[name] = [found.decode() for found in MERGED_RANGE.findall(xml)]
    return ranges


def _check_cell_count(path: Path, count: int) -> None:
    if count > MAX_CELLS:
        raise InputError(
            f"A sheet of {path} has more than the limit of {MAX_CELLS:,} cells, so save it as 'CSV UTF-8'."
        )


def _lines(path: Path, sheet: Any, merged_ranges: list[str]) -> Iterator[Line]:
    """Give the rows that are not empty. A patient or label merged down several rows belongs to each of them."""
    starting = defaultdict(list)
    for column, first, _, last in map(range_boundaries, merged_ranges):
        starting[first].append((column - 1, last))
    merged_down: dict[int, tuple[int, str]] = {}
    sheet.reset_dimensions()  # some programs state them wrongly
    count = 0
    for number, cells in enumerate(sheet.iter_rows(), 1):
        _check_cell_count(path, count := count + max(len(cells), 1))
        texts = ["" if cell.value is None else cell_text(cell.value, cell.number_format) for cell in cells]
        for column, last in starting.get(number, ()):
            merged_down[column] = last, texts[column] if column < len(texts) else ""
        if any(texts):
            for column, (last, text) in merged_down.items():
                if number <= last:
                    texts += [""] * (column + 1 - len(texts))
                    texts[column] = text
            yield number, texts
