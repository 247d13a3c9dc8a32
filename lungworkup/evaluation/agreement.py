"""The report's part on how readers agree: the ICC for measurements, and kappa for signs and grades."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from lungworkup.cohort import Row
from lungworkup.cohort.rows import Header, category_of
from lungworkup.images.volume import Array
from lungworkup.report.study import Cell, StudyReport
from lungworkup.schema.errors import InputError
from lungworkup.stats.icc import FORMS, icc
from lungworkup.stats.kappa import cohens_kappa, fleiss_kappa
from lungworkup.stats.variables import Variable, in_natural_order, matrix_of, variable_in

KAPPA_HEADER = ["Columns", "Rows", "Agreement", "Kappa", "Linear weights", "Quadratic weights"]
KAPPA_NOTE = (
    "Cohen's kappa for two readers, and Fleiss's for more, on the rows that every reader read. "
    "Weights are given for grades that are numbers."
)


def add_agreement(
    report: StudyReport, rows: Sequence[Row], readings: Sequence[Sequence[str]], categorical: Sequence[str]
) -> None:
    """Add the agreement within each group of columns, which holds one column for each reader."""
    report.heading("Agreement between readers")
    key = rows[0].header.key
    iccs: list[list[Cell]] = []
    kappas: list[list[Cell]] = []
    for columns in readings:
        if len(columns) < 2:
            raise InputError(f"Agreement needs the columns of two or more readers, and has only '{''.join(columns)}'.")
        levels = _shared_levels(rows, columns, is_coded=bool(set(map(key, columns)) & set(map(key, categorical))))
        ratings = matrix_of(rows, [Variable(column, column, levels) for column in columns])
        ratings = ratings[~np.isnan(ratings).any(axis=1)]
        if not len(ratings):
            raise InputError(f"No row has a value in all of {', '.join(columns)}.")
        if levels:
            kappas += _kappas(columns, ratings, is_graded=len(levels) > 2 and all(map(str.isdecimal, levels)))
        else:
            iccs.append([", ".join(columns), len(ratings), *map(icc(ratings).get, FORMS)])
    if iccs:
        note = (
            "Of single measurements, on the rows that every reader measured. Absolute agreement is the one to report."
        )
        report.table("icc", "Intraclass correlation", ["Columns", "Rows", *FORMS.values()], iccs, note)
    if kappas:
        report.table("kappa", "Kappa", KAPPA_HEADER, kappas, KAPPA_NOTE)


def _shared_levels(rows: Sequence[Row], columns: Sequence[str], *, is_coded: bool) -> tuple[str, ...]:
    """List the categories that any reader used, or none if the columns hold measurements."""
    header = Header(["reading"])
    header.signed = {"reading"}
    cells = [row[column] for row in rows for column in columns if not row.is_missing(column)]
    pooled = [replace(rows[0], cells={"reading": cell}, header=header) for cell in cells or [""]]
    return tuple(map(category_of, in_natural_order(variable_in(pooled, "reading", categorical=is_coded).levels)))


def _kappas(columns: Sequence[str], ratings: Array, *, is_graded: bool) -> list[list[Cell]]:
    lines: list[list[Cell]] = []
    if len(columns) > 2:
        all_agree = float(np.mean(np.ptp(ratings, axis=1) == 0))
        lines.append([", ".join(columns), len(ratings), all_agree, fleiss_kappa(ratings), None, None])
    for (first, a), (second, b) in combinations(zip(columns, ratings.T, strict=True), 2):
        weighted = [cohens_kappa(a, b, weights) if is_graded else None for weights in ("linear", "quadratic")]
        lines.append([f"{first}, {second}", len(ratings), float(np.mean(a == b)), cohens_kappa(a, b), *weighted])
    return lines
