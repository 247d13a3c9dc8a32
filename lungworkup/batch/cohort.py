"""A table or a folder of patients as a batch's cases, each with a folder name that is safe on every system."""

import hashlib
import re
import unicodedata
from pathlib import Path

from lungworkup.batch.patients_folder import table_of_folder
from lungworkup.cohort import Row, Table, TableSource, read_table, table_path
from lungworkup.cohort.numbers import POINT
from lungworkup.cohort.portable import portable_cells
from lungworkup.cohort.rows import Header, key_of
from lungworkup.cohort.stated import unusable_cells
from lungworkup.schema.batch import BATCH_FILE, Case
from lungworkup.schema.errors import InputError
from lungworkup.schema.results import RESULT_FILES

# Spelt so in the output, whatever the table calls them.
KNOWN_COLUMNS = ("case", "ct", "series", "mask", "segment", "x", "y", "z", "patient", "split", "site")
MAX_FOLDER_CHARACTERS = 60
RESERVED_ON_WINDOWS = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?")


def read_cohort(source: TableSource, out: Path) -> Table:
    path = table_path(source)
    return table_of_folder(path.resolve(), out) if path.is_dir() else read_table(source, ["case", "ct"])


def cases_of(table: Table) -> list[Case]:
    if not table:
        raise InputError(f"{table.path} lists no case.")
    known = {table.spelling(column): column for column in KNOWN_COLUMNS}
    cases: dict[str, Case] = {}
    signed, graded = sorted(table.header.signed), sorted(table.header.graded)
    taken = {BATCH_FILE, *RESULT_FILES}
    for row, written in zip(table, portable_cells(table), strict=True):
        if not (name := row["case"]):
            raise row.error("the column 'case' is empty.")
        cells = {known.get(column, column): cell for column, cell in written.items()}
        if name not in cases:
            cases[name] = Case(name, _folder_for(name, taken), [], [], signed=signed, graded=graded)
        elif any(cells.get(column) != cases[name].cells[0].get(column) for column in ("ct", "series")):
            raise row.error(
                f"the case '{name}' has another scan on line {cases[name].lines[0]}, so give each scan a case of its "
                "own, and both the same value in a 'patient' column."
            )
        cases[name].lines.append(row.line)
        cases[name].cells.append(cells)
    return list(cases.values())


def notes_on(table: Table) -> list[str]:
    """Tell the user which columns were taken under another name, and which could not be used."""
    notes = []
    if taken := [f"{source} as {name}" for name, source in table.header.sources.items()]:
        notes.append(f"Columns read under LungWorkup's names: {', '.join(taken)}.")
    if unusable := [f"{name} ('{cell}')" for name, cell in sorted(unusable_cells(table).items())]:
        notes.append(f"Some cells are not values that LungWorkup knows, and were only copied: {', '.join(unusable)}.")
    return notes


def rows_of(case: Case, source: str) -> list[Row]:
    header = Header(case.cells[0])
    header.decimal_marks = dict.fromkeys(header.spellings, POINT)
    header.signed, header.graded = set(case.signed), set(case.graded)
    return [
        Row(Path(source), line, {key_of(column): cell for column, cell in cells.items()}, header)
        for line, cells in zip(case.lines, case.cells, strict=True)
    ]


def _folder_for(name: str, taken: set[str]) -> str:
    """Name a case's folder after it, with a digest added if the name is unsafe, or taken in another letter case."""
    folder = re.sub(r"[^\w .()+-]|^[. ]|[. ]$", "_", unicodedata.normalize("NFC", name)[:MAX_FOLDER_CHARACTERS])
    if folder != name or folder.casefold() in taken or RESERVED_ON_WINDOWS.fullmatch(folder):
        folder = f"{folder.replace('.', '_')}~{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:8]}"
    taken.add(folder.casefold())
    return folder
