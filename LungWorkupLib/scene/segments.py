"""Segments to masks and back, always cropped: Slicer's own helpers copy the whole volume."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import slicer
from vtkmodules.vtkCommonCore import VTK_UNSIGNED_CHAR, reference
from vtkmodules.vtkCommonTransforms import vtkGeneralTransform

from lungworkup.schema import tags
from lungworkup.schema.errors import InputError
from lungworkup.schema.jobs import PackedMask, PackedSegment, pack, unpack
from lungworkup.schema.results import Point
from lungworkup.schema.rounding import rounded_geometry
from LungWorkupLib.scene.placement import ARRAY_TO_IJK, Array, Node, is_warped, matrix_from, vtk_matrix
from LungWorkupLib.scene.scene_scan import SceneScan, voxels_of

LABELMAP = slicer.vtkSegmentationConverter.GetSegmentationBinaryLabelmapRepresentationName()
WARP_MARGIN = 5


def tag(segment: Any, name: str) -> str | None:
    value = reference("")
    return str(value) or None if segment.GetTag(name, value) else None


def outline_ids(node: Node) -> list[str]:
    """List the segments that are not another segment's solid part."""
    segmentation = node.GetSegmentation()
    return [id_ for id_ in segmentation.GetSegmentIDs() if not tag(segmentation.GetSegment(id_), tags.SOLID_PART_OF)]


def is_ours(node: Node) -> bool:
    """Tell whether LungWorkup made the segmentation, in which case each outline is a finding, whatever its name."""
    segments = map(node.GetSegmentation().GetSegment, outline_ids(node))
    return bool(node.GetAttribute(tags.FORMAT)) or all(tag(segment, tags.FORMAT) for segment in segments)


def solid_part_id(node: Node, outline_id: str) -> str | None:
    segmentation = node.GetSegmentation()
    ids = segmentation.GetSegmentIDs()
    return next((id_ for id_ in ids if tag(segmentation.GetSegment(id_), tags.SOLID_PART_OF) == outline_id), None)


def read_segment(node: Node, outline_id: str, scan: SceneScan) -> PackedSegment:
    segmentation, solid_id = node.GetSegmentation(), solid_part_id(node, outline_id)
    return {
        "name": segmentation.GetSegment(outline_id).GetName(),
        "mask": read_mask(node, outline_id, scan),
        "solid": read_mask(node, solid_id, scan) if solid_id else None,
        "solid_found_as": tag(segmentation.GetSegment(solid_id), tags.FOUND_AS) if solid_id else None,
        "annotations": tags.decode(tag(segmentation.GetSegment(outline_id), tags.READING)),
    }


def read_mask(node: Node, segment_id: str, scan: SceneScan, near: tuple[Point, float] | None = None) -> PackedMask:
    """Read a segment, cropped. `near` limits it to a box: its centre in the scan, and its reach in millimetres."""
    segment = node.GetSegmentation().GetSegment(segment_id)
    labelmap = segment.GetRepresentation(LABELMAP)
    empty: PackedMask = {"shape": [0, 0, 0], "affine": scan.affine.tolist(), "voxels": pack(b"")}
    if is_warped(node) and voxels_of(labelmap).size:
        labelmap, node = _as_shown(labelmap, segment.GetLabelValue(), node), None
    if not (labels := voxels_of(labelmap)).size:
        return empty
    affine = scan.from_node(node) @ matrix_from(labelmap.GetImageToWorldMatrix) @ ARRAY_TO_IJK
    affine[:, 3] += affine[:, :3] @ labelmap.GetExtent()[4::-2]
    if near:
        middle, reach = np.linalg.solve(affine, [*near[0], 1])[:3], near[1] / np.linalg.norm(affine[:3, :3], axis=0)
        first, last = np.clip([middle - reach, middle + reach], 0, None).astype(int)
        labels = labels[tuple(map(slice, first, last))]
        affine[:, 3] += affine[:, :3] @ first
    return _cropped(labels == segment.GetLabelValue(), affine) or empty


def _cropped(inside: Array, affine: Array) -> PackedMask | None:
    if not inside.any():
        return None
    used = [np.flatnonzero(inside.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
    inside = inside[tuple(slice(indices[0], indices[-1] + 1) for indices in used)]
    affine[:, 3] += affine[:, :3] @ [indices[0] for indices in used]
    return {"shape": list(inside.shape), "affine": affine.tolist(), "voxels": pack(inside.tobytes())}


def _as_shown(labelmap: Any, label: int, node: Node) -> Any:
    """Copy one label, and warp the copy into world coordinates."""
    resample = slicer.vtkOrientedImageDataResample
    alone, cropped, extent = slicer.vtkOrientedImageData(), slicer.vtkOrientedImageData(), [0] * 6
    alone.DeepCopy(labelmap)
    voxels_of(alone)[voxels_of(alone) != label] = 0
    if resample.CalculateEffectiveExtent(alone, extent):
        # The margin is for what bulges beyond the warped corners, from which Slicer takes the new extent.
        resample.CopyImage(alone, cropped, np.add(extent, [-WARP_MARGIN, WARP_MARGIN] * 3).tolist())
        warp = vtkGeneralTransform()
        node.GetParentTransformNode().GetTransformToWorld(warp)
        resample.TransformOrientedImage(cropped, warp)
    return cropped


def write_mask(node: Node, segment_id: str, mask: PackedMask, scan: SceneScan, *, merge: bool = False) -> None:
    """Replace a segment's voxels with the mask, or with `merge` add the mask to them."""
    if is_empty(mask):
        node.GetSegmentation().ClearSegment(segment_id)
        return
    # With the scan's origin, a mask on the scan's voxels never has to be resampled by the Segment Editor.
    affine = np.array(mask["affine"])
    first = np.rint(np.linalg.solve(affine[:3, :3], affine[:3, 3] - scan.affine[:3, 3])).astype(int)
    affine[:3, 3] -= affine[:3, :3] @ first
    labelmap = slicer.vtkOrientedImageData()
    labelmap.SetImageToWorldMatrix(vtk_matrix(np.linalg.solve(scan.from_node(node), affine @ ARRAY_TO_IJK)))
    labelmap.SetExtent(*np.column_stack([first, first + mask["shape"] - 1])[::-1].ravel().tolist())
    labelmap.AllocateScalars(VTK_UNSIGNED_CHAR, 1)
    voxels_of(labelmap)[...] = unpacked(mask)
    node.GetSegmentation().SeparateSegmentLabelmap(segment_id)
    logic = slicer.vtkSlicerSegmentationsModuleLogic
    mode = logic.MODE_MERGE_MAX if merge else logic.MODE_REPLACE
    if not logic.SetBinaryLabelmapToSegment(labelmap, node, segment_id, mode):
        raise InputError(f"'{node.GetName()}' does not accept a binary labelmap.")


def unpacked(mask: PackedMask) -> Array:
    return np.frombuffer(unpack(mask["voxels"]), bool).reshape(mask["shape"])


def is_empty(mask: PackedMask) -> bool:
    return not all(mask["shape"])


def mask_identity(mask: PackedMask) -> object:
    """Return what tells two masks from `read_mask` apart, in a form that saving and reopening does not change."""
    return mask["shape"], mask["voxels"], rounded_geometry(mask["affine"])


def has_same_voxels(first: PackedMask, second: PackedMask) -> bool:
    a, b = (_cropped(unpacked(mask), np.array(mask["affine"])) for mask in (first, second))
    return mask_identity(a) == mask_identity(b) if a and b else a is b


def read_segments(node: Node, segment_ids: Iterable[str], scan: SceneScan) -> list[PackedSegment]:
    """Read the segments of a user's segmentation, without the empty ones."""
    node.CreateBinaryLabelmapRepresentation()
    segments = [read_segment(node, segment_id, scan) for segment_id in segment_ids]
    if not (segments := [segment for segment in segments if not is_empty(segment["mask"])]):
        raise InputError(f"There is nothing to take from '{node.GetName()}': the segments are empty.")
    return segments
