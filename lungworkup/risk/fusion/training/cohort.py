"""A labelled cohort: checked before any long work, divided into its sets, and measured."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lungworkup.cohort import Row
from lungworkup.cohort.cases import stated_thickness
from lungworkup.cohort.splits import TEST, TRAIN, VALIDATION, patient_of
from lungworkup.images.volume import Array
from lungworkup.risk.fusion.clinical import clinical_features, feature_names
from lungworkup.risk.fusion.fitting import Sample
from lungworkup.risk.fusion.model import site_key
from lungworkup.risk.fusion.training.cases import CaseCache, Cases, check_points_at_nodules
from lungworkup.risk.fusion.training.options import PUBLISHED, Options
from lungworkup.schema.errors import InputError
from lungworkup.schema.prediction import DECLARED
from lungworkup.stats.design import Sets, check_events, remaining, sets_of
from lungworkup.stats.labelled_table import LabelledTable, check_columns, with_measured
from lungworkup.stats.row_filter import Condition
from lungworkup.stats.variables import Variable, groups_by, matrix_of, pairs_in, variables_in

VALIDATION_SHARE = 0.2
FEWEST_PATIENTS, FEWEST_AT_A_SITE = 8, 10


@dataclass(frozen=True, eq=False)
class Part:
    """Some of a cohort's rows. `sample` has their measured features, and then their clinical ones."""

    rows: list[Row]
    cases: Cases
    sample: Sample

    def subset(self, indices: Array) -> "Part":
        arrays = {name: getattr(self.sample, name)[indices] for name in ("table", "labels", "patients", "sites")}
        return Part([self.rows[index] for index in indices], self.cases.subset(indices), replace(self.sample, **arrays))


@dataclass(frozen=True, eq=False)
class Cohort:
    """`parts` has the sets that have rows, with training first. `sites` are those that ComBat harmonises."""

    study: LabelledTable
    parts: dict[str, Part]
    sites: list[str]
    clinical: list[Variable]


def measured_cohort(
    study: LabelledTable, options: Options, cache: CaseCache, where: Sequence[Condition], by: Sequence[str]
) -> Cohort:
    """Measure the rows. `where`, `by` and the clinical variables may name the table's columns or measured ones."""
    has_column = study.table.has
    named = [*by, *options.clinical, *options.categorical, *(condition.column for condition in where)]
    named += [column for column, _ in pairs_in(options.reference)]
    check_columns(study.rows, (column for column in named if column.lower() not in DECLARED))
    study.keep_where(condition for condition in where if has_column(condition.column))
    needs_validation = options.protocol == PUBLISHED or options.network.patience
    sets = sets_of(
        study, {TEST: options.test_share, VALIDATION: VALIDATION_SHARE if needs_validation else 0}, options.seed
    )
    _check(study, sets, options)
    check_points_at_nodules(study.rows)
    for row in study.rows:
        stated_thickness(row)
    matrix_of(study.rows, _clinical(study, sets[TRAIN], list(filter(has_column, options.clinical)), options))
    for column in filter(has_column, by):
        groups_by(study.rows, column)

    failures = cache.fill(study.rows)
    if 2 * len(failures) > len(study.rows):
        line = min(failures)
        raise InputError(f"{len(failures)} of {len(study.rows)} rows cannot be measured. Line {line}: {failures[line]}")
    for line, reason in failures.items():
        study.left_out.setdefault(f"not measured ({reason.rstrip('.')})", []).append(line)
    measured = [row for row in study.rows if row.line not in failures]
    study.rows = list(map(with_measured, measured, cache.cases(measured).values))
    study.keep_where(condition for condition in where if not has_column(condition.column))
    sets = remaining(sets, study)
    sites = _check(study, sets, options)
    clinical = _clinical(study, sets[TRAIN], options.clinical, options)
    as_measured = {row.line: row for row in measured}

    def part(rows: list[Row]) -> Part:
        cases, names = (
            cache.cases([as_measured[row.line] for row in rows]),
            [name for one in clinical for name in feature_names(one)],
        )
        stated = np.reshape([list(clinical_features(clinical, row).values()) for row in rows], (len(rows), len(names)))
        numbers = np.array([sites.index(site) if (site := site_key(row["site"])) in sites else -1 for row in rows])
        patients = np.array(list(map(patient_of, rows)))
        table = np.hstack([cases.table, stated])
        return Part(
            rows, cases, Sample(cases.names + names, table, study.outcomes(rows), patients, numbers, len(sites))
        )

    return Cohort(study, {name: part(rows) for name, rows in sets.items()}, sites, clinical)


def _clinical(study: LabelledTable, training: list[Row], columns: Sequence[str], options: Options) -> list[Variable]:
    key = study.table.header.key
    if barred := set(map(key, columns)) & set(
        map(key, (study.label, study.patient_column, "patient", "case", "split"))
    ):
        raise InputError(f"'{barred.pop()}' is the label, the patient or the split, so it cannot be a predictor.")
    variables = variables_in(training, list(dict.fromkeys(map(key, columns))), options.categorical, options.reference)
    for variable, values in zip(variables, matrix_of(training, variables).T, strict=True):
        if len(set(values[~np.isnan(values)])) < 2:
            raise InputError(f"The clinical variable '{variable.title}' does not vary among the training rows.")
    return variables


def _check(study: LabelledTable, sets: Sets, options: Options) -> list[str]:
    """Refuse sets that are too small for these options, and return the sites to harmonise."""
    check_events(study, sets.get(TRAIN, []), FEWEST_PATIENTS)
    if options.network.patience and len(set(study.outcomes(sets.get(VALIDATION, [])))) < 2:
        raise InputError("Early stopping needs both outcomes among the validation rows.")
    if not options.combat:
        return []
    if nameless := next((row for row in sets[TRAIN] if row.is_missing("site")), None):
        raise nameless.error("ComBat needs each training row's site, in a column 'site'.")
    counts = Counter(site_key(row["site"]) for row in sets[TRAIN])
    if len(counts) < 2 or min(counts.values()) < FEWEST_AT_A_SITE:
        found = ", ".join(f"{count} at '{site}'" for site, count in counts.items())
        raise InputError(f"ComBat needs two or more sites of {FEWEST_AT_A_SITE} training rows each, and has {found}.")
    return sorted(counts)
