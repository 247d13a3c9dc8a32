"""What a tumour board needs of one CT: its nodules and bone lesions, and what they mean together."""

from collections.abc import Sequence
from dataclasses import dataclass

from scipy.spatial import KDTree

from lungworkup.anatomy.lungs import lungs_of
from lungworkup.bone.measure import Lesion
from lungworkup.follow_up.parting import holds
from lungworkup.follow_up.result import FollowUp
from lungworkup.images.masks import edge_points
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array, Volume
from lungworkup.rules.exam import Conclusion, conclusion_of
from lungworkup.rules.stage import AcceptedLesion, Stage, index_tumour, stage_of
from lungworkup.schema.bone import ACCEPTED, REJECTED, Search
from lungworkup.workup.result import Workup

# Two outlines of one tumour, on either side of the pleura, may be this far apart.
TOUCHING_MM = 5
BONE_PREFIX = "B"


@dataclass(frozen=True)
class PatientWorkup:
    """The nodules and bone lesions of one CT.

    `stage` is None where no finding is suspicious enough to stage. `carina_distance_mm` is from the index tumour's
    edge, and None where the scan does not show the carina. `bone_search` is None where the bones were not searched.
    `follow_up` is the comparison with a prior scan, if there was one.
    """

    nodules: Workup
    lesions: list[Lesion]
    stage: Stage | None
    carina_distance_mm: float | None
    bone_search: Search | None
    is_lung_searched: bool
    follow_up: FollowUp | None = None

    @property
    def conclusion(self) -> Conclusion | None:
        """The exam's Lung-RADS category or Fleischner advice."""
        return conclusion_of(self.nodules)

    @property
    def numbered_lesions(self) -> list[tuple[int, Lesion]]:
        """The lesions that are not rejected, each with its number in the report."""
        return list(enumerate((lesion for lesion in self.lesions if lesion["status"] != REJECTED), 1))

    def lesions_with(self, status: str) -> list[Lesion]:
        return [lesion for lesion in self.lesions if lesion["status"] == status]


def patient_workup(
    scan: Scan, lungs: Workup | FollowUp, lesions: Sequence[Lesion], search: Search | None, *, is_lung_searched: bool
) -> PatientWorkup:
    """Stage the index tumour. Of the bone lesions, only those that a reader has accepted count."""
    nodules, follow_up = (lungs.nodules, lungs) if isinstance(lungs, FollowUp) else (lungs, None)
    stage = carina_distance_mm = None
    if tumour := index_tumour(nodules):
        mask = tumour.segment.mask
        accepted = [
            AcceptedLesion(lesion.name, lesion["site"], _distance_mm(mask, edge_points(lesion.mask)) < TOUCHING_MM)
            for lesion in lesions
            if lesion["status"] == ACCEPTED
        ]
        stage = stage_of(tumour, nodules, accepted)
        if (carina := lungs_of(scan).carina) is not None:
            carina_distance_mm = _distance_mm(mask, carina[None])
    return PatientWorkup(nodules, list(lesions), stage, carina_distance_mm, search, is_lung_searched, follow_up)


def _distance_mm(mask: Volume, points: Array) -> float:
    """From the mask to the nearest of the points, or 0 if one lies inside it."""
    if any(holds(mask, point) for point in points[::20]):
        return 0.0
    return float(KDTree(edge_points(mask)).query(points)[0].min())
