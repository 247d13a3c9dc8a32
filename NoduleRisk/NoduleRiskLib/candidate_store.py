"""What a search proposed, as it lives in the scene: a segmentation of its own, which no report reads."""

import zlib
from dataclasses import dataclass

import numpy as np

from lungworkup.schema import tags
from lungworkup.schema.errors import InputError
from lungworkup.schema.jobs import Measured, PackedSegment
from lungworkup.schema.results import Findings
from LungWorkupLib.scene.drawings import CANDIDATES_FORMAT, CANDIDATES_OF
from LungWorkupLib.scene.nodule_store import SEGMENTATION, segmentation_of
from LungWorkupLib.scene.scene_scan import Node, SceneScan
from LungWorkupLib.scene.segments import read_segment, tag, write_mask

FORMAT_VERSION = 1
SCAN_ATTRIBUTE, CANDIDATE_TAG = "LungWorkup.SearchedScan", "LungWorkup.Candidate"
CAUTION_ATTRIBUTE = "LungWorkup.SearchCaution"
COLOUR = (0.2, 0.9, 0.75)


@dataclass(frozen=True)
class Candidate:
    segment_id: str
    score: float
    findings: Findings
    is_rejected: bool


class CandidateStore:
    """Keeps no state of its own. An accepted candidate leaves it; a rejected one stays, hidden."""

    def __init__(self, volume: Node) -> None:
        self.scan = SceneScan(volume)

    @property
    def segmentation(self) -> Node | None:
        return segmentation_of(self.scan, CANDIDATES_OF, CANDIDATES_FORMAT, FORMAT_VERSION)

    @property
    def was_searched(self) -> bool:
        """False again once the volume's voxels or geometry have changed."""
        node = self.segmentation
        return node is not None and node.GetAttribute(SCAN_ATTRIBUTE) == self._scan_digest()

    @property
    def caution(self) -> str:
        return tags.decode(self._node().GetAttribute(CAUTION_ATTRIBUTE)) if self.was_searched else ""

    @property
    def candidates(self) -> list[Candidate]:
        """The best first."""
        if not self.was_searched:
            return []
        segments = self._node().GetSegmentation()
        stored = {id_: tags.decode(tag(segments.GetSegment(id_), CANDIDATE_TAG)) for id_ in segments.GetSegmentIDs()}
        found = [
            Candidate(id_, facts["score"], Findings.from_dict(facts["findings"]), facts["is_rejected"])
            for id_, facts in stored.items()
            if facts
        ]
        return sorted(found, key=lambda candidate: -candidate.score)

    def candidate(self, segment_id: str) -> Candidate:
        for candidate in self.candidates:
            if candidate.segment_id == segment_id:
                return candidate
        raise InputError(f"'{self.scan.volume.GetName()}' has no candidate with the segment ID '{segment_id}'.")

    def replace(self, found: list[Measured], caution: str | None) -> None:
        """A new search's findings take the place of the pending ones. What was rejected stays rejected."""
        node, rejected = self._node(), [candidate for candidate in self.candidates if candidate.is_rejected]
        segments = node.GetSegmentation()
        for segment_id in set(segments.GetSegmentIDs()) - {candidate.segment_id for candidate in rejected}:
            if tag(segments.GetSegment(segment_id), CANDIDATE_TAG):
                node.RemoveSegment(segment_id)
        node.SetAttribute(SCAN_ATTRIBUTE, self._scan_digest())
        node.SetAttribute(CAUTION_ATTRIBUTE, tags.encode(caution or ""))
        for measured in found:
            findings, score = (
                Findings.from_dict(measured["findings"]),
                measured["segment"]["annotations"]["detection_score"],
            )
            if not any(findings.is_same_nodule(candidate.findings) for candidate in rejected):
                segment_id = segments.AddEmptySegment("", f"Candidate, score {score:.2f}", COLOUR)
                write_mask(node, segment_id, measured["segment"]["mask"], self.scan)
                facts = {"score": score, "findings": measured["findings"], "is_rejected": False}
                segments.GetSegment(segment_id).SetTag(CANDIDATE_TAG, tags.encode(facts))

    def packed(self, segment_id: str) -> PackedSegment:
        """Without a name, and with the score, as a nodule takes it over."""
        score = self.candidate(segment_id).score
        packed = read_segment(self._node(), segment_id, self.scan)
        packed["name"], packed["annotations"] = "", {"detection_score": score}
        return packed

    def set_rejected(self, segment_id: str, is_rejected: bool) -> None:
        self.candidate(segment_id)
        segment = self._node().GetSegmentation().GetSegment(segment_id)
        facts = tags.decode(tag(segment, CANDIDATE_TAG))
        segment.SetTag(CANDIDATE_TAG, tags.encode(facts | {"is_rejected": is_rejected}))
        self._node().GetDisplayNode().SetSegmentVisibility(segment_id, not is_rejected)

    def remove(self, segment_id: str) -> None:
        self._node().RemoveSegment(segment_id)

    def _scan_digest(self) -> str:
        grid = np.rint(64 * self.scan.affine + 0.123).astype(int).tolist()
        return str(zlib.crc32(repr((grid, self.scan.digest())).encode()))

    def _node(self) -> Node:
        if node := self.segmentation:
            return node
        volume = self.scan.volume
        node = volume.GetScene().AddNewNodeByClass(SEGMENTATION, f"{volume.GetName()} candidates")
        node.SetAttribute(CANDIDATES_FORMAT, str(FORMAT_VERSION))
        node.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
        node.SetReferenceImageGeometryParameterFromVolumeNode(volume)
        node.CreateDefaultDisplayNodes()
        node.GetDisplayNode().SetOpacity2DFill(0)
        node.SetNodeReferenceID(CANDIDATES_OF, volume.GetID())
        return node
