"""Writes the cohort table that the bundled segmenter and detector were trained on.

python -m benchmarks.lidc_cohort CORPUS OUT

OUT/cohort.csv is the segmenter's. OUT/detector.csv adds three generated chests.
"""

import csv
import sys
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.lidc import RatedNodule, rated_nodules
from lungworkup.images.files import write_volume
from lungworkup.images.masks import resample_mask
from lungworkup.images.phantom import Ellipsoid, chest

SCANS_WITHOUT_NODULES = ("LIDC-IDRI-0028", "LIDC-IDRI-0293", "LIDC-IDRI-0306")
GENERATED_SEEDS = (101, 102, 103)


def is_validation(patient: str) -> bool:
    return int(patient[-4:]) % 13 == 0


def weight(nodule: RatedNodule) -> float:
    """More readers make a better outline, and subsolid nodules are scarce."""
    trust = {0: 0.3, 1: 0.3, 2: 0.5}.get(nodule.readers, 1)
    return trust * (1.5 if nodule.readers and nodule.texture <= 3.5 else 1)


def write_generated_chest(seed: int, ct: Path, mask: Path) -> None:
    """Too thin to pass for a whole scan, so that it has no say in the detector's threshold."""
    rng = np.random.default_rng(seed)
    places = product((-1, 1), ((92, -25), (75, 35)), (-22, 22))
    nodules, cores = [], []
    for side, (x, y), z in places:
        centre, diameter = np.array([side * x, y, z]) + rng.uniform(-8, 8, 3), np.exp(rng.uniform(1.6, 3.2))
        is_hazy = diameter > 8 and rng.random() < 0.55
        hu = rng.uniform(-680, -450) if is_hazy else rng.uniform(-20, 80)
        nodules.append(Ellipsoid(centre, diameter * rng.uniform(0.8, 1.1, 3), hu))
        if is_hazy and rng.random() < 0.5:
            cores.append(Ellipsoid(centre, diameter * 0.4))
    slab = chest(nodules + cores, seed=seed).crop(np.s_[10:86, 0:280, 0:380])
    write_volume(slab, ct)
    outlines = np.any([resample_mask(nodule.mask(slab), slab) for nodule in nodules], axis=0)
    write_volume(slab.with_array(outlines.astype(np.uint8)), mask)


def main(corpus: Path, out: Path) -> None:
    (out / "ct").mkdir(parents=True, exist_ok=True)
    rows: list[list[object]] = [["case", "patient", "ct", "mask", "split", "weight"]]
    for nodule in rated_nodules("train"):
        ct = corpus / "series" / nodule.patient / "CT"
        if not ct.exists():
            ct = out / "ct" / f"{nodule.name}.nrrd"
            write_volume(nodule.crop(corpus)[0], ct)
        mask = corpus / "crops" / "mask" / f"{nodule.name}.nii.gz"
        split = "validation" if is_validation(nodule.patient) else "train"
        rows.append([nodule.name, nodule.patient, ct, mask, split, weight(nodule)])
    rows += [[name, name, corpus / "series" / name / "CT", "none", "train", ""] for name in SCANS_WITHOUT_NODULES]
    generated: list[list[object]] = []
    for seed in GENERATED_SEEDS:
        name = f"generated-{seed}"
        write_generated_chest(seed, ct := out / "ct" / f"{name}.nrrd", mask := out / "ct" / f"{name}-mask.nrrd")
        generated.append([name, name, ct, mask, "train", 1])
    for name, table in (("cohort.csv", rows), ("detector.csv", rows + generated)):
        with (out / name).open("w", newline="") as file:
            csv.writer(file).writerows(table)


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
