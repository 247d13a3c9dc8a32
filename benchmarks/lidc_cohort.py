"""Writes the cohort tables that the bundled segmenter and detector were trained on.

python -m benchmarks.lidc_cohort CORPUS OUT

Both have LIDC-IDRI's train patients. OUT/cohort.csv is the segmenter's, and adds the resected cancers and six more
chests to paste them into. OUT/detector.csv adds three generated chests.
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.lidc import RatedNodule, rated_nodules
from benchmarks.resected import resected_tumours
from lungworkup.images.files import write_volume
from lungworkup.images.masks import resample_mask
from lungworkup.images.phantom import Ellipsoid, chest
from lungworkup.images.read import read_ct
from lungworkup.nodule.search import find_nodules
from lungworkup.runtime.csv_file import write_rows

SCANS_WITHOUT_NODULES = ("LIDC-IDRI-0028", "LIDC-IDRI-0293", "LIDC-IDRI-0306")
OTHER_CHESTS = (
    "bodies/ACRIN-FLT-Breast_013",
    "bodies/CMB-CRC-MSB-01068",
    "bodies/LungFCP-01-0001",
    "bodies/Pancreas-CT-CB_001",
    "bodies/TCGA-DE-A4MA",
    "cancers/LUNGx-CT003",
)
MODEL_LABELLED_WEIGHT = 0.1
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


def model_labelled_row(ct: Path, out: Path) -> list[object]:
    """Nobody has read this chest, so the search outlines its nodules, lest they be learnt as normal."""
    scan, name = read_ct(ct), ct.parent.name
    outlines = [resample_mask(found.mask, scan.hu) for found in find_nodules(scan)]
    mask = out / "ct" / f"{name}-mask.nii.gz"
    if outlines:
        write_volume(scan.hu.with_array(np.any(outlines, axis=0).astype(np.uint8)), mask)
    return [name, name, ct, mask if outlines else "none", "train", MODEL_LABELLED_WEIGHT]


def main(corpus: Path, out: Path) -> None:
    (out / "ct").mkdir(parents=True, exist_ok=True)
    rows: list[list[object]] = []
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
    for_pasting = [model_labelled_row(corpus / name / "CT", out) for name in OTHER_CHESTS]
    for split in ("train", "validation"):
        for_pasting += [[each.name, each.name, each.ct, each.mask, split, 1] for each in resected_tumours(split)]
    header = ["case", "patient", "ct", "mask", "split", "weight"]
    write_rows(out / "cohort.csv", header, rows + for_pasting)
    write_rows(out / "detector.csv", header, rows + generated)


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
