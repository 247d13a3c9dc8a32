"""A table or a folder of patients as a batch's cases, each with a folder name that is safe on every system."""

import hashlib
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from lungworkup.batch.cases import mask_of
from lungworkup.batch.patients_folder import table_of_folder
from lungworkup.cohort import Row, Table, read_table
from lungworkup.cohort.numbers import POINT, readings
from lungworkup.cohort.rows import Header, key_of
from lungworkup.images.files import existing
from lungworkup.schema.batch import BATCH_FILE, Case
from lungworkup.schema.errors import InputError
from lungworkup.schema.results import RESULT_FILES

# Spelt so in the output, whatever the table calls them.
KNOWN_COLUMNS = ("case", "ct", "series", "mask", "segment", "x", "y", "z", "patient", "split", "site")
NAMES = ("case", "series", "segment", "patient", "site")
MAX_FOLDER_CHARACTERS = 60
RESERVED_ON_WINDOWS = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?")


def read_cases(source: Path, out: Path) -> list[Case]:
    table = table_of_folder(source, out) if existing(source).is_dir() else read_table(source, ["case", "ct"])
    if not table:
        raise InputError(f"{source} lists no case.")
    known = {table.spelling(column): column for column in KNOWN_COLUMNS}
    cases: dict[str, Case] = {}
    taken = {BATCH_FILE, *RESULT_FILES}
    for row, written in zip(table, portable_cells(table), strict=True):
        if not (name := row["case"]):
            raise row.error("the column 'case' is empty.")
        cells = {known.get(column, column): cell for column, cell in written.items()}
        if name not in cases:
            cases[name] = Case(name, _folder_for(name, taken), [], [])
        elif any(cells.get(column) != cases[name].cells[0].get(column) for column in ("ct", "series")):
            raise row.error(
                f"the case '{name}' has another scan on line {cases[name].lines[0]}, so give each scan a case of its "
                "own, and both the same value in a 'patient' column."
            )
        cases[name].lines.append(row.line)
        cases[name].cells.append(cells)
    return list(cases.values())


def portable_cells(table: Table, *, has_scans: bool = True) -> Iterator[dict[str, str]]:
    """Each row for a table of ours in another folder: with decimal points and absolute paths."""
    names = set(map(table.spelling, NAMES))
    doubtful = {column for column in table.columns if column not in names and _is_doubtful(table, column)}
    for row in table:
        cells = {
            column: _with_point(row, column) if column in doubtful else str(row[column]) for column in table.columns
        }
        paths = {"ct": row["ct"] and row.path("ct"), "mask": mask_of(row)} if has_scans else {}
        yield cells | {table.spelling(column): str(path.resolve()) for column, path in paths.items() if path}


def rows_of(case: Case, source: str) -> list[Row]:
    header = Header(case.cells[0])
    header.decimal_marks = dict.fromkeys(header.spellings, POINT)
    return [
        Row(Path(source), line, {key_of(column): cell for column, cell in cells.items()}, header)
        for line, cells in zip(case.lines, case.cells, strict=True)
    ]


def _is_doubtful(table: Table, column: str) -> bool:
    """Whether it holds the like of 0,5 or 1.234, which could mean something else among our decimal points."""
    has_marks = any("," in row[column] or len(set(readings(row[column]).values())) > 1 for row in table)
    return has_marks and table.is_numeric(column)


def _with_point(row: Row, column: str) -> str:
    if not row.is_number(column) or (readings(row[column]).get(POINT) == row.number(column) and "," not in row[column]):
        return str(row[column])
    return f"{row.number(column):.15g}"


def _folder_for(name: str, taken: set[str]) -> str:
    """The case's name, unless that is no plain file name or differs from another only as some disks cannot tell."""
    folder = re.sub(r"[^\w .()+-]|^[. ]|[. ]$", "_", unicodedata.normalize("NFC", name)[:MAX_FOLDER_CHARACTERS])
    if folder != name or folder.casefold() in taken or RESERVED_ON_WINDOWS.fullmatch(folder):
        folder = f"{folder.replace('.', '_')}~{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:8]}"
    taken.add(folder.casefold())
    return folder
