"""The search against the LIDC readers: sensitivity on crops shifted off centre, and false positives on whole scans.

python -m benchmarks.detection [--corpus CORPUS] [--split validation] [--model FILE]
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks.lidc import DATA, RatedNodule, rated_nodules, series
from benchmarks.lidc_cohort import is_validation
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array, Volume
from lungworkup.nodule.detector.inference import load_detector
from lungworkup.nodule.search import Detection, find_nodules
from lungworkup.stats.threshold import exact_interval

OTHER_THRESHOLDS = (0.3, 0.5, 0.7, 0.8, 0.9, 0.95)
CUT_VOXELS, KEPT_VOXELS = (8, 20), 3
GROUPS: dict[str, Callable[[RatedNodule], bool]] = {
    "all": lambda nodule: True,
    "under 6 mm": lambda nodule: nodule.long_axis_mm < 6,
    "6 to 10 mm": lambda nodule: 6 <= nodule.long_axis_mm < 10,
    "10 mm and over": lambda nodule: nodule.long_axis_mm >= 10,
    "solid (texture over 4)": lambda nodule: nodule.texture > 4,
    "subsolid (4 or less)": lambda nodule: nodule.texture <= 4,
}


def shifted(ct: Volume, mask: Volume, rng: Generator) -> Volume:
    """Cut back on one side of each axis, as far as that leaves the nodule whole."""
    box = []
    for length, nodule in zip(ct.shape, ct.box_around(mask), strict=True):
        cut = int(rng.integers(*CUT_VOXELS, endpoint=True))
        if rng.random() < 0.5:
            box.append(slice(max(min(cut, nodule.start - KEPT_VOXELS), 0), length))
        else:
            box.append(slice(0, max(length - cut, nodule.stop + KEPT_VOXELS)))
    return ct.crop(tuple(box))


def centroid(mask: Volume) -> Array:
    return mask.to_physical(np.argwhere(mask.array).mean(axis=0))


def hits(found: Detection, nodule: RatedNodule) -> bool:
    """LUNA16's rule: within the nodule's radius of its middle."""
    return bool(np.linalg.norm(centroid(found.mask) - nodule.point) <= nodule.long_axis_mm / 2)


def score_of(nodule: RatedNodule, found: list[Detection]) -> float:
    return max((one.score for one in found if hits(one, nodule)), default=0)


def crop_scores(
    nodules: list[RatedNodule], corpus: Path, model: Path | None = None, threshold: float | None = None
) -> Array:
    """Zero for a nodule that is not found."""
    rng = np.random.default_rng(0)
    scans = (Scan(shifted(*nodule.crop(corpus), rng)) for nodule in nodules)
    searches = (find_nodules(scan, detector=model, threshold=threshold) for scan in scans)
    return np.array(list(map(score_of, nodules, searches)))


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--split", choices=["test", "validation"], default="test")
    parser.add_argument("--corpus", type=Path, default=DATA)
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    is_test, own = options.split == "test", load_detector(options.model).threshold
    thresholds = sorted({own, *OTHER_THRESHOLDS})
    nodules = rated_nodules("test" if is_test else "train", min_readers=3)
    nodules = [nodule for nodule in nodules if is_test or is_validation(nodule.patient)]
    scores = crop_scores(nodules, options.corpus, options.model, thresholds[0])
    print(f"At the model's threshold of {own:.3f}\n\n| Nodules | Found | Sensitivity |\n| --- | --- | --- |")
    for name, belongs in GROUPS.items():
        found = scores[list(map(belongs, nodules))] >= own
        print(f"| {name} | {found.sum()} of {len(found)} | {exact_interval(int(found.sum()), len(found))} |")

    false_scores = []
    # The validation patients have no whole scan.
    for patient, scan, marked in series("test", options.corpus) if is_test else []:
        searched = find_nodules(scan, detector=options.model, threshold=thresholds[0])
        false_scores.append(np.array([one.score for one in searched if not any(hits(one, n) for n in marked)]))
        agreed = [score_of(nodule, searched) >= own for nodule in marked if nodule.readers >= 3]
        print(f"\n{patient}: {sum(agreed)} of {len(agreed)} found, {np.sum(false_scores[-1] >= own)} false positives")
    print("\n| Threshold | Sensitivity | False positives per scan |\n| --- | --- | --- |")
    for threshold in thresholds:
        rate = f"{np.mean([np.sum(scan >= threshold) for scan in false_scores]):.2f}" if false_scores else ""
        print(f"| {threshold:.3f} | {np.mean(scores >= threshold):.3f} | {rate} |")


if __name__ == "__main__":
    main()
