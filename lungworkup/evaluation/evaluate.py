"""A table's scores and variables against its label, as a report."""

import math
from collections.abc import Callable, Sequence
from operator import methodcaller
from pathlib import Path

import numpy as np

from lungworkup.cohort import Row, TableSource
from lungworkup.cohort.splits import SPELLINGS, TEST, TRAIN, VALIDATION, patient_of, split_of
from lungworkup.evaluation.associations import add_agreement, add_correlations, add_regression
from lungworkup.evaluation.scores import add_scores
from lungworkup.report.baseline import add_baseline, by_outcome
from lungworkup.report.performance import Figures
from lungworkup.report.study import StudyReport
from lungworkup.report.study_rows import add_rows_used, add_sample_size
from lungworkup.runtime.output_folder import EVALUATION, check_folder
from lungworkup.schema.errors import InputError
from lungworkup.stats.bootstrap import RESAMPLES, check_resampling
from lungworkup.stats.labelled_table import LabelledTable, read_labelled
from lungworkup.stats.variables import matrix_of, variable_in

ALL = "all"


def evaluate(
    table: TableSource,
    out: str | Path,
    *,
    label: str,
    scores: Sequence[str] = (),
    thresholds: Sequence[float] = (),
    variables: Sequence[str] = (),
    group: str | None = None,
    agreement: Sequence[Sequence[str]] = (),
    split: str | None = None,
    patient: str | None = None,
    positive: Sequence[str] = (),
    categorical: Sequence[str] = (),
    missing: Sequence[str] = (),
    resamples: int = RESAMPLES,
    seed: int = 0,
    say: Callable[[str], None] = lambda sentence: None,
) -> Figures:
    """Write a table's statistics to report.html and metrics.csv in `out`, and return each score's figures."""
    if not (scores or variables or agreement):
        raise InputError("There is nothing to evaluate: give `scores`, `variables` or `agreement`.")
    if len(thresholds) not in (0, 1, len(scores)) or not all(map(math.isfinite, thresholds)):
        raise InputError("Give one threshold for all scores, or one for each.")
    if group and not variables:
        raise InputError("`group` needs the `variables` to compare between the groups.")
    check_resampling(resamples, seed)
    check_folder(Path(out), EVALUATION)
    named = [
        *scores,
        *variables,
        *categorical,
        *(column for readers in agreement for column in readers),
        *filter(None, [group]),
    ]
    study = read_labelled(table, label, named, patient=patient, positive=positive, missing=missing)
    key = study.table.header.key
    for columns in ([label, *scores], [label, *variables], *agreement):
        if len(set(map(key, columns))) < len(columns):
            raise InputError(f"One column is named twice among {', '.join(columns)}.")
    everyone = study.rows
    title, earlier = _choose_rows(study, split)
    for score in scores:
        study.leave_out(f"without a value of '{score}'", methodcaller("is_missing", score))
    scored = ([row for row in rows if not any(map(row.is_missing, scores))] for rows in earlier)
    reference = next((rows for rows in scored if len(set(study.outcomes(rows))) == 2), [])
    rows, truth = study.rows, study.outcomes(study.rows)
    if truth.all() or not truth.any():
        raise InputError(f"'{label}' is {'yes' if truth.any() else 'no'} in all {len(rows)} rows that can be used.")

    report = StudyReport("Evaluation", label)
    add_rows_used(report, study, {title: rows})
    add_sample_size(report, study, rows)
    say(f"{' '.join(study.account())} {len(rows)} rows are evaluated.")
    figures = add_scores(report, study, scores, thresholds, reference, resamples, seed) if scores else Figures()
    if variables:
        report.heading("Variables")
        found = [variable_in(everyone, name, categorical=key(name) in map(key, categorical)) for name in variables]
        values = matrix_of(rows, found)
        report.text(study.note_on_limits(variable.column for variable in found if not variable.levels))
        add_baseline(report, "baseline", f"By '{label}'", found, values, by_outcome(truth))
        if group:
            grouping = variable_in(everyone, group, categorical=True)
            if len(grouping.levels) < 2:
                raise InputError(f"The column '{group}' has fewer than two groups.")
            codes = matrix_of(everyone, [grouping])[:, 0]
            masks = {level: codes == index for index, level in enumerate(grouping.levels)}
            add_baseline(
                report, "baseline-groups", f"By '{group}', in every split", found, matrix_of(everyone, found), masks
            )
        add_correlations(report, found, values)
        add_regression(report, truth, found, values, np.array([patient_of(row) for row in rows]))
    if agreement:
        add_agreement(report, rows, agreement)
    report.write(Path(out), EVALUATION, [study.table.path])
    return figures


def _choose_rows(study: LabelledTable, asked: str | None) -> tuple[str, list[list[Row]]]:
    """Keep one split's rows in `study`, and return its title and the splits that may set thresholds."""
    by_split: dict[str, list[Row]] = {}
    for row in study.rows:
        by_split.setdefault(split_of(row), []).append(row)
    if (asked or "").lower() == ALL or (asked is None and len(by_split) == 1):
        return "All", []
    default = next((name for name in (TEST, VALIDATION) if name in by_split), None)
    chosen = default if asked is None else SPELLINGS.get(asked.lower(), asked.lower())
    if chosen not in by_split or (asked is None and by_split.keys() - {TRAIN, VALIDATION, TEST}):
        raise InputError(
            f"The table's splits are {', '.join(sorted(by_split))}, so choose one or '{ALL}' with `split`."
        )
    earlier = [name for name in (VALIDATION, TRAIN) if name in by_split and chosen not in (name, TRAIN)]
    seen = {patient_of(row): name for name in earlier for row in by_split[name]}
    for row in by_split[chosen]:
        if other := seen.get(patient_of(row)):
            raise row.error(f"the patient '{row['patient']}' is in both the {chosen} and the {other} split.")
    study.leave_out(f"outside the split '{chosen}'", lambda row: split_of(row) != chosen)
    return chosen.capitalize(), [by_split[name] for name in earlier]
