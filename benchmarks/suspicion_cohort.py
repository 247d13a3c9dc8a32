"""Writes the cohort table that the bundled model of malignancy suspicion was trained on.

python -m benchmarks.suspicion_cohort CORPUS OUT

Only train patients are in it. Every patient with a known diagnosis is kept for validation.
"""

import sys
from pathlib import Path
from statistics import fmean

from benchmarks.lidc import rated_nodules
from benchmarks.ratings import UNDECIDED, diagnoses, ratings_by_nodule
from lungworkup.images.files import write_volume
from lungworkup.runtime.csv_file import write_rows
from lungworkup.schema.prediction import SUSPICION


def write_cohort(corpus: Path, out: Path, split: str = "train", fewest_readers: int = 3) -> Path:
    ratings, diagnosed = ratings_by_nodule(), diagnoses()
    (out / "ct").mkdir(parents=True, exist_ok=True)
    rows = []
    for nodule in rated_nodules(split, min_readers=fewest_readers):
        if not (ct := out / "ct" / f"{nodule.name}.nrrd").exists():
            write_volume(nodule.crop(corpus)[0], ct)
        rating = fmean(ratings[nodule.name]["malignancy"])
        is_held_out = nodule.patient in diagnosed or int(nodule.patient[-4:]) % 8 == 0
        part = "validation" if split == "train" and is_held_out else split
        label = "" if rating == UNDECIDED else int(rating > UNDECIDED)
        about = [part, nodule.slice_thickness_mm, nodule.readers, label]
        rows.append([nodule.name, nodule.patient, ct.relative_to(out), *nodule.point, *about])
    path = out / f"{split}-{fewest_readers}.csv"
    write_rows(path, ["case", "patient", "ct", *"xyz", "split", "slice_thickness_mm", "readers", SUSPICION], rows)
    return path


if __name__ == "__main__":
    print(write_cohort(Path(sys.argv[1]), Path(sys.argv[2])))
