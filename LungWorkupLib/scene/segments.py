"""Segments to masks and back, always cropped: Slicer's own helpers copy the whole volume."""

from typing import Any

import numpy as np
import slicer
from vtkmodules.vtkCommonCore import VTK_UNSIGNED_CHAR, reference
from vtkmodules.vtkCommonTransforms import vtkGeneralTransform

from lungworkup.schema import tags
from lungworkup.schema.errors import InputError
from lungworkup.schema.jobs import PackedMask, PackedSegment, pack, unpack
from lungworkup.schema.results import Point
from LungWorkupLib.scene.placement import ARRAY_TO_IJK, Node, is_warped, matrix_from, vtk_matrix
from LungWorkupLib.scene.scene_scan import SceneScan, voxels_of

LABELMAP = slicer.vtkSegmentationConverter.GetSegmentationBinaryLabelmapRepresentationName()
WARP_MARGIN = 5


def tag(segment: Any, name: str) -> str | None:
    value = reference("")
    return str(value) or None if segment.GetTag(name, value) else None


def outline_ids(node: Node) -> list[str]:
    """Every segment that is not some other segment's solid part."""
    segmentation = node.GetSegmentation()
    return [id_ for id_ in segmentation.GetSegmentIDs() if not tag(segmentation.GetSegment(id_), tags.SOLID_PART_OF)]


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
    """`near` limits it to a box: its centre in the scan, and its reach in millimetres."""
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
    if not (inside := labels == segment.GetLabelValue()).any():
        return empty
    used = [np.flatnonzero(inside.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
    inside = inside[tuple(slice(indices[0], indices[-1] + 1) for indices in used)]
    affine[:, 3] += affine[:, :3] @ [indices[0] for indices in used]
    return {"shape": list(inside.shape), "affine": affine.tolist(), "voxels": pack(inside.tobytes())}


def _as_shown(labelmap: Any, label: int, node: Node) -> Any:
    """A copy of one label, warped into the world."""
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


def write_mask(node: Node, segment_id: str, mask: PackedMask, scan: SceneScan) -> None:
    """The mask is on the scan's own voxels, so the Segment Editor never has to resample it."""
    to_node = vtk_matrix(np.linalg.solve(scan.from_node(node), scan.affine @ ARRAY_TO_IJK))
    first = np.rint(np.linalg.solve(scan.affine, np.array(mask["affine"])[:, 3])[:3]).astype(int)
    labelmap = slicer.vtkOrientedImageData()
    labelmap.SetImageToWorldMatrix(to_node)
    labelmap.SetExtent(*np.column_stack([first, first + mask["shape"] - 1])[::-1].ravel().tolist())
    labelmap.AllocateScalars(VTK_UNSIGNED_CHAR, 1)
    voxels_of(labelmap)[...] = np.frombuffer(unpack(mask["voxels"]), np.uint8).reshape(mask["shape"])
    node.GetSegmentation().SeparateSegmentLabelmap(segment_id)
    if not slicer.vtkSlicerSegmentationsModuleLogic.SetBinaryLabelmapToSegment(labelmap, node, segment_id):
        raise InputError(f"'{node.GetName()}' does not accept a binary labelmap.")
