"""The segmenter against the LIDC readers, and on clicks that hit no nodule.

python -m benchmarks.segmenter [--split validation --corpus CORPUS] [--model FILE]
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from benchmarks.lidc import DATA, RatedNodule, rated_nodules, whole_scans
from benchmarks.lidc_cohort import is_validation
from benchmarks.prompting import HEADINGS, prompted_dice, table_cells
from lungworkup import NoNoduleError, measure_nodules
from lungworkup.images.masks import dice
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array
from lungworkup.nodule.segmenter.inference import load_segmenter

CLEAR_OF_NODULES_MM = 25


@dataclass(frozen=True)
class Score:
    """A nodule that is not found has a Dice of zero and its whole long axis as the error."""

    nodule: RatedNodule
    dice: float
    axis_error_mm: float


GROUPS: dict[str, Callable[[Score], bool]] = {
    "all": lambda score: True,
    "under 6 mm": lambda score: score.nodule.long_axis_mm < 6,
    "6 to 10 mm": lambda score: 6 <= score.nodule.long_axis_mm < 10,
    "10 to 20 mm": lambda score: 10 <= score.nodule.long_axis_mm < 20,
    "20 mm and over": lambda score: score.nodule.long_axis_mm >= 20,
    "solid (texture over 4)": lambda score: score.nodule.texture > 4,
    "part-solid (over 2 to 4)": lambda score: 2 < score.nodule.texture <= 4,
    "ground-glass (2 or less)": lambda score: score.nodule.texture <= 2,
}


def scores(nodules: list[RatedNodule], corpus: Path, model: Path | None = None, seed: int = 0) -> list[Score]:
    """From one click on a random voxel of each consensus mask."""
    rng, results = np.random.default_rng(seed), []
    for nodule in nodules:
        ct, mask = nodule.crop(corpus)
        try:
            (found,) = measure_nodules(
                Scan(ct), at=[mask.to_physical(rng.choice(np.argwhere(mask.array)))], model=model, pleura=False
            )
            results.append(
                Score(nodule, dice(found.segment.mask, mask), found["axial_long_axis_mm"] - nodule.long_axis_mm)
            )
        except NoNoduleError:
            results.append(Score(nodule, 0, -nodule.long_axis_mm))
    return results


def clicks_off_nodules(scan: Scan, nodule_points: Array, count: int) -> Iterator[tuple[str, Array]]:
    coarse = scan.hu.array[:, ::2, ::2]
    tissue = coarse > -500
    body = np.stack([ndimage.binary_fill_holes(plane) for plane in tissue])
    lung = ndimage.binary_opening(body & ~tissue, iterations=3)
    near_lung = ndimage.maximum_filter(lung, (1, 25, 25))
    lungs_with_vessels = np.stack([ndimage.binary_fill_holes(plane) for plane in lung])
    regions = {
        "plain lung": lung & (ndimage.maximum_filter(coarse, 3) < -600),
        "chest wall and mediastinum": tissue & near_lung & ~lungs_with_vessels,
        "outside the body": ~body,
        "vessels in the lung": lungs_with_vessels & (coarse > -300),
    }
    rng = np.random.default_rng(0)
    for name, region in regions.items():
        points = scan.hu.to_physical(rng.choice(np.argwhere(region), 3 * count) * [1, 2, 2])
        clearance = np.linalg.norm(points[:, None] - nodule_points, axis=2).min(axis=1, initial=np.inf)
        yield from ((name, point) for point in points[clearance > CLEAR_OF_NODULES_MM][:count])


def finds_a_nodule(scan: Scan, point: Array, model: Path | None = None) -> bool:
    try:
        return bool(measure_nodules(scan, at=[point.tolist()], model=model, pleura=False))
    except NoNoduleError:
        return False


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--split", choices=["test", "validation"], default="test")
    parser.add_argument("--corpus", type=Path, default=DATA)
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    split = "test" if options.split == "test" else "train"
    nodules = [n for n in rated_nodules(split, min_readers=3) if split == "test" or is_validation(n.patient)]
    results = scores(nodules, options.corpus, options.model)
    print("| Nodules | Count | Not found | Mean Dice | Median long-axis error |\n| --- | --- | --- | --- | --- |")
    for name, belongs in GROUPS.items():
        if group := list(filter(belongs, results)):
            dices, error = np.array([s.dice for s in group]), np.median([abs(s.axis_error_mm) for s in group])
            print(f"| {name} | {len(group)} | {np.sum(dices == 0)} | {dices.mean():.3f} | {error:.2f} mm |")
    print(f"\nMedian signed long-axis error: {np.median([score.axis_error_mm for score in results]):+.2f} mm\n")

    network, rng = load_segmenter(options.model), np.random.default_rng(0)
    prompted = [prompted_dice(*nodule.crop(options.corpus), network, 5, rng) for nodule in nodules]
    print(f"With five clicks in each nodule:\n\n| {HEADINGS} |\n{'| --- ' * 5}|\n| {table_cells(prompted)} |\n")

    outcomes: dict[str, list[bool]] = {}
    for scan, points in whole_scans(split, options.corpus):
        for region, point in clicks_off_nodules(scan, points, 25):
            outcomes.setdefault(region, []).append(finds_a_nodule(scan, point, options.model))
    for region, found in outcomes.items():
        print(f"{region}: {found.count(False)} of {len(found)} clicks say that there is no nodule")


if __name__ == "__main__":
    main()
