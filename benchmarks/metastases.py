"""The search in a chest with many pasted nodules, and for nodules that the end of the scan cuts.

python -m benchmarks.metastases CORPUS [--split validation]
"""

import argparse
from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks.lidc import rated_nodules
from benchmarks.lidc_cohort import is_validation
from benchmarks.pasted import hosts
from lungworkup.images.masks import crop_to_bbox, dice
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume
from lungworkup.nodule.search import find_nodules
from lungworkup.nodule.segmenter.examples import Donor, Host, donor
from lungworkup.nodule.segmenter.pasting import place_tumour, render

SIZE_RANGE_MM, GAP_MM = (5, 20), 4
FOUND_DICE = 0.2


def solid_donors(split: str, corpus: Path) -> list[Donor]:
    nodules = rated_nodules("test" if split == "test" else "train", min_readers=3)
    own = [nodule for nodule in nodules if nodule.texture > 4 and (split == "test" or is_validation(nodule.patient))]
    donors = [donor(*nodule.crop(corpus)) for nodule in own]
    return [each for each in donors if SIZE_RANGE_MM[0] <= each.extent_mm <= SIZE_RANGE_MM[1]]


def with_metastases(chest: Host, donors: list[Donor], count: int, rng: Generator) -> tuple[Volume, list[Volume]]:
    """Paste nodules that do not touch each other."""
    ct, balls = chest.ct.with_array(chest.ct.array.copy()), np.empty((0, 4))
    masks: list[Volume] = []
    while len(masks) < count:
        chosen = donors[rng.integers(len(donors))]
        tumour = place_tumour(chest, [chosen], "lung", chosen.extent_mm, rng, own_texture=True)
        gaps = np.linalg.norm(balls[:, :3] - tumour.centre, axis=1) - balls[:, 3] - tumour.extent_mm / 2
        if gaps.min(initial=np.inf) > GAP_MM and tumour.sample_points()[1] > 0.9:
            grid = ct.around(tumour.lobules[0], 3)
            grid.array[...], mask = render(tumour, grid, rng)
            masks.append(crop_to_bbox(grid.with_array(mask)))
            balls = np.vstack([balls, [*tumour.centre, tumour.extent_mm / 2]])
    return ct, masks


def count_found(ct: Volume, masks: list[Volume]) -> int:
    found = [detection.mask for detection in find_nodules(Scan(ct))]
    return sum(any(dice(each, mask) > FOUND_DICE for each in found if mask.around(each).array.size) for mask in masks)


def cut_through(ct: Volume, mask: Volume, at_top: bool) -> tuple[Volume, Volume]:
    """End the scan at the nodule's middle slice, with 100 mm of it left."""
    side, length = ct.box_around(mask)[0], round(100 / ct.spacing[0])
    middle = (side.start + side.stop) // 2
    levels = slice(max(middle - length, 0), middle + 1) if at_top else slice(middle, middle + length)
    part = ct.crop((levels, *(slice(0, size) for size in ct.shape[1:])))
    return part, mask.around(part)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--split", choices=["test", "validation"], default="test")
    options = parser.parse_args()
    rng, donors = np.random.default_rng(0), solid_donors(options.split, options.corpus)
    print("| Chest | Of 15 | Of 150 | Of 6 that the scan's end cuts |\n| --- | --- | --- | --- |")
    for number, chest in enumerate(hosts(options.split, options.corpus), 1):
        (ct, few), many = (with_metastases(chest, donors, count, rng) for count in (15, 150))
        cuts = [cut_through(ct, mask, mask.corners()[:, 2].mean() > ct.corners()[:, 2].mean()) for mask in few[:6]]
        at_the_end = sum(count_found(part, [mask]) for part, mask in cuts)
        print(f"| {number} | {count_found(ct, few)} | {count_found(*many)} | {at_the_end} |")


if __name__ == "__main__":
    main()
