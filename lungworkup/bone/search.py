"""One scan's bone lesions, end to end."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from lungworkup.bone.case_level import LOWEST_SCORE, case_probability, gives_probability
from lungworkup.bone.skeleton_file import read_skeleton
from lungworkup.images.dicom.source import default_title
from lungworkup.images.masks import Segment
from lungworkup.images.read import CtSource, MaskSource, read_ct
from lungworkup.images.scan import Scan
from lungworkup.model_file import Card
from lungworkup.runtime.loading import quick_import
from lungworkup.schema.bone import CANDIDATE, Search
from lungworkup.schema.errors import InputError

with quick_import():  # these bring torch and MONAI
    from lungworkup.bone.candidates import find_candidates
    from lungworkup.bone.folder import check_writable, write_results
    from lungworkup.bone.measure import TABLE_HEADER, Lesion, measure_lesion
    from lungworkup.bone.network.inference import BoneModel, load_bone_model

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class BoneFindings:
    """A search's candidates, the best first. `note` is what a reader must be told beside them."""

    lesions: list[Lesion]
    case_probability: float | None
    note: str
    card: Card = field(repr=False)

    def to_dataframe(self) -> "pd.DataFrame":
        """The rows and columns of lesions.csv."""
        import pandas as pd

        return pd.DataFrame([lesion.to_row() for lesion in self.lesions], columns=TABLE_HEADER)


def find_bone_lesions(
    ct: CtSource,
    *,
    out: str | Path | None = None,
    series: str | None = None,
    model: str | Path | None = None,
    skeleton: MaskSource | None = None,
    threshold: float | None = None,
    title: str = "",
) -> BoneFindings:
    """Search a CT's bones, and with `out` write lesions.csv, lesions.seg.nrrd, lesion_totals.csv and report.html.

    `skeleton` gives the sites: a segmentation with named bones, or TotalSegmentator's output. `threshold` replaces
    the model's own lowest score. Raises InputError, before writing anything.
    """
    if out is not None:
        check_writable(Path(out), [Path(path) for path in (ct, skeleton, model) if isinstance(path, str | Path)])
    network = load_bone_model(model)
    scan = read_ct(ct, series=series)
    bones = [] if skeleton is None or (isinstance(skeleton, str) and not skeleton) else read_skeleton(skeleton, scan)
    segments, search = searched(scan, network, threshold)
    lesions = [measure_lesion(scan, segment, bones) for segment in segments]
    if out is not None:
        title = title or default_title(scan, Path(ct).resolve().name if isinstance(ct, str | Path) else "")
        write_results(scan, lesions, search, Path(out), title=title, reviewed=False)
    return BoneFindings(lesions, search.case_probability, search.note, network.card)


def searched(scan: Scan, model: BoneModel, threshold: float | None = None) -> tuple[list[Segment], Search]:
    """The candidates as segments, and what the search says of the whole case."""
    threshold = model.threshold if threshold is None else threshold
    if not 0 < threshold < 1:
        raise InputError(f"The threshold is {threshold:g}, and must lie between 0 and 1.")
    found = find_candidates(scan, model, min(threshold, LOWEST_SCORE) if gives_probability(model.card) else threshold)
    segments = [
        Segment(f"Candidate {rank}", each.mask, annotations={"bone": {"status": CANDIDATE, "score": each.score}})
        for rank, each in enumerate(found, 1)
        if each.score >= threshold
    ]
    return segments, Search(model.note, case_probability(model.card, [each.score for each in found]))
