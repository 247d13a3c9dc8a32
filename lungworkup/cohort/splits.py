"""A table's rows divided by patient, so that nobody is on two sides."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path

import numpy as np

from lungworkup.cohort.cases import names_a_scan, scan_of
from lungworkup.cohort.rows import Row, category_of
from lungworkup.schema.batch import ERROR_COLUMN
from lungworkup.schema.patients import PATIENT_COLUMNS

TRAIN, VALIDATION, TEST = "train", "validation", "test"
SPELLINGS = {
    **dict.fromkeys(("", "train", "training"), TRAIN),
    **dict.fromkeys(("val", "valid", "validation"), VALIDATION),
    **dict.fromkeys(("test", "testing"), TEST),
}


def patient_of(row: Row) -> str:
    """Give the row's patient, or else its case, in the first spelling that was met in its table.

    "P1" and "p1" are one patient: taken for two, they could land on both sides of a split.
    """
    if not (name := next(filter(None, (row[column] for column in (*PATIENT_COLUMNS, "case"))), "")):
        raise row.error("the column 'case' is empty.")
    return row.header.patients.setdefault(patient_key(name), name)


def patient_key(name: str) -> str:
    """Give what all spellings of a patient's name have in common."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def split_of(row: Row) -> str:
    """Give the row's split in LungWorkup's spelling. An empty cell is training, and an unknown name stays."""
    return SPELLINGS.get(name := category_of(row["split"]), name)


def split_by_patient(
    rows: Sequence[Row],
    shares: Mapping[str, float],
    seed: int,
    *,
    stratum: Callable[[Row], Hashable] = lambda _: None,
    patient: Callable[[Row], str] = patient_of,
) -> dict[str, list[Row]]:
    """Divide rows into training, validation and test, leaving out the failed cases of a batch.

    The table's own `split` column holds. A split of `shares` that it never names is drawn from the training patients,
    within each stratum.
    """
    rows = [row for row in rows if not row[ERROR_COLUMN]]
    splits: dict[str, str] = {}
    owner: dict[tuple[Path, str], str] = {}
    strata = defaultdict(set)
    for row in rows:
        if (split := split_of(row)) not in SPELLINGS:
            raise row.error(f"the split is '{row['split']}', and must be train, validation or test.")
        if splits.setdefault(name := patient(row), split) != split:
            raise row.error(f"the patient '{name}' is in more than one split.")
        if names_a_scan(row) and owner.setdefault(scan_of(row), name) != name:
            raise row.error("this CT is also under another case, so give both the same value in a 'patient' column.")
        strata[name].add(repr(stratum(row)))
    pools = defaultdict(list)
    for name in sorted((name for name, split in splits.items() if split == TRAIN), key=patient_key):
        pools[max(strata[name])].append(name)
    wanted = {split: share for split, share in shares.items() if split not in splits.values()}
    rng = np.random.default_rng(seed)
    for _, pool in sorted(pools.items()):
        order = rng.permutation(len(pool)).tolist()
        for split, share in wanted.items():
            count = round(share * len(pool))
            splits |= {pool[index]: split for index in order[:count]}
            del order[:count]
    return {split: [row for row in rows if splits[patient(row)] == split] for split in (TRAIN, VALIDATION, TEST)}
