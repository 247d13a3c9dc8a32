"""The resected cancers of NSCLC Radiogenomics, which come in tight boxes."""

import csv
from dataclasses import dataclass
from pathlib import Path

from benchmarks.lidc import DATA
from lungworkup.images.masks import on_grid
from lungworkup.images.read import read_ct, read_segments
from lungworkup.nodule.segmenter.examples import Donor, donor

VALIDATION_EVERY = 8


@dataclass(frozen=True)
class ResectedTumour:
    name: str
    ct: Path
    mask: Path

    def as_donor(self) -> Donor:
        scan = read_ct(self.ct)
        return donor(scan.hu, on_grid(read_segments(self.mask, scan)[0], scan.hu))


def resected_tumours(split: str) -> list[ResectedTumour]:
    """`split` is train, validation or test. Validation is carved out of the collection's train."""
    folder = DATA / "tumours"
    with (folder / "tumours.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    for row in [row for row in rows if row["outline_split"] == "train"][::VALIDATION_EVERY]:
        row["outline_split"] = "validation"
    return [
        ResectedTumour(row["case"], folder / row["ct"], folder / row["mask"])
        for row in rows
        if row["outline_split"] == split
    ]
