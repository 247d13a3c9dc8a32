"""Writes the cohort table that the bundled segmenter was trained on.

python -m benchmarks.lidc_cohort CORPUS OUT
"""

import csv
import sys
from pathlib import Path

from benchmarks.lidc import RatedNodule, rated_nodules
from lungworkup.images.files import write_volume

SCANS_WITHOUT_NODULES = ("LIDC-IDRI-0028", "LIDC-IDRI-0293", "LIDC-IDRI-0306")


def is_validation(patient: str) -> bool:
    return int(patient[-4:]) % 13 == 0


def weight(nodule: RatedNodule) -> float:
    """More readers make a better outline, and subsolid nodules are scarce."""
    trust = {0: 0.3, 1: 0.3, 2: 0.5}.get(nodule.readers, 1)
    return trust * (1.5 if nodule.readers and nodule.texture <= 3.5 else 1)


def main(corpus: Path, out: Path) -> None:
    (out / "ct").mkdir(parents=True, exist_ok=True)
    with (out / "cohort.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["case", "patient", "ct", "mask", "split", "weight"])
        for nodule in rated_nodules("train"):
            ct = corpus / "series" / nodule.patient / "CT"
            if not ct.exists():
                ct = out / "ct" / f"{nodule.name}.nrrd"
                write_volume(nodule.crop(corpus)[0], ct)
            mask = corpus / "crops" / "mask" / f"{nodule.name}.nii.gz"
            split = "validation" if is_validation(nodule.patient) else "train"
            table.writerow([nodule.name, nodule.patient, ct, mask, split, weight(nodule)])
        for patient in SCANS_WITHOUT_NODULES:
            table.writerow([patient, patient, corpus / "series" / patient / "CT", "none", "train", ""])


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
