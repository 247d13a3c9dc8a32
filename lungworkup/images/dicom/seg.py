"""DICOM Segmentation objects, whose frames are placed by their own positions."""

import re
from collections import ChainMap
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from pydicom import Dataset
from pydicom.pixels.utils import pixel_array

from lungworkup.images.dicom.frames import macros_of
from lungworkup.images.dicom.sections import Section, distinct_levels, stacked
from lungworkup.images.dicom.slice import values_in
from lungworkup.images.integrity import check_size
from lungworkup.images.masks import Segment, crop_to_bbox
from lungworkup.images.scan import Header
from lungworkup.images.segment_choice import Entry, Role
from lungworkup.images.volume import Array, Volume

# How our own objects describe the segment that is a nodule's solid part.
SOLID_PART = re.compile(r"Solid part of segment (\d+)(?:, found as (\w+))?")
# The categories "morphologically abnormal structure" and "anatomical structure", in SNOMED CT and its older codes.
ROLES = dict.fromkeys(("49755003", "M-01000"), Role.TUMOUR) | dict.fromkeys(
    ("91723000", "123037004", "T-D000A", "T-D0005"), Role.OTHER
)

Frame = Mapping[str, Any]


def solid_part_description(outline_number: int, found_as: str | None) -> str:
    return f"Solid part of segment {outline_number}" + (f", found as {found_as}" if found_as else "")


def segments_in_seg(seg: Dataset, ct: Volume | None, header: Header) -> list[Entry]:
    check_size([seg.Rows, seg.Columns], "A frame of the mask")
    shared = values_in(macros_of(seg.get("SharedFunctionalGroupsSequence", [])))
    frames: list[Frame] = [
        ChainMap(values_in(macros_of([own])), shared) for own in seg.PerFrameFunctionalGroupsSequence
    ]
    # Number 0 is the background of a label map.
    items = {int(item.SegmentNumber): item for item in seg.SegmentSequence if item.SegmentNumber}
    solid_parts = {
        int(match[1]): (number, match[2])
        for number, item in items.items()
        if (match := SOLID_PART.fullmatch(item.get("SegmentDescription") or "")) and int(match[1]) in items
    }
    mask_of = partial(_mask, seg, frames, ct, header)

    def load(name: str, number: int) -> Segment:
        solid_number, found_as = solid_parts.get(number, (None, None))
        return Segment(name, mask_of(number), mask_of(solid_number) if solid_number else None, found_as, label=number)

    entries = []
    for number in sorted(items.keys() - {number for number, _ in solid_parts.values()}):
        name = str(items[number].get("SegmentLabel") or f"Segment {number}")
        categories = items[number].get("SegmentedPropertyCategoryCodeSequence") or [Dataset()]
        role = ROLES.get(categories[0].get("CodeValue"), Role.UNKNOWN)
        entries.append(Entry(name, number, partial(load, name, number), role))
    return entries


def _mask(seg: Dataset, frames: list[Frame], ct: Volume | None, header: Header, number: int) -> Volume:
    own = [index for index, frame in enumerate(frames) if frame.get("ReferencedSegmentNumber", number) == number]
    if not own:
        return Volume(np.zeros((0, 0, 0), bool), np.eye(4))
    first = frames[own[0]]
    along_row, along_column = np.array(first["ImageOrientationPatient"], float).reshape(2, 3)
    normal = np.cross(along_row, along_column)
    normal /= np.linalg.norm(normal)
    positions = np.array([frame["ImagePositionPatient"] for frame in frames], float)
    affine = np.eye(4)
    affine[:3, 1:3] = np.transpose([along_column, along_row]) * np.array(first["PixelSpacing"], float)
    affine[:3, 3] = positions[own[0]]

    ct_step = _step_along(normal, ct) if ct else None
    thickness_mm = _thickness_mm(first, positions @ normal, 0 if ct_step is None else ct_step @ normal, header)
    if ct is not None and ct_step is not None:
        affine[:3, 0] = ct_step
        affine[:3, 3] += ct_step * ((ct.affine[:3, 3] - affine[:3, 3]) @ normal / (ct_step @ normal) % 1)
    else:
        # A tilted gantry makes the step oblique to the frames.
        span = positions[(positions @ normal).argmax()] - positions[(positions @ normal).argmin()]
        affine[:3, 0] = thickness_mm * (span / (span @ normal) if span @ normal > 0.1 else normal)

    sections, grid = [], Volume(np.empty(0), affine)
    for index in own:
        used = crop_to_bbox(Volume(_inside(seg, index, number)[None], np.eye(4)))
        level, *corner = grid.to_index(positions[index]) + used.affine[:3, 3]
        if used.array.size:
            sections.append(Section(level, np.floor(np.add(corner, 0.501)).astype(int), used.array[0]))
    thickness = thickness_mm / (affine[:3, 0] @ normal)
    return stacked(sections, affine, thickness, () if ct_step is None else header.slice_corners)


def _step_along(normal: Array, ct: Volume) -> Array | None:
    """From one slice of the CT to the next, if the frames are parallel to them."""
    steps = ct.affine[:3, :3].T
    rises = steps @ normal
    is_parallel = np.sort(np.abs(rises) / ct.spacing)[1] < 1e-3
    axis = np.abs(rises).argmax()
    return steps[axis] * np.sign(rises[axis]) if is_parallel else None


def _thickness_mm(frame: Frame, levels_mm: Array, ct_step_mm: float, header: Header) -> float:
    """How much of the patient a frame stands for. Empty frames are left out, so their gaps only bound it."""
    gap = float(np.diff(distinct_levels(levels_mm)).min(initial=np.inf))
    spacing, thickness = (abs(float(frame.get(name, 0))) for name in ("SpacingBetweenSlices", "SliceThickness"))
    if not spacing and ct_step_mm and (thickness <= ct_step_mm or thickness == header.slice_thickness_mm):
        spacing = ct_step_mm
    stated = spacing or thickness or min(gap, 1)
    return gap if gap < 1.5 * stated else stated


def _inside(seg: Dataset, index: int, number: int) -> Array:
    if seg.BitsAllocated == 1 and not seg.file_meta.TransferSyntaxUID.is_compressed:
        # A frame of single bits need not start at a whole byte.
        size = seg.Rows * seg.Columns
        start, skipped = divmod(index * size, 8)
        packed = np.frombuffer(seg.PixelData, np.uint8, (skipped + size + 7) // 8, start)
        return np.unpackbits(packed, bitorder="little")[skipped : skipped + size].reshape(seg.Rows, seg.Columns) > 0
    pixels = pixel_array(seg, index=index, raw=True)
    if seg.SegmentationType == "LABELMAP":
        return np.equal(pixels, number)
    return pixels >= seg.get("MaximumFractionalValue", 1) / 2
