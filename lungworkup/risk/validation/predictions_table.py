"""predictions.csv of a training: each row's set, label and probabilities, followed by the user's own columns."""

from collections.abc import Mapping, Sequence

from lungworkup.cohort import Table
from lungworkup.cohort.cases import names_a_scan
from lungworkup.cohort.portable import carried, portable_cells
from lungworkup.cohort.splits import patient_of
from lungworkup.report.sets import ScoredSet
from lungworkup.report.study import Cell, StudyReport
from lungworkup.schema.errors import InputError
from lungworkup.stats.design import TITLES

PREDICTIONS = "predictions"


def add_predictions(report: StudyReport, table: Table, sets: Mapping[str, ScoredSet], label: str) -> None:
    """Add the file. A set with no scores, which is sealed, has empty cells."""
    models = list(next(iter(sets.values())).scores)
    results: dict[int, list[Cell]] = {}
    for name, scored in sets.items():
        split = name if name in TITLES else scored.title
        for index, row in enumerate(scored.rows):
            scores = [float(scored.scores[model][index]) if scored.scores else None for model in models]
            results[row.line] = [row.line, row["case"], patient_of(row), split, int(scored.truth[index]), *scores]
    header = ["line", "case", "patient", "split", label, *models]
    own = [column for column in table.columns if table.header.key(column) not in ("case", "patient", "split")]
    given = dict(zip((row.line for row in table), _cells(table), strict=True))
    rows = ([*results[line], *(given[line][column] for column in own)] for line in sorted(results))
    report.data(PREDICTIONS, [*header, *carried(own, header).values()], rows)


def _cells(table: Table) -> Sequence[dict[str, str]]:
    try:
        return list(portable_cells(table, has_scans=any(map(names_a_scan, table))))
    except InputError:  # an ambiguous number in a column that the model does not use
        return [{column: row[column] for column in table.columns} for row in table]
