"""Workbooks that would be enormous if every cell that they span were made."""

import zipfile

import openpyxl
import pytest

from lungworkup import InputError
from lungworkup.cohort import read_table, workbook

SHEET = "xl/worksheets/sheet1.xml"


def write_workbook(path, old, new):
    """A small workbook with one piece of its sheet's XML replaced, since openpyxl would make each merged cell."""
    book = openpyxl.Workbook()
    for cells in (["case", "site"], ["a", "north"], ["b"]):
        book.active.append(cells)
    book.save(path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {SHEET: members[SHEET].replace(old, new)}).items():
            archive.writestr(name, content)
    return path


def test_a_range_merged_to_the_end_of_the_sheet_fills_only_the_rows_in_use(tmp_path):
    merged = b'</sheetData><mergeCells><mergeCell ref="B2:XFD1048576"/></mergeCells>'
    table = read_table(write_workbook(tmp_path / "t.xlsx", b"</sheetData>", merged), ["case"])
    assert [(row["case"], row["site"]) for row in table] == [("a", "north"), ("b", "north")]


@pytest.mark.parametrize("row", [b"<row>" + b"<c ><unparsed" * 200, b'<row r="4"><c r="XFD4"/></row>'])
def test_too_many_cells_are_refused(row, tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_CELLS", 100)
    with pytest.raises(InputError, match="limit of 100 cells"):
        read_table(write_workbook(tmp_path / "t.xlsx", b"</sheetData>", row + b"</sheetData>"))
