"""A table's rows divided by patient, so that nobody is on two sides."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path

import numpy as np

from lungworkup.cohort import Row
from lungworkup.cohort.rows import category_of
from lungworkup.schema.batch import ERROR_COLUMN
from lungworkup.schema.patients import PATIENT_COLUMNS

TRAIN, VALIDATION, TEST = "train", "validation", "test"
SPELLINGS = {
    **dict.fromkeys(("", "train", "training"), TRAIN),
    **dict.fromkeys(("val", "valid", "validation"), VALIDATION),
    **dict.fromkeys(("test", "testing"), TEST),
}


def patient_of(row: Row) -> str:
    if not (name := next(filter(None, (row[column] for column in (*PATIENT_COLUMNS, "case"))), "")):
        raise row.error("the column 'case' is empty.")
    # "P1" and "p1" taken for two patients could land on both sides of the split.
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def split_of(row: Row) -> str:
    """An empty cell is training, and a name that is none of ours stays as it is."""
    return SPELLINGS.get(name := category_of(row["split"]), name)


def scan_of(row: Row) -> tuple[Path, str]:
    return row.path("ct").resolve(), row["series"]


def names_a_scan(row: Row) -> bool:
    """A clinical table's column cT is the stage."""
    return not row.is_missing("ct") and (Path(row["ct"]).is_absolute() or row.path("ct").exists())


def split_by_patient(
    rows: Sequence[Row],
    shares: Mapping[str, float],
    seed: int,
    *,
    stratum: Callable[[Row], Hashable] = lambda _: None,
    patient: Callable[[Row], str] = patient_of,
) -> dict[str, list[Row]]:
    """The table's own `split` column holds. A split of `shares` that it never names is drawn from the training
    patients, within each stratum. The failed cases of a batch are left out."""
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
    for name in sorted(name for name, split in splits.items() if split == TRAIN):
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
