"""A cohort's cells for a table of LungWorkup's, which lies in another folder and has decimal points."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from lungworkup.cohort.cases import mask_of
from lungworkup.cohort.numbers import COMMA, POINT, readings
from lungworkup.cohort.rows import NAME_COLUMNS, POINT_COLUMNS, Row, Table, loose_key_of


def portable_cells(table: Table, *, has_scans: bool = True) -> Iterator[dict[str, str]]:
    """Give each row's cells as they were typed, except that paths are absolute and decimal commas are points."""
    text = set(map(table.spelling, (*NAME_COLUMNS, *POINT_COLUMNS)))
    converted = {column for column in table.columns if column not in text and _needs_points(table, column)}
    for row in table:
        cells = {
            column: _with_point(row, column) if column in converted else str(row[column]) for column in table.columns
        }
        if has_scans and row["ct"]:
            cells[table.spelling("ct")] = _absolute(row.path("ct"))
        if has_scans and (mask := mask_of(row)):
            cells[table.spelling("mask")] = _absolute(mask)
        yield cells


def carried(given: Sequence[str], results: Sequence[str]) -> dict[str, str]:
    """Give the name that each of a cohort's columns has beside the columns of `results`."""
    ours = set(map(loose_key_of, results))
    taken = ours | set(map(loose_key_of, given))
    names = {}
    for column in given:
        name = column
        while loose_key_of(column) in ours and loose_key_of(name) in taken:
            name = f"given_{name}"
        taken.add(loose_key_of(name))
        names[column] = name
    return names


def _absolute(path: Path) -> str:
    """A link to a file stays a link: its target may have another suffix, or lack the files that go beside it."""
    return str(path.parent.resolve() / path.name if path.is_file() else path.resolve())


def _needs_points(table: Table, column: str) -> bool:
    """Tell a column of numbers with decimal commas from lists such as the node stations 7,10."""
    filled = [row for row in table if not row.is_missing(column)]
    marked = [row for row in filled if COMMA in row[column] or POINT in row[column]]
    ambiguous = [row for row in marked if len(set(readings(row[column]).values())) > 1]
    is_ambiguous = bool(ambiguous) and table.is_numeric(column)
    if is_ambiguous and any(row.number(column) != readings(row[column])[POINT] for row in ambiguous):
        return True  # beside decimal points, they would be read as other numbers
    with_comma = [row[column] for row in marked if readings(row[column]).keys() == {COMMA}]
    if not with_comma or table.header.separator in ("", COMMA):
        return False
    has_only_numbers = all(row.is_number(column) for row in filled)
    # A spreadsheet writes a trailing zero only in a column with a fixed number of decimals.
    decimals = [cell.partition(COMMA)[2] for cell in with_comma]
    is_a_list = len(set(map(len, decimals))) > 1 and any(digits.endswith("0") for digits in decimals)
    return has_only_numbers and not is_a_list


def _with_point(row: Row, column: str) -> str:
    cell = str(row[column])
    if not row.is_number(column):
        return cell
    if readings(row[column]).get(POINT) == row.number(column):
        return cell.replace(COMMA, "")
    return cell.replace(POINT, "").replace(COMMA, POINT)
