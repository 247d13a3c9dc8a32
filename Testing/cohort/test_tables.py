import pickle
from datetime import datetime

import numpy as np
import openpyxl
import pytest

from lungworkup import InputError
from lungworkup.cohort import read_table, sheets
from lungworkup.cohort.splits import patient_of
from lungworkup.runtime.csv_file import write_rows
from lungworkup.stats.labelled_table import read_labelled
from lungworkup.stats.variables import variable_in


@pytest.fixture
def read(tmp_path):
    def read(text, required=()):
        (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(tmp_path / "t.csv", required)

    return read


@pytest.mark.parametrize("required", [(), ("case",), ("CASE", "long_axis_mm")])
@pytest.mark.parametrize(
    "text",
    [
        "Case,Long axis (mm),PI\n007,12.5,1\n008,9,0",
        "\ufeffCohort, 2026;;\r\n;;\r\nCase;Long axis (mm);PI\r\n007;12,5;Yes\r\n;;\r\n008;9;NO\r\n",
        'sep=;\n"Case";"Long axis (mm)";"PI"\n="007";"12,5";1,0\n="008";9;0,0\n',
        "Case\tLong axis (mm)\tPI\r007\xa0\t\uff11\uff12.5\t是\r# moved\rCase\tLong axis (mm)\tPI\r008\t9\t否\r",
        ",Case,Long axis (mm),PI,\n0,007,1.25E+01,TRUE,\n1,008,9,FALSE,\n",
        "Case,Long axis (mm),PI\n007,12.50,1.00\n008,9.00,.00",
        "Case,Long axis (mm),PI\n007,12.5,+\n008,9,–",
        ",Case,Long axis (mm),PI\n,007,12.5,1\n,008,9,0\n,Total,21.5,1",
    ],
)
def test_the_same_table_however_it_was_saved(read, text, required):
    table = read(text, required)
    assert table.columns == ["Case", "Long axis (mm)", "PI"]
    values = [(row["case"], row.number("long_axis_mm"), row.label("pi")) for row in table]
    assert values == [("007", 12.5, True), ("008", 9, False)]
    assert list(pickle.loads(pickle.dumps(table))[0].as_written()) == table.columns


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a,b\n1.234,x", 1.234),
        ('a,b\n1.234,"1,2"', 1.234),
        ('a,b\n"1,234",0.5', 1234),
        ("a;b\n1,234;0,5", 1.234),
        ("a;b\n1.234;x\n1.234,5;x", 1234),
        ("a;b\n1.234;x\n1.234.567;x", 1234),
        ("a;b\n1,234;x\n0,125;x", 1.234),
        ("a;b\n\u22121\u202f234,5;x", -1234.5),
        ("a;b\n1'234.5;x", 1234.5),
    ],
)
def test_a_column_settles_its_decimal_mark(read, text, value):
    assert read(text)[0].number("a") == value


@pytest.mark.parametrize("text", ["a;b\n1.234;x", "a;b\n1.234;0,5", 'a,b\n"1,234",x', "a;b\n1,234;x\n1.5;x\n1,5;x"])
def test_an_ambiguous_number_is_refused_with_both_readings(read, text):
    table = read(text)
    assert table.is_numeric("a")
    with pytest.raises(InputError, match=r"line 2.*1\.234 or 1234"):
        table[0].number("a")


@pytest.mark.parametrize("cell", ["1_000", "10³", "inf", "1e999", "1,2,3", "12 mm", "<5", "1 2"])
def test_what_only_resembles_a_number_is_refused(read, cell):
    with pytest.raises(InputError, match="not a number"):
        read(f"a;b\n{cell};x")[0].number("a")


@pytest.mark.parametrize("seed", range(20))
def test_numbers_are_read_right_or_refused_in_any_locale(read, seed):
    rng = np.random.default_rng(seed)
    mark, group = [(".", ""), (".", ","), (",", "."), (",", "\xa0"), (",", "")][seed % 5]
    decimals = rng.integers(5)
    values = np.round(rng.normal(size=6) * 10.0 ** rng.integers(7, size=6), decimals).tolist()
    cells = [f"{value:,.{decimals}f}".translate({ord("."): mark, ord(","): group}) for value in values]
    table = read(("," if mark == "." else ";").join(["a", "b\n"]) + "".join(f'"{cell}"\n' for cell in cells))
    try:
        outcome = [row.number("a") for row in table]
    except InputError as error:
        outcome = str(error)
    assert outcome == values or "could be" in outcome


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("id,scan\n1,a", "column case; it has id, scan"),
        ("case,CT,ct\n1,a,b", "more than one column"),
        ("case,ct\n1,a,b", "line 2: there are 3 cells"),
        ('case,ct\n1,a\n2,"b\n3,c', "line 3: a quotation mark"),
        ("case,ct\n肺,a".encode("gbk"), "UTF-8"),
    ],
)
def test_an_unusable_table_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text, ["case"])


def test_a_dash_is_a_value_only_among_pluses(read):
    table = read("p53,ki67,smoker,age\n-,-,-,-\n-,-,-,60\n+,++,yes,61\n+,+,no,62\n,-,no,63")
    values = {name: [variable_in(table, name).read(row) for row in table] for name in table.columns[:3]}
    np.testing.assert_equal(values, {"p53": [0, 1, 1, np.nan], "ki67": [0, 2, 1, 0], "smoker": [np.nan, 1, 0, 0]})


def test_what_r_writes_for_an_empty_cell_is_no_name(read):
    table = read('"","case","patient","NA"\n"1","a",NA,140\n"2","b",NA,NA')
    assert [(patient_of(row), row.number("na")) for row in table] == [("a", 140), ("b", None)]


def test_a_row_whose_first_value_is_total_is_kept(read):
    assert [row["case"] for row in read("resection,case\npartial,P1\ntotal,P2")] == ["P1", "P2"]


def test_a_positive_value_matches_however_its_number_is_written(tmp_path):
    (tmp_path / "t.csv").write_text("grade;size\n2;1\n2,0;1\n2.00;1\n1;1")
    study = read_labelled(tmp_path / "t.csv", "grade", positive=["2"])
    assert study.outcomes(study.rows).tolist() == [True, True, True, False]


def test_a_header_under_a_line_of_groups(tmp_path):
    book = openpyxl.Workbook()
    for cells in (["Case", "CT", "Position"], [None, None, "x", "y", "z"], ["a", "a.nii", 1, 2, 3]):
        book.active.append(cells)
    for span in ("A1:A2", "B1:B2", "C1:E1"):
        book.active.merge_cells(span)
    book.save(tmp_path / "t.xlsx")
    (row,) = read_table(tmp_path / "t.xlsx", ["case", "ct"])
    assert row.as_written() == {"Case": "a", "CT": "a.nii", "x": "1", "y": "2", "z": "3"}


def test_an_oversized_table_is_refused_unread(tmp_path):
    with (tmp_path / "t.csv").open("wb") as file:
        file.truncate(sheets.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit"):
        read_table(tmp_path / "t.csv")


def test_text_kept_from_being_a_formula_reads_back_as_it_was(tmp_path):
    cells = ["=1+1", "-47.5", "@home", "'quoted'"]
    write_rows(tmp_path / "t.csv", "abcd", [cells])
    assert list(read_table(tmp_path / "t.csv")[0].cells.values()) == cells


def test_a_workbook_gives_what_its_cells_show(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Data")
    for cells in (
        ["Cohort 2026"],
        ["Case", "Patient ID", "Size", "PI", "Date", "CT"],
        [7, "P1", 1.234, True, datetime(2026, 3, 1), '"scans\\a b.nii"'],
        ["008", None, "12,5", 0],
    ):
        sheet.append(cells)
    sheet["A3"].number_format = "000"
    sheet.merge_cells("A1:F1")
    sheet.merge_cells("B3:B4")
    book.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx", ["case"])
    values = [(row["case"], patient_of(row), row.number("size"), row.label("pi"), row["date"]) for row in table]
    assert values == [("007", "P1", 1.234, True, "2026-03-01"), ("008", "P1", 12.5, False, "")]
    assert table[0].path("ct") == tmp_path / "scans" / "a b.nii"

    book.copy_worksheet(sheet)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="several sheets"):
        read_table(tmp_path / "t.xlsx", ["case"])
