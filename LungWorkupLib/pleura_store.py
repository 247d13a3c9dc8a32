"""A volume's pleural findings in the scene, with what the reader has said about them."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lungworkup.schema import tags
from lungworkup.schema.appearance import SURFACE_COLOURS
from lungworkup.schema.errors import InputError
from lungworkup.schema.facts import Facts
from lungworkup.schema.jobs import Measured, PackedMask, PackedSegment
from lungworkup.schema.measurements import Value
from lungworkup.schema.pleura import LINE_TAG, MAIN_TAG, NONE, SIGNS, TAG, PleuralFindings, SingleTag, tag_trace
from LungWorkupLib.scene.calipers import has_moved, points_of
from LungWorkupLib.scene.drawings import FISSURE_POINTS_ROLE, add_owned_node
from LungWorkupLib.scene.fact_store import FactStore
from LungWorkupLib.scene.follow_up_store import FollowUpStore
from LungWorkupLib.scene.nodule_store import NoduleStore, SceneNodule
from LungWorkupLib.scene.overlap import distance_mm
from LungWorkupLib.scene.pleura_drawings import draw_surfaces, draw_traces, drawn_traces
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.scene.segmentation_store import checksum
from LungWorkupLib.scene.segments import read_mask

LOBES_ROLE = "LungWorkup.Lobes"
# Only the lobes this near to a nodule are sent to the worker.
LOBES_WITHIN_MM = 30
# A tag that the reader draws starts no farther from the nodule's edge.
TAG_ROOT_MM = 5


class PleuraStore(NoduleStore):
    """The nodules with their pleural findings, the stated facts, and in `follow_up` their links to a prior scan."""

    def __init__(self, volume: Node) -> None:
        super().__init__(volume)
        self.follow_up = FollowUpStore(NoduleStore(volume))
        self._facts = FactStore(NoduleStore(volume))

    def facts(self, segment_id: str | None = None) -> Facts:
        """Return the patient's facts, with those of the nodule if one is named."""
        return self._facts.stated(segment_id)

    def set_fact(self, name: str, value: object, segment_id: str | None = None) -> None:
        """State a fact, or with None take it back. One about a nodule is for that segment, or without one for all."""
        self._facts.state(name, value, segment_id)

    def nodule(self, segment_id: str) -> SceneNodule:
        stored = self.read_tag(segment_id, tags.PLEURA_RESULT)
        return replace(super().nodule(segment_id), pleura=PleuralFindings(**stored["findings"]) if stored else None)

    def set_sign(self, segment_id: str, name: str, value: Value) -> None:
        """Give a sign the reader's value, which may confirm the proposal. None goes back to the proposal."""
        signs = self.annotations(segment_id).get("signs", {}) | {name: value}
        self.annotate(segment_id, {"signs": {name: value for name, value in signs.items() if value is not None}})

    def confirm_signs(self, segment_id: str) -> None:
        if pleura := self.nodule(segment_id).pleura:
            self.annotate(segment_id, {"signs": {name: pleura[name] for name in SIGNS if pleura[name] is not None}})

    def set_tag(self, segment_id: str, index: int, tag_type: int | None) -> None:
        """Give one of the nodule's `pleura.tags` Hsu's type 1, 2 or 3, which may confirm it. None rejects it."""
        pleura = self.nodule(segment_id).pleura
        if pleura is None or not 0 <= index < len(pleura.tags):
            raise InputError(f"'{self.nodule(segment_id).name}' has no tag with the index {index}.")
        self._collect_dragged(segment_id)
        tag = self._as_last_said(segment_id, pleura.tags[index])
        self._judge_tag(segment_id, {"foot": tag["foot"], "path": tag["path"], "type": tag_type})

    def add_tag(self, segment_id: str, start: Sequence[float], end: Sequence[float], tag_type: int = LINE_TAG) -> None:
        """Add a tag between two world points, one on the nodule and one on the pleura."""
        outline = self.outline(segment_id)
        root, foot = sorted(map(self.scan.from_world, (start, end)), key=lambda point: distance_mm(outline, point))
        if distance_mm(outline, root) > TAG_ROOT_MM or not math.dist(root, foot):
            raise InputError(f"A tag is a line from the edge of '{self.nodule(segment_id).name}' to the pleura.")
        self._judge_tag(segment_id, {"foot": foot, "path": [root, foot], "type": tag_type})

    def set_cancer(self, segment_id: str, is_cancer: bool) -> None:
        self.annotate(segment_id, {"cancer": is_cancer, "most_suspicious_of": None})

    def discard_corrections(self, segment_id: str) -> None:
        draw_traces(self.node(), segment_id, {}, self.scan)
        self.annotate(segment_id, {"signs": {}, "traces": {}, "tags": None})
        self.segment(segment_id).RemoveTag(tags.PLEURA_RESULT)

    @property
    def lobes(self) -> Node | None:
        return node.GetNodeReference(LOBES_ROLE) if (node := self.segmentation) else None

    @lobes.setter
    def lobes(self, lobes: Node | None) -> None:
        if lobes is not None:
            if lobes == self.segmentation or lobes.GetSegmentation().GetNumberOfSegments() < 2:
                raise InputError(f"'{lobes.GetName()}' is not a lobe segmentation, which has a segment for each lobe.")
            lobes.CreateBinaryLabelmapRepresentation()
        self.node().SetNodeReferenceID(LOBES_ROLE, lobes.GetID() if lobes else None)

    @property
    def fissure_points(self) -> Node | None:
        return node.GetNodeReference(FISSURE_POINTS_ROLE) if (node := self.segmentation) else None

    def add_fissure_point(self, ras: list[float]) -> None:
        if (points := self.fissure_points) is None:
            points = add_owned_node(self.node(), FISSURE_POINTS_ROLE, "vtkMRMLMarkupsFiducialNode")
            points.SetName(f"{self.scan.volume.GetName()} fissure")
            points.GetDisplayNode().SetPointLabelsVisibility(False)
            points.GetDisplayNode().SetSelectedColor(SURFACE_COLOURS["fissure"])
        points.AddControlPointWorld(ras, "")

    def clear_fissure_points(self) -> None:
        if points := self.fissure_points:
            points.GetScene().RemoveNode(points)

    def with_annotations(self, segment_id: str) -> PackedSegment:
        """Pack a nodule with all that is known of it, including the patient's facts and its prior measurements."""
        packed = self._with_pleural_annotations(segment_id)
        if facts := self.facts(segment_id):
            packed["annotations"]["facts"] = facts
        else:
            packed["annotations"].pop("facts", None)
        if link := self.follow_up.link_of(segment_id):
            packed["annotations"]["prior"] = self.follow_up.prior_of(link)
        return packed

    def _with_pleural_annotations(self, segment_id: str) -> PackedSegment:
        """Pack a nodule with any lines that were dragged since, and the fissures that the user gave."""
        self._collect_dragged(segment_id)
        packed = self.packed(segment_id)
        if points := self.fissure_points:
            packed["annotations"]["fissure_points"] = np.round(points_of(points, self.scan), 3).tolist()
        packed["lobes"] = self._lobes_near(segment_id)
        return packed

    def pleura_digest(self, segment_id: str) -> int:
        packed = self._with_pleural_annotations(segment_id)
        packed["annotations"].pop("facts", None)
        packed["annotations"].pop("model_values", None)
        lobes = [lobe["voxels"] for lobe in packed["lobes"]]
        return checksum(self.digest(segment_id), packed["annotations"], lobes)

    def is_pleura_current(self, segment_id: str) -> bool:
        return self.drawn_result(segment_id, tags.PLEURA_RESULT).get("digest") == self.pleura_digest(segment_id)

    def record_pleura(self, segment_id: str, measured: Measured) -> None:
        findings, digest = dict(measured["pleura"]), self.pleura_digest(segment_id)
        draw_surfaces(self.node(), segment_id, findings.pop("surfaces"), self.scan)
        draw_traces(self.node(), segment_id, findings["traces"], self.scan)
        self.store_drawn_result(segment_id, tags.PLEURA_RESULT, {"findings": findings, "digest": digest})

    def _collect_dragged(self, segment_id: str) -> None:
        if not (stored := self.drawn_result(segment_id, tags.PLEURA_RESULT)):
            return
        drawn = drawn_traces(self.node(), segment_id, self.scan)
        for index, tag in enumerate(tag for tag in stored["findings"].get("tags", []) if tag["type"]):
            tag, path = self._as_last_said(segment_id, tag), drawn.pop(tag_trace(index), [])
            if has_moved(path, tag["path"]):
                self._say_of_tags(segment_id, {"foot": tag["foot"], "path": path, "type": tag["type"]})
        dragged = self.annotations(segment_id).get("traces", {})
        known = stored["findings"]["traces"] | dragged
        if moved := {name: trace for name, trace in drawn.items() if has_moved(trace, known.get(name, ()))}:
            self.annotate(segment_id, {"traces": dragged | moved})

    def _as_last_said(self, segment_id: str, tag: SingleTag) -> SingleTag:
        """Give a tag of the stored findings with what the reader has done to it since."""
        return next((said for said in self.annotations(segment_id).get("tags", []) if said["foot"] == tag["foot"]), tag)

    def _judge_tag(self, segment_id: str, tag: SingleTag) -> None:
        self._say_of_tags(segment_id, tag)
        pleura, annotations = self.nodule(segment_id).pleura, self.annotations(segment_id)
        found = [self._as_last_said(segment_id, each) for each in (pleura.tags if pleura else ())]
        has_tags = any(each["type"] for each in [*found, *annotations["tags"]])
        if annotations["signs"].get("pleural_relation") == (NONE if has_tags else TAG):
            self.set_sign(segment_id, "pleural_relation", None)

    def _say_of_tags(self, segment_id: str, tag: SingleTag) -> None:
        """Store the word on one tag. A type or line that was set for the main tag, whichever that is, stays with it."""
        pleura, annotations = self.nodule(segment_id).pleura, self.annotations(segment_id)
        signs, traces = annotations.get("signs", {}), annotations.get("traces", {})
        said = [*annotations.get("tags", [])]
        main_type, main_path = signs.pop("tag_type", None), traces.pop(MAIN_TAG, None)
        if (main_type or main_path) and pleura and pleura.tags and (main := pleura.tags[0])["type"]:
            said.append({"foot": main["foot"], "path": main["path"], "type": main["type"]})
        latest = {tuple(each["foot"]): each for each in [*said, tag]}
        self.annotate(segment_id, {"tags": list(latest.values()), "signs": signs, "traces": traces})

    def _lobes_near(self, segment_id: str) -> list[PackedMask]:
        lobes, findings = self.lobes, self.nodule(segment_id).findings
        if lobes is None or findings is None:
            return []
        near = findings.centre, findings["max_3d_diameter_mm"] + LOBES_WITHIN_MM
        return [read_mask(lobes, lobe, self.scan, near) for lobe in lobes.GetSegmentation().GetSegmentIDs()]
