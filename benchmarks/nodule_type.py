"""The type against radiologists' readings, and whether it stays when kernel, dose or slice thickness changes.

python -m benchmarks.nodule_type CORPUS [--split train]
"""

import argparse
import csv
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import ndimage

from benchmarks.lidc import DATA, rated_nodules
from lungworkup.images.files import from_sitk, read_image
from lungworkup.images.masks import Segment, crop_to_bbox, resample_mask
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume
from lungworkup.nodule.diameters import THIN_SLICE_MM
from lungworkup.nodule.measure import measure
from lungworkup.schema.measurements import SOLID, SOLID_THRESHOLD_HU
from lungworkup.schema.results import Findings

SMALLEST_MM = 6
KERNEL_SIGMA_MM, LOW_DOSE_NOISE_HU = 0.8, 50
Outlined = tuple[Volume, Volume]


def resected_tumours() -> Iterator[tuple[str, str, Outlined]]:
    """Yield each tumour's split, the radiologists' share of ground glass, and its image and mask."""
    with (DATA / "tables" / "nsclc-radiogenomics.csv").open(encoding="utf-8-sig", newline="") as file:
        shares = {row["Patient ID"]: row["%GG"] for row in csv.DictReader(file)}
    with (DATA / "tumours" / "tumours.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            ct, mask = (from_sitk(read_image(DATA / "tumours" / row[name])).canonical() for name in ("ct", "mask"))
            yield row["outline_split"], shares[row["case"]], (ct, crop_to_bbox(mask))


def rescans(ct: Volume, mask: Volume, rng: np.random.Generator) -> dict[str, Outlined]:
    """Simulate the same nodule, with the same outline, under other settings of the scanner."""
    hu, in_plane = ct.array.astype(np.float32), np.array([0, 1, 1]) / ct.spacing
    soft = ndimage.gaussian_filter(hu, KERNEL_SIGMA_MM * in_plane)
    noise = ndimage.gaussian_filter(rng.normal(size=hu.shape), 0.5 * in_plane)
    noise *= LOW_DOSE_NOISE_HU / noise.std()
    sharp = ct.with_array(2 * hu - soft)
    return {
        "Softer kernel": (ct.with_array(soft), mask),
        "Sharper kernel": (sharp, mask),
        "Lower dose": (ct.with_array(hu + noise), mask),
        "Slices of 2.5 mm": thickened(ct, mask, 2.5),
        "Slices of 5 mm": thickened(ct, mask, 5),
        "Sharper, lower dose and 2.5 mm": thickened(sharp.with_array(sharp.array + 1.5 * noise), mask, 2.5),
    }


def thickened(ct: Volume, mask: Volume, thickness_mm: float) -> Outlined:
    """Average the slices into thicker ones. The outline keeps the voxels that it half fills."""
    step = thickness_mm / ct.spacing[0]
    edges = np.arange(max(np.ceil(ct.shape[0] / step), 2) + 1) * step
    edges -= (edges[-1] - ct.shape[0]) / 2
    covered = np.diff(np.clip(edges[:, None] - np.arange(ct.shape[0]), 0, 1), axis=0)
    weights = covered / covered.sum(axis=1, keepdims=True)
    affine = ct.affine @ np.diag([step, 1, 1, 1])
    affine[:3, 3] = ct.to_physical([edges[0] + step / 2 - 0.5, 0, 0])
    hu, share = (np.tensordot(weights, array, 1) for array in (ct.array, resample_mask(mask, ct)))
    return Volume(hu, affine), crop_to_bbox(Volume(share >= min(0.5, share.max()), affine))


def measured(ct: Volume, mask: Volume) -> Findings:
    return measure(Scan(ct), Segment("", mask), SOLID_THRESHOLD_HU).findings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--split", default="test", choices=["train", "test"])
    options, rng = parser.parse_args(), np.random.default_rng(0)
    results: dict[str, list[bool]] = defaultdict(list)
    on_thin_slices = []
    for split, share, (ct, mask) in resected_tumours():
        found = measured(ct, mask)
        is_solid = found["type"] == SOLID
        if share == "0%":
            results["Resected, all splits, no ground glass: solid"].append(is_solid)
        elif share == ">0 - 25%":
            results["Resected, all splits, under a quarter ground glass: subsolid"].append(not is_solid)
        else:
            results["Resected, all splits, a quarter or more: subsolid"].append(not is_solid)
        if split == options.split and ct.spacing[0] <= THIN_SLICE_MM:
            on_thin_slices.append((ct, mask, found))
    for nodule in rated_nodules(options.split, min_readers=3):
        ct, mask = nodule.crop(options.corpus)
        found = measured(ct, mask)
        if min(nodule.textures) == 5:
            results["LIDC-IDRI, every texture 5: solid"].append(found["type"] == SOLID)
        elif nodule.texture <= 3:
            results["LIDC-IDRI, mean texture up to 3: subsolid"].append(found["type"] != SOLID)
        if (nodule.slice_thickness_mm or np.inf) <= THIN_SLICE_MM and found["mean_diameter_mm"] >= SMALLEST_MM:
            on_thin_slices.append((ct, mask, found))
    for ct, mask, found in on_thin_slices:
        for change, again in rescans(ct, mask, rng).items():
            stays = measured(*again)["type"] == found["type"]
            for group in (change, "any change", f"any change, {'solid' if found['type'] == SOLID else 'subsolid'}"):
                results[f"The type stays: {group}"].append(stays)
    for name, agreed in sorted(results.items()):
        print(f"{name}: {sum(agreed)} of {len(agreed)} ({np.mean(agreed):.1%})")


if __name__ == "__main__":
    main()
