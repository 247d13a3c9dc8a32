"""The peers on a case, warm."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from benchmarks.baseline import baseline_seconds, median_seconds
from benchmarks.dicom_reading import simpleitk
from benchmarks.follow_up import with_simpleitk
from benchmarks.radiomics_oracle import extractor
from benchmarks.speed.timing import Case, Watch
from lungworkup import read_ct
from lungworkup.images.files import view_of
from lungworkup.images.masks import resample_mask
from lungworkup.images.read import read_segments
from lungworkup.images.scan import Scan

yardstick_seconds = baseline_seconds


def timed(cases: Sequence[Case], features: Sequence[str]) -> list[dict[str, tuple[str, float]]]:
    """For each case, the peer's name and seconds by feature. Only a tool that does the same job is a peer."""
    return [
        {feature: peer for feature in features if (peer := _peer(case, scan, feature))}
        for case in cases
        for scan in [read_ct(case.ct)]
    ]


def _peer(case: Case, scan: Scan, feature: str) -> tuple[str, float] | None:
    if feature == "read":
        return "SimpleITK", median_seconds(lambda: simpleitk(Path(case.ct)), 1)
    if feature == "radiomics":
        image, (outline, *_) = simpleitk(Path(case.ct)), read_segments(case.mask, scan)
        mask = sitk.GetImageFromArray(resample_mask(outline.mask, view_of(image)).astype(np.uint8))
        mask.CopyInformation(image)
        return "PyRadiomics", median_seconds(lambda: extractor().execute(image, mask), 1)
    if feature == "follow-up":
        prior, watch = read_ct(case.prior), Watch()
        with watch:
            with_simpleitk(prior, scan, "demons")
        return "SimpleITK demons", watch.seconds
    return None
