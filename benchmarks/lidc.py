"""The LIDC-IDRI crops and ratings that training, benchmarks and regression tests share."""

import csv
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np

from lungworkup.images.files import from_sitk, read_image
from lungworkup.images.masks import crop_to_bbox
from lungworkup.images.read import read_ct
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array, Volume

DATA = Path(os.environ.get("LUNGWORKUP_DATA", Path(__file__).parents[2] / "shared" / "data"))


@dataclass(frozen=True)
class RatedNodule:
    name: str
    patient: str
    point: tuple[float, ...]
    slice_thickness_mm: float | None
    long_axes_mm: list[float]
    textures: list[float]

    @property
    def readers(self) -> int:
        return len(self.textures)

    @property
    def long_axis_mm(self) -> float:
        return fmean(self.long_axes_mm)

    @property
    def texture(self) -> float:
        return fmean(self.textures)

    def crop(self, corpus: Path) -> tuple[Volume, Volume]:
        """The image in HU, and the readers' consensus mask."""
        image, mask = (
            from_sitk(read_image(corpus / "crops" / kind / f"{self.name}.nii.gz")).canonical()
            for kind in ("image", "mask")
        )
        return image.with_array(np.rint(image.array * (1324 / 255) - 1024).astype(np.int16)), crop_to_bbox(mask)


def rated_nodules(split: str, *, min_readers: int = 0) -> list[RatedNodule]:
    with (DATA / "nodules.csv").open(newline="") as file:
        nodules = [
            RatedNodule(
                row["nodule"],
                row["patient"],
                tuple(float(row[axis]) for axis in "xyz"),
                float(row["slice_thickness_mm"] or 0) or None,
                [float(value) for value in row["long_axis_mm"].split()],
                [float(value) for value in row["texture"].split()],
            )
            for row in csv.DictReader(file)
            if row["split"] == split
        ]
    return [nodule for nodule in nodules if nodule.readers >= min_readers]


def whole_scans(split: str, corpus: Path) -> Iterator[tuple[Scan, Array]]:
    """Each whole scan of the split that has nodules, with a point in each of them."""
    for _, scan, nodules in series(split, corpus):
        yield scan, np.array([nodule.point for nodule in nodules])


def series(split: str, corpus: Path) -> Iterator[tuple[str, Scan, list[RatedNodule]]]:
    """Each whole scan of the split that has nodules: its patient, the scan and the nodules."""
    nodules = rated_nodules(split)
    for folder in sorted((corpus / "series").iterdir()):
        if own := [nodule for nodule in nodules if nodule.patient == folder.name]:
            yield folder.name, read_ct(folder / "CT" if (folder / "CT").exists() else folder / "ct.nii.gz"), own
