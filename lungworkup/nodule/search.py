"""From a whole scan, or a crop, to the nodules in it."""

from collections.abc import Callable
from dataclasses import dataclass
from dataclasses import field as dataclass_field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import SimpleITK as sitk
from scipy import ndimage, special

from lungworkup.anatomy.lungs import lungs_of
from lungworkup.images.files import to_sitk
from lungworkup.images.masks import crop_to_bbox, resample_mask
from lungworkup.images.read import CtSource, read_ct
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array, Volume
from lungworkup.nodule.detector.field import Field, as_levels
from lungworkup.nodule.mass_search import mass_candidates
from lungworkup.nodule.outline import outline_at, outline_of_size
from lungworkup.runtime.loading import quick_import
from lungworkup.schema.errors import InputError, NoNoduleError

if TYPE_CHECKING:
    import pandas as pd

# Of chest wall, around the box of the lungs.
CONTEXT_MM = 12
# Of the smaller of two outlines.
SAME_NODULE_OVERLAP = 0.3


@dataclass(frozen=True, eq=False)
class Detection:
    """`mask` is on the canonical CT's voxels. `score` ranks from 0 to 1, and says nothing of malignancy."""

    mask: Volume
    score: float
    grid: Volume = dataclass_field(repr=False)

    def to_image(self) -> sitk.Image:
        """Return the outline as an image of 0 and 1 on the CT's own grid."""
        return to_sitk(resample_mask(self.mask, self.grid).view(np.uint8), self.grid.affine)


class Detections(list[Detection]):
    def to_dataframe(self) -> "pd.DataFrame":
        """Return a row for each finding, with its centroid in LPS."""
        import pandas as pd

        rows = []
        for found in self:
            voxels = np.argwhere(found.mask.array)
            rows.append([*found.mask.to_physical(voxels.mean(axis=0)), len(voxels) * found.mask.voxel_mm3, found.score])
        return pd.DataFrame(rows, columns=["x", "y", "z", "volume_mm3", "detection_score"])


def find_nodules(
    scan: CtSource,
    *,
    detector: str | Path | None = None,
    segmenter: str | Path | None = None,
    threshold: float | None = None,
) -> Detections:
    """Find each nodule or mass that scores at least `threshold`, by default the detector's own, the best first.

    `detector` and `segmenter` are model files to use instead of the bundled ones.
    """
    with quick_import():  # torch, only when it is needed
        from lungworkup.nodule.detector.inference import CROWD, load_detector
        from lungworkup.nodule.segmenter.inference import load_segmenter

    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"The detection threshold is {threshold}, and must lie between 0 and 1.")
    scan = read_ct(scan)
    finder, outliner, field = load_detector(detector), load_segmenter(segmenter), search_field(scan)
    found = _Findings(scan, finder.threshold if threshold is None else threshold)

    # Masses come first, so that a lobule of one is not listed in its place.
    mass_finder = outliner if outliner.knows_masses else load_segmenter()
    if field.from_lung is not None and mass_finder.knows_masses:
        for point, score in sorted(mass_candidates(scan.hu, lungs_of(scan), mass_finder), key=lambda mass: -mass[1]):
            found.add(point, score, partial(outline_at, scan.hu, point, mass_finder))
    nodules = finder.search(field)
    points, scores = field.levels.to_physical(nodules.centres), special.expit(nodules.logits)
    # A few nodules get the very outline that a click gives, which later scans are compared with.
    is_crowd = np.count_nonzero(scores >= finder.threshold) >= CROWD
    for point, diameter_mm, score in zip(points, nodules.diameters, scores, strict=True):
        if is_crowd:
            found.add(point, score, partial(outline_of_size, scan.hu, point, diameter_mm, outliner))
        else:
            found.add(point, score, partial(outline_at, scan.hu, point, outliner))
    return Detections(sorted(found.detections, key=lambda detection: -detection.score))


def search_field(scan: Scan) -> Field:
    """The box of the lungs, or all of a crop, in which they cannot be told from their surroundings."""
    lungs = lungs_of(scan)
    lungs.require_lung()
    if not lungs.is_whole_chest:
        return Field(as_levels(scan.hu), None)
    lung = lungs.from_wall.with_array(lungs.from_wall.array > 0)
    from_lung = ndimage.distance_transform_edt(~lung.array, sampling=lung.spacing).astype(np.float32)
    return Field(as_levels(scan.hu.around(crop_to_bbox(lung), CONTEXT_MM)), lung.with_array(from_lung))


class _Findings:
    """Outlines each candidate that is sure enough, unless it is a nodule that an earlier one already gave."""

    def __init__(self, scan: Scan, least_score: float) -> None:
        self.detections: list[Detection] = []
        self._scan, self._least_score = scan, least_score
        self._numbers = np.zeros(scan.hu.shape, np.uint16)
        self._sizes = [0]

    def add(self, point: Array, score: float, outline: Callable[[], Volume]) -> None:
        ct = self._scan.hu
        if score < self._least_score or (ct.contains(point) and self._numbers[tuple(ct.nearest_voxel(point))]):
            return
        try:
            mask = outline()
        except NoNoduleError:
            return
        numbers, size = self._numbers[ct.box_around(mask)], int(np.count_nonzero(mask.array))
        shared = np.bincount(numbers[mask.array], minlength=len(self._sizes))
        if np.all((shared <= SAME_NODULE_OVERLAP * np.minimum(self._sizes, size))[1:]):
            numbers[mask.array & (numbers == 0)] = len(self._sizes)
            self._sizes.append(size)
            self.detections.append(Detection(mask, float(score), self._scan.as_stored))
