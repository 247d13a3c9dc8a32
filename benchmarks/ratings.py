"""What LIDC-IDRI's readers said of each nodule, and what is known of its patient."""

import csv
from collections.abc import Callable
from statistics import fmean

from benchmarks.lidc import DATA

Ratings = dict[str, list[int]]
SCALES = ("spiculation", "lobulation", "calcification", "texture", "malignancy")
UNDECIDED, NOT_CALCIFIED = 3, 6
# How strongly the readers saw each sign, and from where it counts as present.
RATED_SIGNS: dict[str, tuple[Callable[[Ratings], float], float]] = {
    "spiculation": (lambda ratings: fmean(ratings["spiculation"]), 3),
    "lobulation": (lambda ratings: fmean(ratings["lobulation"]), 3),
    "calcification": (lambda ratings: fmean(kind != NOT_CALCIFIED for kind in ratings["calcification"]), 0.5),
    "subsolid": (lambda ratings: -fmean(ratings["texture"]), -3),
}


def ratings_by_nodule() -> dict[str, Ratings]:
    return {row["nodule"]: {scale: list(map(int, row[scale].split())) for scale in SCALES} for row in _rows()}


def diagnoses() -> dict[str, bool]:
    """Whether the disease was malignant, for the patients where that is known."""
    return {row["patient"]: row["patient_diagnosis"] != "benign" for row in _rows() if row["patient_diagnosis"]}


def _rows() -> list[dict[str, str]]:
    with (DATA / "nodules.csv").open(newline="") as file:
        return list(csv.DictReader(file))
