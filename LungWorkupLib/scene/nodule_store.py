"""A volume's nodules as they live in the scene: one segmentation, whose tags hold the findings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lungworkup.schema import tags
from lungworkup.schema.annotations import OF_THE_CALIPERS, OF_THE_MEASUREMENTS
from lungworkup.schema.appearance import OUTLINE_COLOUR, SOLID_COLOUR
from lungworkup.schema.errors import InputError
from lungworkup.schema.jobs import Measured, PackedSegment
from lungworkup.schema.measurements import PART_SOLID, SOLID_THRESHOLD_HU, check_solid_threshold
from lungworkup.schema.pleura import PleuralFindings, Trace
from lungworkup.schema.results import AXES, SOLID_PREFIX, Caliper, Findings, caliper_key
from lungworkup.schema.rounding import rounded_geometry
from lungworkup.schema.version import __version__
from LungWorkupLib.scene.calipers import draw_calipers, drawn_calipers, has_moved
from LungWorkupLib.scene.drawings import NODULES_OF, remove_orphans
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.scene.segmentation_store import EARLIER_OUTLINES, SegmentationStore, checksum
from LungWorkupLib.scene.segments import has_same_voxels, mask_identity, read_mask, solid_part_id, tag, write_mask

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

    def set_type(self, segment_id: str, nodule_type: str | None) -> None:
        """State that the nodule is solid, part-solid or ground-glass. None goes back to the proposal."""
        self.annotate(segment_id, {"type": nodule_type})

    def set_plane(self, segment_id: str, plane: str | None) -> None:
        """Have the nodule and its solid part measured in the axial, coronal or sagittal plane. None leaves it open."""
        self._change_calipers(segment_id, {"plane": plane, "solid_plane": plane})

    def set_caliper(self, segment_id: str, name: str, start: Sequence[float], end: Sequence[float]) -> None:
        """Replace a caliper, such as "long_axis_mm", by the line between two world points. Its plane then counts."""
        nodule, names = self.nodule(segment_id), [prefix + axis for prefix in ("", SOLID_PREFIX) for axis in AXES]
        if name not in names:
            raise InputError(f"There is no caliper named '{name}'; the calipers are {', '.join(names)}.")
        if nodule["type"] != PART_SOLID and name.startswith(SOLID_PREFIX):
            raise InputError(f"'{nodule.name}' is not part-solid, so it has no calipers of a solid part.")
        ends = [self.scan.from_world(start), self.scan.from_world(end)]
        self.collect_dragged_calipers(segment_id)
        self._change_calipers(segment_id, self._with_caliper(segment_id, name, ends))

    def has_own_calipers(self, segment_id: str) -> bool:
        return bool(self.annotations(segment_id).keys() & OF_THE_CALIPERS)

    def reset_calipers(self, segment_id: str) -> None:
        """Go back to the calipers and planes that follow from the outline."""
        self._change_calipers(segment_id, dict.fromkeys(OF_THE_CALIPERS))

    def collect_dragged_calipers(self, segment_id: str | None = None) -> None:
        """Take each line that has been dragged, of one nodule or of all, as the reader's caliper."""
        drawn, ids = drawn_calipers(node, self.scan, segment_id) if (node := self.segmentation) else {}, self.ids
        for id_ in drawn.keys() & ids:
            result = self.drawn_result(id_, tags.RESULT)
            known = Findings.from_dict(result["findings"]).calipers if "findings" in result else {}
            for name in drawn[id_].keys() & known.keys():
                ends = drawn[id_][name]
                # Lines also move when the scan or its outlines are moved.
                is_dragged = has_moved(ends, [known[name].start, known[name].end]) and ends[0] != ends[1]
                is_new = ends not in self.annotations(id_).get("calipers", {}).values() if is_dragged else False
                if is_new and result.get("outline") == self._outline_digest(self.packed(id_)):
                    self.annotate(id_, self._with_caliper(id_, name, ends))

    def digest(self, segment_id: str) -> int:
        """Checksum everything that the findings depend on, including the release that measured them."""
        packed = self.packed(segment_id)
        solid = mask_identity(packed["solid"]) if packed["solid"] else None
        said = [packed["annotations"].get(name) for name in OF_THE_MEASUREMENTS]
        return checksum(self._outline_digest(packed), solid, self.solid_threshold_hu, said, __version__)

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
        outline = self._outline_digest(self.packed(segment_id))
        result = {"findings": measured["findings"], "digest": digest, "outline": outline}
        self.store_drawn_result(segment_id, tags.RESULT, result)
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

    def add_unmeasured(self, packed: PackedSegment, segment_id: str = "") -> str:
        """Add an outline with its solid part and annotations, under the given segment ID or a new one."""
        node = self.node()
        segment_id = node.GetSegmentation().AddEmptySegment(segment_id, packed["name"], OUTLINE_COLOUR)
        write_mask(node, segment_id, packed["mask"], self.scan)
        if packed["solid"]:
            write_mask(node, solid_id := self._add_solid_part(segment_id), packed["solid"], self.scan)
            self.segment(solid_id).SetTag(tags.FOUND_AS, packed["solid_found_as"] or "")
        self.annotate(segment_id, packed["annotations"])
        return segment_id

    def _outline_digest(self, packed: PackedSegment) -> int:
        return checksum(mask_identity(packed["mask"]), rounded_geometry(self.scan.affine), self.scan.digest())

    def _with_caliper(self, segment_id: str, name: str, ends: Trace) -> dict[str, Any]:
        """Give the annotations that make this line the caliper of that name."""
        findings, prefix = self.nodule(segment_id).findings, SOLID_PREFIX if name.startswith(SOLID_PREFIX) else ""
        assert findings
        plane = Caliper.between(ends[0], ends[1], findings.calipers[name].plane).plane
        (axis,) = (axis for axis in AXES if name.endswith(axis))
        calipers = self.annotations(segment_id).get("calipers", {}) | {caliper_key(prefix, plane, axis): ends}
        # The axial lines that are shown beside another plane's leave that plane the one that counts.
        return {"calipers": calipers} | ({f"{prefix}plane": plane} if name == prefix + axis else {})

    def _change_calipers(self, segment_id: str, change: Mapping[str, Any]) -> None:
        self.collect_dragged_calipers(segment_id)
        self.annotate(segment_id, change)
        # A line that was left where it had been dragged would be collected again.
        draw_calipers(self.node(), segment_id, self.nodule(segment_id).findings, self.scan)

    def _add_solid_part(self, segment_id: str) -> str:
        name = f"{self.segment(segment_id).GetName()} solid part"
        solid_id = self.node().GetSegmentation().AddEmptySegment("", name, SOLID_COLOUR)
        self.segment(solid_id).SetTag(tags.SOLID_PART_OF, segment_id)
        return solid_id
