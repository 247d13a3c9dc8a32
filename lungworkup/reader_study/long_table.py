"""A study that was run elsewhere, as a table with a row for each reader, round and case."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from lungworkup.cohort import Row, Table, TableSource, read_table
from lungworkup.cohort.splits import patient_of
from lungworkup.images.volume import Array
from lungworkup.reader_study.readings import Readings, Series
from lungworkup.schema.errors import InputError
from lungworkup.schema.reader_answers import reader_key
from lungworkup.schema.reader_study import POSITIVE_FROM, RATINGS, UNASSISTED

ROUND_COLUMNS = ("treatment", "modality", "condition", "round")
# Below this share of the cases, a reader's round is left out; above it, the cases that it lacks are.
LEAST_SHARE = 0.9


def read_long_table(
    source: TableSource, *, compare: Sequence[str] = (), positive_from: float | None = None
) -> Readings:
    table = read_table(source, ["reader", "case", "truth", "rating"])
    column = next(filter(table.has, ROUND_COLUMNS), "round")
    rounds = _rounds(table, column, compare)
    cells, cases = _sorted_rows(table, column, rounds)
    short = [key for key, rows in cells.items() if len(rows) < LEAST_SHARE * len(cases)]
    kept = {key: rows for key, rows in cells.items() if key not in short}
    if not kept:
        raise InputError(f"No reader in {table.path} rated nearly every case, and the analysis needs the same cases.")
    shared = [case for case in cases if all(case in rows for rows in kept.values())]
    cautions = [
        f"Left out: {_name(cells[key])} in '{rounds[key[1]]}', with {len(cells[key])} of {len(cases)} cases rated."
        for key in short
    ]
    if lost := len({reader_key(row["case"]) for row in table}) - len(shared):
        cautions.append(f"Cases left out for lack of the truth or of a rating: {lost}.")
    grid = {key: [rows[case] for case in shared] for key, rows in kept.items()}
    ratings = {key: np.array([row.number("rating") for row in rows]) for key, rows in grid.items()}
    has_calls = table.has("call") and positive_from is None
    if positive_from is None:
        positive_from = _usual_threshold(np.concatenate(list(ratings.values())))
    notes = [] if has_calls or positive_from is None else [f"A rating of {positive_from:g} or more is a call of yes."]
    if not (has_calls or notes):
        cautions.append(
            "The ratings are not 0 to 4, so give --positive-from (positive_from in Python) for accuracy, "
            "sensitivity and specificity."
        )
    names = {reader: _name(rows) for (reader, _), rows in kept.items()}
    groups = {reader_key(row["reader"]): row["group"] for row in table if row["group"]}
    series = []
    for (reader, round_), rows in grid.items():
        rated = ratings[reader, round_]
        calls = _calls(rows) if has_calls else None if positive_from is None else rated >= positive_from
        series.append(Series(names[reader], groups.get(reader, ""), rounds[round_], rated, calls, _seconds(rows)))
    firsts = [cases[case] for case in shared]
    return Readings(
        [row["case"] for row in firsts],
        [patient_of(row) for row in firsts],
        np.array([row.label("truth") for row in firsts], bool),
        [name for key, name in rounds.items() if any(round_ == key for _, round_ in kept)],
        series,
        notes=notes,
        cautions=cautions,
    )


def _rounds(table: Table, column: str, compare: Sequence[str]) -> dict[str, str]:
    """Give each round's name for the report, by its cell."""
    found = {reader_key(row[column]): row[column] for row in table}
    listed = ", ".join(f"'{name}'" for name in found.values())
    order = list(map(reader_key, compare)) or sorted(
        found, key=lambda key: (key != UNASSISTED, key.isdecimal() and int(key))
    )
    if set(order) - set(found) or len(set(order)) < len(order):
        raise InputError(f"`compare` must name two of {listed}.")
    if len(order) > 2:
        raise InputError(f"The column '{column}' has {listed}, so choose two with `compare`.")
    return {key: f"{column} {key}" if key.isdecimal() else found[key] or "reading" for key in order}


def _sorted_rows(
    table: Table, column: str, rounds: dict[str, str]
) -> tuple[dict[tuple[str, str], dict[str, Row]], dict[str, Row]]:
    """Sort the rated rows by reader and round, then by case, and find a row with the truth of each case."""
    cells: dict[tuple[str, str], dict[str, Row]] = defaultdict(dict)
    cases: dict[str, Row] = {}
    for row in table:
        reader, round_, case = (reader_key(row[name]) for name in ("reader", column, "case"))
        if not (reader and case):
            raise row.error("the reader or the case is empty.")
        if (truth := row.label("truth")) is not None and cases.setdefault(case, row).label("truth") != truth:
            raise row.error(f"the case '{row['case']}' has another truth on line {cases[case].line}.")
        is_rated = round_ in rounds and row.number("rating") is not None
        if is_rated and (earlier := cells[reader, round_].setdefault(case, row)) is not row:
            raise row.error(f"this reader's rating of the case '{row['case']}' is also on line {earlier.line}.")
    return cells, cases


def _name(rows: dict[str, Row]) -> str:
    name = next(iter(rows.values()))["reader"]
    return f"Reader {name}" if name.isdecimal() else name


def _usual_threshold(ratings: Array) -> float | None:
    """Give the lowest rating that means yes: only for 0 and 1, and for a scale that is plainly the papers' 0 to 4."""
    used = set(ratings.tolist())
    return 1 if used <= {0, 1} else POSITIVE_FROM if {0, 4} <= used <= set(range(len(RATINGS))) else None


def _calls(rows: list[Row]) -> Array:
    for row in rows:
        if row.label("call") is None:
            raise row.error("the call is empty.")
    return np.array([row.label("call") for row in rows], bool)


def _seconds(rows: list[Row]) -> Array | None:
    seconds = [row.number("seconds") for row in rows]
    return None if None in seconds else np.array(seconds)
