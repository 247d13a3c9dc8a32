"""The design of a study that trains a model: which patients it learns from, and which sets are held out."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from lungworkup.cohort import Row
from lungworkup.cohort.cases import has_no_nodule
from lungworkup.cohort.splits import TEST, TRAIN, VALIDATION, patient_of, split_by_patient, split_of
from lungworkup.schema.batch import ERROR_COLUMN
from lungworkup.schema.errors import InputError
from lungworkup.stats.labelled_table import LabelledTable

TITLES = {TRAIN: "Training", VALIDATION: "Validation", TEST: "Test"}
MAX_SETS, MAX_TEST_SHARE, MAX_REPEATS = 20, 0.9, 100

Sets = dict[str, list[Row]]


def sets_of(study: LabelledTable, shares: Mapping[str, float], seed: int) -> Sets:
    """Divide the rows by their `split`, with training first. If none is held out, `shares` are drawn.

    Rows with nothing to measure are left out first, so that every trainer draws the same patients from one table.
    """
    if not 0 <= shares.get(TEST, 0) <= MAX_TEST_SHARE:
        raise InputError(f"The test share is {shares[TEST]:g}, and must be from 0 to {MAX_TEST_SHARE}.")
    study.leave_out("that the batch could not measure", lambda row: bool(row[ERROR_COLUMN]))
    study.leave_out("without a nodule", has_no_nodule)
    sets = named_sets(study.rows)
    if TRAIN not in sets:
        names = ", ".join(title_of_set(name, rows) for name, rows in sets.items())
        raise InputError(f"The splits are {names}, so write 'train' there, or nothing, for the rows to learn from.")
    if sets.keys() - {TRAIN}:  # the table's own design holds, but early stopping may still need a validation set
        shares = {name: share for name, share in shares.items() if name != TEST}
    # To split_by_patient, which also checks that no CT is under two patients, every named set is a test set.
    key = study.table.header.key("split")
    plain = [row if split_of(row) in TITLES else replace(row, cells=row.cells | {key: TEST}) for row in study.rows]
    divided = split_by_patient(
        plain, {name: share for name, share in shares.items() if share}, seed, stratum=study.outcome
    )
    for name in TITLES:
        lines = {row.line for row in divided[name]}
        sets[name] = [row for row in study.rows if row.line in lines and split_of(row) in TITLES]
    return {name: sets[name] for name in _in_order(sets) if sets[name]}


def named_sets(rows: Sequence[Row]) -> Sets:
    """Group rows by their `split`, and refuse a patient who is in two."""
    sets: Sets = {}
    set_of: dict[str, str] = {}
    for row in rows:
        sets.setdefault(name := split_of(row), []).append(row)
        if set_of.setdefault(patient_of(row), name) != name:
            raise row.error(f"the patient '{patient_of(row)}' is in more than one split.")
    if len(sets) > MAX_SETS:
        raise InputError(
            f"The column 'split' has {len(sets)} different values, and a study has at most {MAX_SETS} sets."
        )
    return {name: sets[name] for name in _in_order(sets)}


def remaining(sets: Sets, study: LabelledTable) -> Sets:
    """Bring the sets in step with a study that has since left rows out, or added cells to them."""
    current = {row.line: row for row in study.rows}
    kept = {name: [current[row.line] for row in rows if row.line in current] for name, rows in sets.items()}
    return {name: rows for name, rows in kept.items() if rows or name == TRAIN}


def check_events(study: LabelledTable, training: Sequence[Row], fewest: int) -> None:
    """Refuse training rows with too few patients of either outcome."""
    if len(set(study.outcomes(study.rows))) < 2:
        raise InputError(f"Every row has the same value of '{study.label}', and a model needs both outcomes.")
    for outcome, word in ((True, "yes"), (False, "no")):
        if (count := len({patient_of(row) for row in training if study.outcome(row) == outcome})) < fewest:
            raise InputError(
                f"Too few events: '{study.label}' is {word} in {count} training patients, and each outcome needs "
                f"at least {fewest}."
            )


def check_repeats(repeats: int | None) -> None:
    if repeats is not None and not 1 <= repeats <= MAX_REPEATS:
        raise InputError(f"`repeats` is {repeats}, and must be from 1 to {MAX_REPEATS}.")


def title_of_set(name: str, rows: Sequence[Row]) -> str:
    return TITLES.get(name) or rows[0]["split"]


def file_stems(names: Iterable[str], prefix: str = "set") -> dict[str, str]:
    """Give each of the user's names a plain, distinct start for file names. LungWorkup's own splits keep theirs."""
    stems: dict[str, str] = {}
    for number, name in enumerate(names, 1):
        stem = "-".join([prefix, *re.findall("[a-z0-9]+", name.lower())])[:40]
        is_clear = stem != prefix and not any(
            other.startswith(stem) or stem.startswith(other) for other in stems.values()
        )
        stems[name] = name if prefix == "set" and name in TITLES else stem if is_clear else f"{prefix}_{number}"
    return stems


def _in_order(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: [*TITLES].index(name) if name in TITLES else len(TITLES))
