"""A labelled cohort: checked before any long work, split by patient, and measured."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from lungworkup.cohort import Row
from lungworkup.cohort.cases import has_no_nodule, stated_thickness
from lungworkup.cohort.splits import TRAIN, VALIDATION, patient_of, split_by_patient
from lungworkup.images.volume import Array
from lungworkup.risk.fusion.model import site_key
from lungworkup.risk.fusion.training.cases import CaseCache, Cases, check_points_at_nodules
from lungworkup.risk.fusion.training.options import Options
from lungworkup.schema.errors import InputError
from lungworkup.stats.labelled_table import LabelledTable

VALIDATION_SHARE = 0.2
FEWEST_PATIENTS, FEWEST_AT_A_SITE = 8, 10


@dataclass(frozen=True, eq=False)
class Part:
    rows: list[Row]
    cases: Cases
    labels: Array
    patients: Array
    sites: Array


@dataclass(frozen=True, eq=False)
class Cohort:
    """`parts` has the splits that have rows. `sites` are the training sites that ComBat harmonises."""

    study: LabelledTable
    parts: dict[str, Part]
    sites: list[str]


def measured_cohort(study: LabelledTable, options: Options, cache: CaseCache) -> Cohort:
    study.leave_out("without a nodule", has_no_nodule)
    splits = split_by_patient(study.rows, {VALIDATION: VALIDATION_SHARE}, options.seed, stratum=study.outcome)
    _check(study, splits, options)
    check_points_at_nodules(study.rows)
    for row in study.rows:
        stated_thickness(row)

    failures = cache.fill(study.rows)
    if 2 * len(failures) > len(study.rows):
        line = min(failures)
        raise InputError(f"{len(failures)} of {len(study.rows)} rows cannot be measured. Line {line}: {failures[line]}")
    for line, reason in failures.items():
        study.left_out.setdefault(f"not measured ({reason.rstrip('.')})", []).append(line)
    splits = {split: [row for row in rows if row.line not in failures] for split, rows in splits.items()}
    sites = _check(study, splits, options)

    def part(rows: list[Row]) -> Part:
        numbers = [sites.index(site) if (site := site_key(row["site"])) in sites else -1 for row in rows]
        return Part(
            rows, cache.cases(rows), study.outcomes(rows), np.array(list(map(patient_of, rows))), np.array(numbers)
        )

    return Cohort(study, {split: part(rows) for split, rows in splits.items() if rows}, sites)


def _check(study: LabelledTable, splits: dict[str, list[Row]], options: Options) -> list[str]:
    """Gives the sites to harmonise."""
    if len({study.outcome(row) for row in study.rows}) < 2:
        raise InputError(f"Every row has the same value of '{study.label}', and a model needs both outcomes.")
    for outcome, word in ((True, "yes"), (False, "no")):
        if (
            count := len({patient_of(row) for row in splits[TRAIN] if study.outcome(row) == outcome})
        ) < FEWEST_PATIENTS:
            raise InputError(
                f"Too few events: '{study.label}' is {word} in {count} training patients, and each outcome needs "
                f"at least {FEWEST_PATIENTS}."
            )
    if options.network.patience and len(set(study.outcomes(splits[VALIDATION]))) < 2:
        raise InputError("Early stopping needs both outcomes among the validation rows.")
    if not options.combat:
        return []
    if nameless := next((row for row in splits[TRAIN] if row.is_missing("site")), None):
        raise nameless.error("ComBat needs each training row's site, in a column 'site'.")
    counts = Counter(site_key(row["site"]) for row in splits[TRAIN])
    if len(counts) < 2 or min(counts.values()) < FEWEST_AT_A_SITE:
        found = ", ".join(f"{count} at '{site}'" for site, count in counts.items())
        raise InputError(f"ComBat needs two or more sites of {FEWEST_AT_A_SITE} training rows each, and has {found}.")
    return sorted(counts)
