"""A user's segmentation of the bones: one with named segments, or TotalSegmentator's output as it comes."""

import gzip
import re
from dataclasses import replace
from pathlib import Path

from lungworkup.images.masks import Segment, resample_mask
from lungworkup.images.read import MaskSource, read_segments
from lungworkup.images.scan import Scan
from lungworkup.schema.bone import FEWEST_NUMBERED_BONES, TOTALSEGMENTATOR, site_named
from lungworkup.schema.errors import InputError

NIFTI_HEADER_BYTES, LABEL_TABLE_BYTES = 352, 100_000
# Numbers alone are believed only if most of the bones that they name are denser than soft tissue in the CT.
BONE_HU, DENSE_SHARE = 90, 0.85


def read_skeleton(skeleton: MaskSource, scan: Scan) -> list[Segment]:
    """The segments that are bones, each named so that `site_named` knows it."""
    path = Path(skeleton) if isinstance(skeleton, str | Path) else None
    if path and (files := sorted(path.glob("*.nii*"))):
        segments = [
            replace(segment, name=name)
            for file in files
            if site_named(name := file.name.partition(".")[0])
            for segment in read_segments(file, scan, may_be_empty=True)
        ]
    else:
        segments = _named_bones(read_segments(skeleton, scan), scan, _label_table(path) if path else {})
    source = path or "the skeleton image"
    bones = [segment for segment in segments if site_named(segment.name)]
    if not bones:
        raise InputError(
            f"No segment of {source} is named after a bone, such as 'rib_left_4' or 'spine', and its numbers are not "
            "those that TotalSegmentator would give the bones of this CT."
        )
    if not any(scan.hu.around(bone.mask).array.size for bone in bones):
        raise InputError(f"The bones in {source} lie outside the CT, so they may belong to another scan.")
    return bones


def _named_bones(segments: list[Segment], scan: Scan, table: dict[int, str]) -> list[Segment]:
    """Name numbered segments from their file's table, or as TotalSegmentator numbers them if that fits the CT."""
    if any(site_named(segment.name) for segment in segments):
        return segments
    names = table or TOTALSEGMENTATOR
    named = [replace(segment, name=names[segment.label]) for segment in segments if segment.label in names]
    if table:
        return named
    dense = [_is_dense(segment, scan) for segment in named]
    return named if len(dense) >= FEWEST_NUMBERED_BONES and sum(dense) >= DENSE_SHARE * len(dense) else []


def _is_dense(segment: Segment, scan: Scan) -> bool:
    grid = scan.hu.around(segment.mask)
    hu = grid.array[resample_mask(segment.mask, grid)]
    return bool(hu.size and hu.mean() > BONE_HU)


def _label_table(path: Path) -> dict[int, str]:
    """The names that TotalSegmentator writes into an extension of the NIfTI header, which ITK does not read."""
    if not path.name.endswith((".nii", ".nii.gz")):
        return {}
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        extension = file.read(NIFTI_HEADER_BYTES + LABEL_TABLE_BYTES)[NIFTI_HEADER_BYTES:]
    labels = re.findall(rb'<Label Key="(\d+)"[^>]*><!\[CDATA\[(\w+)\]\]>', extension)
    return {int(number): name.decode() for number, name in labels}
