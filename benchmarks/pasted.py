"""Outlines of resected cancers that are pasted into patients whom training never saw, and the search for them.

python -m benchmarks.pasted CORPUS [--split validation] [--model FILE] [--search]
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks.lidc import series
from benchmarks.prompting import HEADINGS, PromptedDice, prompted_dice, table_cells
from benchmarks.resected import resected_tumours
from lungworkup.images.masks import crop_to_bbox, dice, largest_part
from lungworkup.images.read import read_ct
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume
from lungworkup.nodule.search import find_nodules
from lungworkup.nodule.segmenter.chest_samples import LEAST_ROOM
from lungworkup.nodule.segmenter.examples import SITES, Donor, Host, host
from lungworkup.nodule.segmenter.inference import load_segmenter
from lungworkup.nodule.segmenter.pasting import place_tumour, render
from lungworkup.nodule.segmenter.sightings import Network

VALIDATION_HOSTS = ("cancers/C3N-00247/CT",)
MASS_RANGE_MM = (60, 140)
FOUND_DICE = 0.3
AS_THEY_ARE, ENLARGED = "As they are", "Enlarged to 60–140 mm"


def hosts(split: str, corpus: Path) -> list[Host]:
    if split == "test":
        scans = [scan for _, scan, _ in series(split, corpus)]
    else:
        scans = [read_ct(corpus / name) for name in VALIDATION_HOSTS]
    return [chest for scan in scans if (chest := host(scan, []))]


def pasted(
    chest: Host, donor: Donor, site: str, rng: Generator, *, extent_mm: float | None = None, beside: str = ""
) -> tuple[Volume, Volume]:
    """The chest with the tumour in it, and its mask. An enlarged tumour is filled with plain soft tissue."""
    size = extent_mm or donor.extent_mm
    while (tumour := place_tumour(chest, [donor], site, size, rng, own_texture=not extent_mm)).sample_points()[
        1
    ] < LEAST_ROOM:
        size *= 0.99
    box = chest.ct.box_around(tumour.lobules[0], 70 if beside else 15)
    hu, mask = render(
        tumour, grid := chest.ct.crop(box), rng, collapse=beside == "collapse", effusion=beside == "effusion"
    )
    array = chest.ct.array.copy()
    array[box] = hu
    return chest.ct.with_array(array), crop_to_bbox(grid.with_array(largest_part(mask)))


def cases(split: str, corpus: Path) -> Iterator[tuple[list[str], Volume, Volume]]:
    """Each tumour once as it is, and every other one enlarged. Sites, hosts and the disease beside them take turns."""
    rng = np.random.default_rng(0)
    turns = zip(cycle(hosts(split, corpus)), cycle(SITES), cycle(["", "", "collapse", "", "", "effusion", ""]))
    for number, tumour in enumerate(resected_tumours(split)):
        donor = tumour.as_donor()
        for extent_mm in [None] if number % 2 else [None, rng.uniform(*MASS_RANGE_MM)]:
            chest, site, beside = next(turns)
            groups = [ENLARGED if extent_mm else AS_THEY_ARE, f"Site: {site}", *([f"With {beside}"] if beside else [])]
            yield groups, *pasted(chest, donor, site, rng, extent_mm=extent_mm, beside=beside)


def is_listed(ct: Volume, truth: Volume, model: Path | None) -> bool:
    return any(dice(found.mask, truth) > FOUND_DICE for found in find_nodules(Scan(ct), segmenter=model))


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--split", choices=["test", "validation"], default="test")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--search", action="store_true")
    options = parser.parse_args()
    network: Network = load_segmenter(options.model)
    rng = np.random.default_rng(1)
    scores, listed = defaultdict[str, list[PromptedDice]](list), defaultdict[str, list[bool]](list)
    for groups, ct, truth in cases(options.split, options.corpus):
        score, found = (
            prompted_dice(ct, truth, network, 10, rng),
            options.search and is_listed(ct, truth, options.model),
        )
        for group in groups:
            scores[group].append(score)
            listed[group].append(found)
    print(f"| Tumours | Count | {HEADINGS} | Listed by the search |\n{'| --- ' * 8}|")
    for group, own in sorted(scores.items()):
        print(f"| {group} | {len(own)} | {table_cells(own)} | {sum(listed[group]) if options.search else ''} |")


if __name__ == "__main__":
    main()
