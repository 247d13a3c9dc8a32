"""A volume's nodules as they live in the scene: one segmentation, whose tags hold the findings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from lungworkup.schema import tags
from lungworkup.schema.annotations import Annotations, check_annotations
from lungworkup.schema.appearance import OUTLINE_COLOUR, SOLID_COLOUR
from lungworkup.schema.errors import InputError
from lungworkup.schema.jobs import Measured, PackedMask
from lungworkup.schema.measurements import PART_SOLID, SOLID_THRESHOLD_HU, check_solid_threshold
from lungworkup.schema.pleura import PleuralFindings
from lungworkup.schema.results import Findings
from lungworkup.schema.rounding import rounded_geometry
from lungworkup.schema.version import __version__
from LungWorkupLib.scene.calipers import draw_calipers
from LungWorkupLib.scene.drawings import NODULES_OF, remove_orphans
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.scene.segmentation_store import SegmentationStore, checksum
from LungWorkupLib.scene.segments import has_same_voxels, mask_identity, read_mask, solid_part_id, tag, write_mask

THRESHOLD_ATTRIBUTE, SELECTED_ATTRIBUTE = "LungWorkup.SolidThresholdHU", "LungWorkup.Selected"
# Followed by a segment ID, the attribute that holds its `OutlineHistory`.
EARLIER_OUTLINES = "LungWorkup.EarlierOutlines."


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


class NoduleStore(SegmentationStore):
    """The outlines, their solid parts, their measurements, and what the reader has said about each."""

    volume_role, title, noun = NODULES_OF, "nodules", "nodule"

    def node(self) -> Node:
        node = super().node()
        if not node.GetAttribute(THRESHOLD_ATTRIBUTE):
            node.SetAttribute(THRESHOLD_ATTRIBUTE, str(SOLID_THRESHOLD_HU))
        return node

    @property
    def solid_threshold_hu(self) -> float:
        return float(self.attribute(THRESHOLD_ATTRIBUTE) or SOLID_THRESHOLD_HU)

    @solid_threshold_hu.setter
    def solid_threshold_hu(self, threshold_hu: float) -> None:
        check_solid_threshold(threshold_hu)
        self.node().SetAttribute(THRESHOLD_ATTRIBUTE, str(float(threshold_hu)))

    @property
    def selected(self) -> str | None:
        """The segment ID of the nodule that the reader is at, in whichever panel."""
        return self.attribute(SELECTED_ATTRIBUTE)

    @selected.setter
    def selected(self, segment_id: str) -> None:
        self.note_attribute(SELECTED_ATTRIBUTE, segment_id)

    def nodule(self, segment_id: str) -> SceneNodule:
        result = self.read_tag(segment_id, tags.RESULT)
        findings = Findings.from_dict(result["findings"]) if "findings" in result else None
        return SceneNodule(segment_id, self.segment(segment_id).GetName(), findings, result.get("problem"))

    def outline(self, segment_id: str) -> PackedMask:
        self.segment(segment_id)  # refuses an unknown ID
        return read_mask(self.node(), segment_id, self.scan)

    def annotations(self, segment_id: str) -> Annotations:
        return self.read_tag(segment_id, tags.READING)

    def annotate(self, segment_id: str, change: Mapping[str, Any]) -> None:
        """Store what the reader has said. A value of None, or an empty list, takes it back."""
        merged: Any = {**self.annotations(segment_id), **change}
        annotations: Any = {name: value for name, value in merged.items() if value not in (None, [])}
        check_annotations(annotations)
        self.write_tag(segment_id, tags.READING, annotations)
        self.clear_editor_undo()

    def set_type(self, segment_id: str, nodule_type: str | None) -> None:
        """State that the nodule is solid, part-solid or ground-glass. None goes back to the proposal."""
        self.annotate(segment_id, {"type": nodule_type})

    def digest(self, segment_id: str) -> int:
        """Checksum everything that the findings depend on, including the release that measured them."""
        packed = self.packed(segment_id)
        masks = [mask_identity(mask) for mask in (packed["mask"], packed["solid"]) if mask]
        scan = rounded_geometry(self.scan.affine), self.scan.digest()
        return checksum(masks, scan, self.solid_threshold_hu, packed["annotations"].get("type"), __version__)

    def is_current(self, segment_id: str) -> bool:
        return self.drawn_result(segment_id, tags.RESULT).get("digest") == self.digest(segment_id)

    def add(self, measured: Measured) -> SceneNodule:
        packed = measured["segment"]
        name = packed["name"] or self.free_name("Nodule", len(self.ids) + 1)
        segment_id = self.add_segment(name, packed["mask"], OUTLINE_COLOUR)
        if packed["annotations"]:
            self.write_tag(segment_id, tags.READING, packed["annotations"])
        return self.record(segment_id, measured)

    def record(self, segment_id: str, measured: Measured) -> SceneNodule:
        """Store the findings of the outline as it is now, with the solid part unless the reader has edited it."""
        node, packed = self.node(), measured["segment"]
        findings = Findings.from_dict(measured["findings"])
        solid_id = solid_part_id(node, segment_id)
        if packed["solid"] and (packed["solid_found_as"] or not solid_id):
            solid_id = solid_id or self._add_solid_part(segment_id)
            # Any write starts a new branch of the editor's history, so that a second Undo would get no further.
            if not has_same_voxels(read_mask(node, solid_id, self.scan), packed["solid"]):
                write_mask(node, solid_id, packed["solid"], self.scan)
            self.segment(solid_id).SetTag(tags.FOUND_AS, packed["solid_found_as"] or "")
            node.GetDisplayNode().SetSegmentVisibility(solid_id, findings["type"] == PART_SOLID)
        draw_calipers(node, segment_id, findings, self.scan)
        has_new_threshold = findings["solid_threshold_hu"] != self.solid_threshold_hu
        digest = None if has_new_threshold else self.digest(segment_id)
        self.store_drawn_result(segment_id, tags.RESULT, {"findings": measured["findings"], "digest": digest})
        return self.nodule(segment_id)

    def record_problem(self, segment_id: str, problem: str) -> None:
        draw_calipers(self.node(), segment_id, None, self.scan)
        self.store_drawn_result(segment_id, tags.RESULT, {"problem": problem, "digest": self.digest(segment_id)})

    def rename(self, segment_id: str, name: str) -> None:
        self.segment(segment_id).SetName(name)
        if solid_id := solid_part_id(self.node(), segment_id):
            self.segment(solid_id).SetName(f"{name} solid part")
        draw_calipers(self.node(), segment_id, self.nodule(segment_id).findings, self.scan)
        self.clear_editor_undo()

    def reset_solid_part(self, segment_id: str) -> None:
        """Discard the solid part, so that the next update finds it anew."""
        if solid_id := solid_part_id(self.node(), segment_id):
            super().remove(solid_id)

    def remove(self, segment_id: str) -> None:
        super().remove(segment_id)
        self.remove_leftovers()

    def remove_leftovers(self) -> None:
        """Remove the solid parts, lines and histories of outlines that have been deleted."""
        if (node := self.segmentation) is None:
            return
        ids = self.ids
        for segment_id in node.GetSegmentation().GetSegmentIDs():
            if tag(self.segment(segment_id), tags.SOLID_PART_OF) not in (None, *ids):
                node.RemoveSegment(segment_id)
        for name in node.GetAttributeNames():
            if name.startswith(EARLIER_OUTLINES) and name.removeprefix(EARLIER_OUTLINES) not in ids:
                self.note_attribute(name, None)
        remove_orphans(node, ids)

    def drawn_result(self, segment_id: str, name: str) -> dict[str, Any]:
        """Read the result in a tag, unless the views show another: Undo brings back tags, but no lines."""
        result = self.read_tag(segment_id, name)
        drawn = tags.decode(self.attribute(f"{name}Drawn"))
        return {} if segment_id in drawn and drawn[segment_id] != result.get("digest") else result

    def store_drawn_result(self, segment_id: str, name: str, result: dict[str, Any]) -> None:
        self.write_tag(segment_id, name, result)
        drawn = tags.decode(self.attribute(f"{name}Drawn"))
        self.note_attribute(f"{name}Drawn", tags.encode(drawn | {segment_id: result["digest"]}))

    def _add_solid_part(self, segment_id: str) -> str:
        name = f"{self.segment(segment_id).GetName()} solid part"
        solid_id = self.node().GetSegmentation().AddEmptySegment("", name, SOLID_COLOUR)
        self.segment(solid_id).SetTag(tags.SOLID_PART_OF, segment_id)
        return solid_id
