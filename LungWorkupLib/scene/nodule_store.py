"""A volume's nodules as they live in the scene: one segmentation, whose tags hold the findings."""

import zlib
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from lungworkup.schema import tags
from lungworkup.schema.annotations import Annotations, check_annotations
from lungworkup.schema.appearance import OUTLINE_COLOUR, SOLID_COLOUR
from lungworkup.schema.errors import InputError
from lungworkup.schema.jobs import Measured, PackedSegment
from lungworkup.schema.measurements import PART_SOLID, SOLID_THRESHOLD_HU, check_solid_threshold
from lungworkup.schema.pleura import PleuralFindings
from lungworkup.schema.results import Findings
from LungWorkupLib.scene.calipers import draw_calipers
from LungWorkupLib.scene.drawings import NODULES_OF, remove_orphans
from LungWorkupLib.scene.scene_scan import Node, SceneScan
from LungWorkupLib.scene.segments import outline_ids, read_segment, solid_part_id, tag, write_mask

SEGMENTATION = "vtkMRMLSegmentationNode"
THRESHOLD_ATTRIBUTE, SELECTED_ATTRIBUTE = "LungWorkup.SolidThresholdHU", "LungWorkup.Selected"


@dataclass(frozen=True)
class SceneNodule:
    """`findings` is None until it is measured, or when `problem` says why it cannot be."""

    segment_id: str
    name: str
    findings: Findings | None
    problem: str | None
    pleura: PleuralFindings | None = None

    def __getitem__(self, measurement: str) -> Any:
        if self.findings is None:
            raise InputError(self.problem or f"'{self.name}' has not been measured.")
        return (self.pleura if self.pleura and measurement in self.pleura.values else self.findings)[measurement]


def segmentation_of(scan: SceneScan, role: str, format_attribute: str, known_version: int) -> Node | None:
    """The one that refers to the scan's volume in this role."""
    if not scan.is_in_scene:
        return None
    scene = scan.volume.GetScene()
    nodes = (scene.GetNthNodeByClass(n, SEGMENTATION) for n in range(scene.GetNumberOfNodesByClass(SEGMENTATION)))
    node = next((node for node in nodes if node.GetNodeReference(role) is scan.volume), None)
    if node and int(node.GetAttribute(format_attribute)) > known_version:
        raise InputError(f"'{node.GetName()}' was made by a later version of LungWorkup, so update to use it.")
    return node


class NoduleStore:
    """Keeps no state of its own, so undo, reopening and edits made elsewhere need no special care."""

    def __init__(self, volume: Node) -> None:
        self.scan = SceneScan(volume)

    @property
    def segmentation(self) -> Node | None:
        return segmentation_of(self.scan, NODULES_OF, tags.FORMAT, tags.FORMAT_VERSION)

    @property
    def solid_threshold_hu(self) -> float:
        node = self.segmentation
        return float(node.GetAttribute(THRESHOLD_ATTRIBUTE)) if node else SOLID_THRESHOLD_HU

    @solid_threshold_hu.setter
    def solid_threshold_hu(self, threshold_hu: float) -> None:
        check_solid_threshold(threshold_hu)
        self._node().SetAttribute(THRESHOLD_ATTRIBUTE, str(float(threshold_hu)))

    @property
    def ids(self) -> list[str]:
        return outline_ids(node) if (node := self.segmentation) else []

    @property
    def selected(self) -> str | None:
        """The segment ID of the nodule that the reader is at, in whichever panel."""
        return node.GetAttribute(SELECTED_ATTRIBUTE) if (node := self.segmentation) else None

    @selected.setter
    def selected(self, segment_id: str) -> None:
        _note(self._node(), SELECTED_ATTRIBUTE, segment_id)

    def nodule(self, segment_id: str) -> SceneNodule:
        result = self._result(segment_id)
        findings = Findings.from_dict(result["findings"]) if "findings" in result else None
        return SceneNodule(segment_id, self._segment(segment_id).GetName(), findings, result.get("problem"))

    def packed(self, segment_id: str) -> PackedSegment:
        return read_segment(self._node(), segment_id, self.scan)

    def annotations(self, segment_id: str) -> Annotations:
        return tags.decode(tag(self._segment(segment_id), tags.READING))

    def digest(self, segment_id: str) -> int:
        """Of everything that the findings depend on."""
        packed = self.packed(segment_id)
        masks = [
            (mask["shape"], mask["voxels"], np.rint(64 * np.array(mask["affine"]) + 0.123).astype(int).tolist())
            for mask in (packed["mask"], packed["solid"])
            if mask
        ]
        grid = np.rint(64 * self.scan.affine + 0.123).astype(int).tolist()
        return zlib.crc32(repr((masks, grid, self.scan.digest(), self.solid_threshold_hu)).encode())

    def is_current(self, segment_id: str) -> bool:
        return self._drawn(segment_id, tags.RESULT).get("digest") == self.digest(segment_id)

    def add(self, measured: Measured) -> SceneNodule:
        node, packed = self._node(), measured["segment"]
        segment_id = node.GetSegmentation().AddEmptySegment("", packed["name"] or self._next_name(), OUTLINE_COLOUR)
        write_mask(node, segment_id, packed["mask"], self.scan)
        if packed["annotations"]:
            self._segment(segment_id).SetTag(tags.READING, tags.encode(packed["annotations"]))
        nodule = self.record(segment_id, measured)
        if nodule["solid_threshold_hu"] != self.solid_threshold_hu:  # it was changed meanwhile
            self._store_drawn(segment_id, tags.RESULT, {"findings": measured["findings"], "digest": None})
        return nodule

    def record(self, segment_id: str, measured: Measured) -> SceneNodule:
        node, packed = self._node(), measured["segment"]
        findings = Findings.from_dict(measured["findings"])
        solid_id = solid_part_id(node, segment_id)
        if packed["solid"] and (packed["solid_found_as"] or not solid_id):
            solid_id = solid_id or self._add_solid_part(segment_id)
            write_mask(node, solid_id, packed["solid"], self.scan)
            self._segment(solid_id).SetTag(tags.FOUND_AS, packed["solid_found_as"] or "")
            node.GetDisplayNode().SetSegmentVisibility(solid_id, findings["type"] == PART_SOLID)
        draw_calipers(node, segment_id, findings, self.scan)
        self._store_result(segment_id, {"findings": measured["findings"]})
        return self.nodule(segment_id)

    def record_problem(self, segment_id: str, problem: str) -> None:
        draw_calipers(self._node(), segment_id, None, self.scan)
        self._store_result(segment_id, {"problem": problem})

    def rename(self, segment_id: str, name: str) -> None:
        self._segment(segment_id).SetName(name)
        if solid_id := solid_part_id(self._node(), segment_id):
            self._segment(solid_id).SetName(f"{name} solid part")
        draw_calipers(self._node(), segment_id, self.nodule(segment_id).findings, self.scan)

    def reset_solid_part(self, segment_id: str) -> None:
        """It is found anew at the next update."""
        if solid_id := solid_part_id(self._node(), segment_id):
            self._node().RemoveSegment(solid_id)

    def remove(self, segment_id: str) -> None:
        self._node().RemoveSegment(segment_id)
        self.remove_leftovers()

    def remove_leftovers(self) -> None:
        """The solid parts and lines of outlines that have been deleted."""
        if (node := self.segmentation) is None:
            return
        ids = self.ids
        for segment_id in node.GetSegmentation().GetSegmentIDs():
            if tag(self._segment(segment_id), tags.SOLID_PART_OF) not in (None, *ids):
                node.RemoveSegment(segment_id)
        remove_orphans(node, ids)

    def _segment(self, segment_id: str) -> Any:
        node = self.segmentation
        if node is None or (segment := node.GetSegmentation().GetSegment(segment_id)) is None:
            raise InputError(f"'{self.scan.volume.GetName()}' has no nodule with the segment ID '{segment_id}'.")
        return segment

    def _update_annotations(self, segment_id: str, change: Annotations) -> None:
        check_annotations(change)
        self._segment(segment_id).SetTag(tags.READING, tags.encode(self.annotations(segment_id) | change))

    def _versioned(self, attribute: str) -> dict[str, Any]:
        stored = tags.decode(node.GetAttribute(attribute)) if (node := self.segmentation) else {}
        if stored.get("format", 0) > tags.FORMAT_VERSION:
            raise InputError(f"{attribute} was saved by a later version of LungWorkup, so update to use it.")
        return stored

    def _set_versioned(self, attribute: str, content: dict[str, Any]) -> None:
        self._node().SetAttribute(attribute, tags.encode(content | {"format": tags.FORMAT_VERSION}))

    def _result(self, segment_id: str) -> dict[str, Any]:
        return tags.decode(tag(self._segment(segment_id), tags.RESULT))

    def _store_result(self, segment_id: str, result: dict[str, Any]) -> None:
        self._store_drawn(segment_id, tags.RESULT, result | {"digest": self.digest(segment_id)})

    def _drawn(self, segment_id: str, name: str) -> dict[str, Any]:
        """The result in that tag, unless it is not the one in the views: Undo brings back tags, but no lines."""
        result = tags.decode(tag(self._segment(segment_id), name))
        drawn = tags.decode(self._node().GetAttribute(f"{name}Drawn"))
        return {} if segment_id in drawn and drawn[segment_id] != result.get("digest") else result

    def _store_drawn(self, segment_id: str, name: str, result: dict[str, Any]) -> None:
        self._segment(segment_id).SetTag(name, tags.encode(result))
        drawn = tags.decode(self._node().GetAttribute(f"{name}Drawn"))
        _note(self._node(), f"{name}Drawn", tags.encode(drawn | {segment_id: result["digest"]}))

    def _add_solid_part(self, segment_id: str) -> str:
        name = f"{self._segment(segment_id).GetName()} solid part"
        solid_id = self._node().GetSegmentation().AddEmptySegment("", name, SOLID_COLOUR)
        self._segment(solid_id).SetTag(tags.SOLID_PART_OF, segment_id)
        return solid_id

    def _next_name(self) -> str:
        taken = {self._segment(segment_id).GetName() for segment_id in self.ids}
        return next(name for number in count(len(taken) + 1) if (name := f"Nodule {number}") not in taken)

    def _node(self) -> Node:
        if node := self.segmentation:
            return node
        volume = self.scan.volume
        node = volume.GetScene().AddNewNodeByClass(SEGMENTATION, f"{volume.GetName()} nodules")
        node.SetAttribute(tags.FORMAT, str(tags.FORMAT_VERSION))
        node.SetAttribute(THRESHOLD_ATTRIBUTE, str(SOLID_THRESHOLD_HU))
        self.scan.attach(node)
        node.CreateDefaultDisplayNodes()
        # A tint would hide the texture that the reader is judging.
        node.GetDisplayNode().SetOpacity2DFill(0)
        node.SetNodeReferenceID(NODULES_OF, volume.GetID())
        return node


def _note(node: Node, attribute: str, value: str) -> None:
    """Without an event, at which every view would redraw the segmentation."""
    was_disabled = node.StartModify()
    node.SetAttribute(attribute, value)
    node.SetDisableModifiedEvent(was_disabled)
