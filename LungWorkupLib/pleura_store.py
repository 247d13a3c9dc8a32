"""A volume's pleural findings in the scene, with what the reader has said about them."""

import zlib
from dataclasses import replace

import numpy as np

from lungworkup.schema import tags
from lungworkup.schema.appearance import SURFACE_COLOURS
from lungworkup.schema.errors import InputError
from lungworkup.schema.jobs import Measured, PackedMask, PackedSegment
from lungworkup.schema.measurements import Value
from lungworkup.schema.pleura import SIGNS, PleuralFindings
from LungWorkupLib.scene.drawings import FISSURE_POINTS_ROLE, add_owned_node
from LungWorkupLib.scene.fact_store import FactStore
from LungWorkupLib.scene.follow_up_store import FollowUpStore
from LungWorkupLib.scene.nodule_store import SceneNodule
from LungWorkupLib.scene.pleura_drawings import draw_surfaces, draw_traces, drawn_traces, points_of
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.scene.segments import read_mask, tag

LOBES_ROLE = "LungWorkup.Lobes"
# Only the lobes this near to a nodule are sent to the worker.
LOBES_WITHIN_MM = 30
UNMOVED_MM = 0.01


class PleuraStore(FactStore, FollowUpStore):
    def nodule(self, segment_id: str) -> SceneNodule:
        stored = tags.decode(tag(self._segment(segment_id), tags.PLEURA_RESULT))
        return replace(super().nodule(segment_id), pleura=PleuralFindings(**stored["findings"]) if stored else None)

    def set_sign(self, segment_id: str, name: str, value: Value) -> None:
        """The reader's own value, which may confirm the proposal. None goes back to the proposal."""
        signs = self.annotations(segment_id).get("signs", {}) | {name: value}
        self._update_annotations(
            segment_id, {"signs": {name: value for name, value in signs.items() if value is not None}}
        )

    def confirm_signs(self, segment_id: str) -> None:
        if pleura := self.nodule(segment_id).pleura:
            self._update_annotations(
                segment_id, {"signs": {name: pleura[name] for name in SIGNS if pleura[name] is not None}}
            )

    def set_cancer(self, segment_id: str, is_cancer: bool) -> None:
        self._update_annotations(segment_id, {"cancer": is_cancer})

    def discard_corrections(self, segment_id: str) -> None:
        draw_traces(self._node(), segment_id, {}, self.scan)
        self._update_annotations(segment_id, {"signs": {}, "traces": {}})
        self._segment(segment_id).RemoveTag(tags.PLEURA_RESULT)

    @property
    def lobes(self) -> Node | None:
        return node.GetNodeReference(LOBES_ROLE) if (node := self.segmentation) else None

    @lobes.setter
    def lobes(self, lobes: Node | None) -> None:
        if lobes is not None:
            if lobes == self.segmentation or lobes.GetSegmentation().GetNumberOfSegments() < 2:
                raise InputError(f"'{lobes.GetName()}' is not a lobe segmentation, which has a segment for each lobe.")
            lobes.CreateBinaryLabelmapRepresentation()
        self._node().SetNodeReferenceID(LOBES_ROLE, lobes.GetID() if lobes else None)

    @property
    def fissure_points(self) -> Node | None:
        return node.GetNodeReference(FISSURE_POINTS_ROLE) if (node := self.segmentation) else None

    def add_fissure_point(self, ras: list[float]) -> None:
        if (points := self.fissure_points) is None:
            points = add_owned_node(self._node(), FISSURE_POINTS_ROLE, "vtkMRMLMarkupsFiducialNode")
            points.SetName(f"{self.scan.volume.GetName()} fissure")
            points.GetDisplayNode().SetPointLabelsVisibility(False)
            points.GetDisplayNode().SetSelectedColor(SURFACE_COLOURS["fissure"])
        points.AddControlPointWorld(ras, "")

    def clear_fissure_points(self) -> None:
        if points := self.fissure_points:
            points.GetScene().RemoveNode(points)

    def with_annotations(self, segment_id: str) -> PackedSegment:
        """With the patient's facts, and what the nodule was on the prior scan."""
        packed = self._with_pleural_annotations(segment_id)
        if facts := self.facts(segment_id):
            packed["annotations"]["facts"] = facts
        else:
            packed["annotations"].pop("facts", None)
        if link := self.link_of(segment_id):
            packed["annotations"]["prior"] = self.prior_of(link)
        return packed

    def _with_pleural_annotations(self, segment_id: str) -> PackedSegment:
        """The segment, its reading with any lines dragged since, and the fissures that the user gave."""
        self._collect_dragged(segment_id)
        packed = self.packed(segment_id)
        if points := self.fissure_points:
            packed["annotations"]["fissure_points"] = np.round(points_of(points, self.scan), 3).tolist()
        packed["lobes"] = self._lobes_near(segment_id)
        return packed

    def pleura_digest(self, segment_id: str) -> int:
        packed = self._with_pleural_annotations(segment_id)
        packed["annotations"].pop("facts", None)
        lobes = [lobe["voxels"] for lobe in packed["lobes"]]
        return zlib.crc32(repr((self.digest(segment_id), packed["annotations"], lobes)).encode())

    def is_pleura_current(self, segment_id: str) -> bool:
        return self._drawn(segment_id, tags.PLEURA_RESULT).get("digest") == self.pleura_digest(segment_id)

    def record_pleura(self, segment_id: str, measured: Measured) -> None:
        findings, digest = dict(measured["pleura"]), self.pleura_digest(segment_id)
        draw_surfaces(self._node(), segment_id, findings.pop("surfaces"), self.scan)
        draw_traces(self._node(), segment_id, findings["traces"], self.scan)
        self._store_drawn(segment_id, tags.PLEURA_RESULT, {"findings": findings, "digest": digest})

    def _collect_dragged(self, segment_id: str) -> None:
        if not (stored := self._drawn(segment_id, tags.PLEURA_RESULT)):
            return
        dragged = self.annotations(segment_id).get("traces", {})
        known = stored["findings"]["traces"] | dragged
        moved = {
            name: trace
            for name, trace in drawn_traces(self._node(), segment_id, self.scan).items()
            if name in known and len(trace) == len(known[name]) and not np.allclose(trace, known[name], 0, UNMOVED_MM)
        }
        if moved:
            self._update_annotations(segment_id, {"traces": dragged | moved})

    def _lobes_near(self, segment_id: str) -> list[PackedMask]:
        lobes, findings = self.lobes, self.nodule(segment_id).findings
        if lobes is None or findings is None:
            return []
        near = findings.centre, findings["max_3d_diameter_mm"] + LOBES_WITHIN_MM
        return [read_mask(lobes, lobe, self.scan, near) for lobe in lobes.GetSegmentation().GetSegmentIDs()]
