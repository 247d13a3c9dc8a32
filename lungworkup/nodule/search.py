"""From a whole scan, or a crop, to the nodules in it."""

from collections.abc import Iterable
from dataclasses import dataclass
from dataclasses import field as dataclass_field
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
from lungworkup.nodule.outline import outline_at
from lungworkup.nodule.segmenter.sightings import Network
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
        from lungworkup.nodule.detector.inference import load_detector
        from lungworkup.nodule.segmenter.inference import load_segmenter

    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"The detection threshold is {threshold}, and must lie between 0 and 1.")
    scan = read_ct(scan)
    finder, outliner, field = load_detector(detector), load_segmenter(segmenter), search_field(scan)
    nodules = finder.search(field)
    candidates = list(zip(field.levels.to_physical(nodules.centres), special.expit(nodules.logits), strict=True))
    found: list[Detection] = []

    def add(candidates: Iterable[tuple[Array, float]], network: Network) -> None:
        for point, score in sorted(candidates, key=lambda candidate: -candidate[1]):
            if score < (finder.threshold if threshold is None else threshold):
                break
            if any(_holds(better.mask, point) for better in found):
                continue
            try:
                mask = outline_at(scan.hu, point, network)
            except NoNoduleError:
                continue
            if not any(_is_same(mask, better.mask) for better in found):
                found.append(Detection(mask, float(score), scan.as_stored))

    # Masses come first, so that a lobule of one is not listed in its place.
    mass_finder = outliner if outliner.knows_masses else load_segmenter()
    if field.from_lung is not None and mass_finder.knows_masses:
        add(mass_candidates(scan.hu, lungs_of(scan), mass_finder), mass_finder)
    add(candidates, outliner)
    return Detections(sorted(found, key=lambda detection: -detection.score))


def search_field(scan: Scan) -> Field:
    """The box of the lungs, or all of a crop, in which they cannot be told from their surroundings."""
    lungs = lungs_of(scan)
    lungs.require_lung()
    if not lungs.is_whole_chest:
        return Field(as_levels(scan.hu), None)
    lung = lungs.from_wall.with_array(lungs.from_wall.array > 0)
    from_lung = ndimage.distance_transform_edt(~lung.array, sampling=lung.spacing).astype(np.float32)
    return Field(as_levels(scan.hu.around(crop_to_bbox(lung), CONTEXT_MM)), lung.with_array(from_lung))


def _holds(mask: Volume, point: Array) -> bool:
    return mask.contains(point) and bool(mask.array[tuple(mask.nearest_voxel(point))])


def _is_same(first: Volume, second: Volume) -> bool:
    shared = np.count_nonzero(resample_mask(first, second) & second.array)
    return bool(shared > SAME_NODULE_OVERLAP * min(np.count_nonzero(first.array), np.count_nonzero(second.array)))
