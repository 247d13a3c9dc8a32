"""The outlined lesions of a cohort's row."""

from lungworkup.cohort import Row
from lungworkup.images.masks import connected_components, on_grid
from lungworkup.images.read import read_segments
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume
from lungworkup.schema.bone import ACCEPTED, CANDIDATE, NO_LESION, checked
from lungworkup.schema.errors import InputError


def outlined_lesions(row: Row, scan: Scan) -> list[Volume]:
    """Each separate piece of the row's mask, on the CT's voxels. A negative case has 'none' or a mask of zeros."""
    if row["mask"].lower() == NO_LESION:
        return []
    if not row["mask"]:
        raise row.error(f"the mask is empty; write '{NO_LESION}' there for a scan that has no lesion.")
    try:
        drawn = read_segments(row.path("mask"), scan, may_be_empty=True)
        segments = [each for each in drawn if row.asks_for(each.name)]
        if drawn and not segments:
            raise InputError(f"the mask has no segment '{row['segment']}'.")
        statuses = [checked(segment.annotations.get("bone", {})).get("status", ACCEPTED) for segment in segments]
        if CANDIDATE in statuses:
            raise InputError("the mask has candidates that nobody has accepted or rejected, so review them first.")
        accepted = [each for each, status in zip(segments, statuses, strict=True) if status == ACCEPTED]
        return [
            piece for each in accepted if each.mask.array.size for piece in connected_components(on_grid(each, scan.hu))
        ]
    except InputError as error:
        raise row.error(str(error)) from error
