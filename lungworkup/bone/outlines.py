"""The outlined lesions of a cohort's row."""

from lungworkup.cohort import Row
from lungworkup.cohort.cases import chosen_segments, naming_the_row
from lungworkup.images.errors import SegmentChoiceError
from lungworkup.images.masks import Segment, nodules_in
from lungworkup.images.read import read_segments
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume
from lungworkup.schema.bone import ACCEPTED, CANDIDATE, site_named, status_of
from lungworkup.schema.errors import InputError


def outlined_lesions(row: Row, scan: Scan) -> list[Volume]:
    """Each separate piece of the row's mask, on the CT's voxels. A negative case has 'none' or a mask of zeros."""
    with naming_the_row(row):
        segments = [segment for segment in _segments(row, scan) if segment.mask.array.size]
        if any(status_of(segment.annotations) == CANDIDATE for segment in segments):
            raise InputError("the mask has candidates that nobody has accepted or rejected, so review them first.")
        accepted = [segment for segment in segments if status_of(segment.annotations) == ACCEPTED]
        return [piece.mask for segment in accepted for piece in nodules_in(segment, scan.hu)]


def _segments(row: Row, scan: Scan) -> list[Segment]:
    try:
        return chosen_segments(row, scan, may_be_empty=True)
    except SegmentChoiceError as error:
        # Readers often name each lesion after its bone.
        if row.is_missing("segment") and all(map(site_named, error.names)):
            return read_segments(row.path("mask"), scan, may_be_empty=True)
        raise
