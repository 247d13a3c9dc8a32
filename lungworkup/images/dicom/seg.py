"""DICOM Segmentation objects."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pydicom

from lungworkup.images.files import check_size
from lungworkup.images.masks import Segment, crop_to_bbox
from lungworkup.images.volume import Volume
from lungworkup.schema.errors import InputError

if TYPE_CHECKING:
    from highdicom.seg import Segmentation

# How our own objects describe the segment that is a nodule's solid part.
SOLID_PART = re.compile(r"Solid part of segment (\d+)(?:, found as (\w+))?")


def solid_part_description(outline_number: int, found_as: str | None) -> str:
    return f"Solid part of segment {outline_number}" + (f", found as {found_as}" if found_as else "")


def read_dicom_seg(path: Path, frame_of_reference: str | None) -> list[Segment]:
    import highdicom  # slow to import, and most runs have no DICOM SEG

    try:
        dataset = pydicom.dcmread(path)
        if dataset.get("Modality") != "SEG":
            raise InputError(f"{path} is DICOM of modality {dataset.get('Modality')}, and a mask must be SEG.")
        if frame_of_reference and dataset.get("FrameOfReferenceUID", frame_of_reference) != frame_of_reference:
            raise InputError(f"{path} outlines another scan: its frame of reference is not the CT's.")
        check_size([int(dataset.get("NumberOfFrames", 1)), dataset.Rows, dataset.Columns], path)
        seg = highdicom.seg.Segmentation.from_dataset(dataset, copy=False)
        segments: dict[int, Segment] = {}
        for number in seg.segment_numbers:
            mask = _mask(seg, number)
            description = seg.get_segment_description(number)
            solid = SOLID_PART.fullmatch(description.get("SegmentDescription") or "")
            if solid and (whole := int(solid[1])) in segments:
                segments[whole] = replace(segments[whole], solid=crop_to_bbox(mask), solid_found_as=solid[2])
            else:
                segments[int(number)] = Segment(str(description.segment_label), crop_to_bbox(mask), label=int(number))
    except InputError:
        raise
    except Exception as error:  # highdicom has no one error for a broken file
        raise InputError(f"{path} is not a readable DICOM SEG ({error}).") from error
    return list(segments.values())


def _mask(seg: "Segmentation", number: int) -> Volume:
    if seg.get_volume_geometry() is None and seg.SegmentationType == "BINARY":
        return _from_irregular_frames(seg, number)
    volume = seg.get_volume(segment_numbers=[number])
    return Volume(np.asarray(volume.array)[..., 0] >= 0.5, volume.affine)


def _from_irregular_frames(seg: "Segmentation", number: int) -> Volume:
    """Of a CT with a tilted gantry or uneven slices, of which highdicom makes no volume."""
    from highdicom.spatial import PixelToReferenceTransformer

    frames = [
        frame
        for frame, groups in enumerate(seg.PerFrameFunctionalGroupsSequence, 1)
        if "SegmentIdentificationSequence" not in groups
        or groups.SegmentIdentificationSequence[0].ReferencedSegmentNumber == number
    ]
    if not frames:
        return Volume(np.zeros((1, 1, 1), bool), np.eye(4))
    planes = np.array([PixelToReferenceTransformer.for_image(seg, frame).affine[:, [2, 1, 0, 3]] for frame in frames])
    normal = planes[0, :, 0] / np.linalg.norm(planes[0, :, 0])
    levels = planes[:, :, 3] @ normal
    measures = seg.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0]
    thickness = max(float(measures.get(name) or 0) for name in ("SliceThickness", "SpacingBetweenSlices"))
    affine, last, span = planes[levels.argmin()].copy(), planes[levels.argmax()], np.ptp(levels)
    step = np.diff(np.sort(levels)).min() if span else thickness
    affine[:, 0] = step * ((last[:, 3] - affine[:, 3]) / span if span else normal)
    check_size([round(span / step) + 1, seg.Rows, seg.Columns], "The segmentation")
    distances = np.abs(levels.min() + step * np.arange(round(span / step) + 1)[:, None] - levels)
    voxels = np.array([seg.get_stored_frame(frames[index]) > 0 for index in distances.argmin(axis=1)])
    voxels[distances.min(axis=1) > 0.51 * max(step, thickness)] = False
    return Volume(voxels, affine)
