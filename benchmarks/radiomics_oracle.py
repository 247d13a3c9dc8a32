"""PyRadiomics 3.0.1 as the oracle, and the real nodules that tests and benchmarks give it."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from benchmarks.lidc import DATA
from lungworkup import read_ct
from lungworkup.images.files import view_of
from lungworkup.images.masks import resample_mask
from lungworkup.images.read import read_segments

RELATIVE, ABSOLUTE = 1e-6, 1e-9
DEFAULT_SET: dict[str, Any] = {
    "imageType": {"Original": {}, "LoG": {"sigma": [1.0, 2.0, 3.0, 4.0]}, "Wavelet": {}},
    "setting": {"binWidth": 25, "resampledPixelSpacing": [0.7, 0.7, 1.0], "additionalInfo": False},
}


@dataclass(frozen=True)
class Case:
    name: str
    image: sitk.Image
    mask: sitk.Image

    @property
    def has_two_slices(self) -> bool:
        """PyRadiomics' B-spline then reads outside the image, which may end the process."""
        return bool(self.image.GetSize()[2] == 2)


def extractor(parameters: Mapping[str, Any] | Path = DEFAULT_SET) -> Any:
    from radiomics.featureextractor import RadiomicsFeatureExtractor

    logging.getLogger("radiomics").setLevel(logging.CRITICAL)
    return RadiomicsFeatureExtractor(str(parameters) if isinstance(parameters, Path) else parameters)


def oracle(case: Case, parameters: Mapping[str, Any] | Path = DEFAULT_SET) -> dict[str, float]:
    found = extractor(parameters).execute(case.image, case.mask)
    return {name: float(value) for name, value in found.items() if not name.startswith("diagnostics_")}


def share_of_tolerance(value: float | None, expected: float) -> float:
    """Up to 1 is a match. An empty value matches only NaN."""
    if value is None or np.isnan(expected):
        return 0 if value is None and np.isnan(expected) else np.inf
    return abs(value - expected) / max(RELATIVE * abs(expected), ABSOLUTE)


def mismatches(values: Mapping[str, float | None], expected: Mapping[str, float]) -> dict[str, tuple[Any, float]]:
    """Also counts a value where the oracle has none."""
    pairs = {name: (values.get(name), expected.get(name, np.nan)) for name in {*values, *expected}}
    return {name: pair for name, pair in sorted(pairs.items()) if share_of_tolerance(*pair) > 1}


def boxes(*, every: int = 1) -> Iterator[Case]:
    """The 118 test boxes."""
    return map(_case, sorted((DATA / "boxes" / "image").iterdir())[::every])


def resected_tumours(count: int) -> Iterator[Case]:
    """That many of the 129, evenly spread over their list."""
    paths = sorted((DATA / "tumours" / "image").iterdir())
    return (_case(paths[(2 * number + 1) * len(paths) // (2 * count)]) for number in range(count))


def _case(image: Path) -> Case:
    mask = image.parents[1] / "mask" / image.name
    return Case(image.name.removesuffix(".nii.gz"), sitk.ReadImage(image), sitk.ReadImage(mask))


def whole_ct(patient: str) -> tuple[Path, sitk.Image]:
    """Its path, and the image as a user of PyRadiomics would read it."""
    folder = DATA / "series" / patient
    if (folder / "CT").exists():
        return folder / "CT", sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder / "CT")))
    return folder / "ct.nii.gz", sitk.ReadImage(folder / "ct.nii.gz")


def outlines(patient: str, *, readers: int = 4) -> Iterator[tuple[Path, Path, Case]]:
    """The CT's path, a DICOM SEG's path and the two as images, for that many readers of each nodule."""
    path, image = whole_ct(patient)
    scan, grid = read_ct(path), view_of(image)
    files = sorted((DATA / "series" / patient / "SEG").iterdir())
    nodules = [file.name.split("-")[3] for file in files]
    for index, (file, nodule) in enumerate(zip(files, nodules, strict=True)):
        if (reader := nodules[: index + 1].count(nodule)) <= readers:
            (segment,) = read_segments(file, scan)
            mask = sitk.GetImageFromArray(resample_mask(segment.mask, grid).astype(np.uint8))
            mask.CopyInformation(image)
            yield path, file, Case(f"{patient}, nodule {nodule}, reader {reader}", image, mask)
