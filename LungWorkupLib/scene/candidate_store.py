"""What a search proposed, as it lives in the scene: a segmentation of its own, apart from the nodules."""

import zlib
from dataclasses import dataclass

from lungworkup.schema import tags
from lungworkup.schema.errors import InputError
from lungworkup.schema.jobs import Measured, PackedSegment
from lungworkup.schema.results import Findings
from lungworkup.schema.rounding import rounded_geometry
from LungWorkupLib.scene.drawings import CANDIDATES_FORMAT, CANDIDATES_OF
from LungWorkupLib.scene.nodule_store import NoduleStore
from LungWorkupLib.scene.scene_scan import voxels_of
from LungWorkupLib.scene.segmentation_store import SegmentationStore, checksum

SCAN_ATTRIBUTE, CANDIDATE_TAG = "LungWorkup.SearchedScan", "LungWorkup.Candidate"
COLOUR = (0.2, 0.9, 0.75)


@dataclass(frozen=True)
class Candidate:
    segment_id: str
    score: float
    findings: Findings
    is_rejected: bool


class CandidateStore(SegmentationStore):
    """An accepted candidate leaves the store. A rejected one stays, hidden."""

    volume_role, title, noun = CANDIDATES_OF, "candidates", "candidate"
    format_attribute, format_version = CANDIDATES_FORMAT, 2

    @property
    def was_searched(self) -> bool:
        """False again once the volume's voxels or geometry have changed."""
        return self.segmentation is not None and self.attribute(SCAN_ATTRIBUTE) == self._scan_digest()

    @property
    def candidates(self) -> list[Candidate]:
        """The candidates, from the highest score down."""
        stored = {id_: self.read_tag(id_, CANDIDATE_TAG) for id_ in self.ids} if self.was_searched else {}
        found = [
            Candidate(id_, record["score"], Findings.from_dict(record["findings"]), record["is_rejected"])
            for id_, record in stored.items()
            if record
        ]
        return sorted(found, key=lambda candidate: -candidate.score)

    @property
    def unlisted(self) -> list[Candidate]:
        """The candidates, without those that the reader has meanwhile outlined as nodules."""
        if not (candidates := self.candidates):
            return []
        nodules = NoduleStore(self.scan.volume)
        listed = [findings for id_ in nodules.ids if (findings := nodules.nodule(id_).findings)]
        return [candidate for candidate in candidates if not any(map(candidate.findings.is_same_nodule, listed))]

    @property
    def pending(self) -> list[Candidate]:
        return [candidate for candidate in self.unlisted if not candidate.is_rejected]

    @property
    def undecided_mm(self) -> list[float]:
        """The mean diameter of each pending candidate, which the text for a report mentions."""
        return [candidate.findings["mean_diameter_mm"] for candidate in self.pending]

    def candidate(self, segment_id: str) -> Candidate:
        for candidate in self.candidates:
            if candidate.segment_id == segment_id:
                return candidate
        raise InputError(f"'{self.scan.volume.GetName()}' has no candidate with the segment ID '{segment_id}'.")

    def replace(self, found: list[Measured]) -> None:
        """Put a new search's findings in the place of the pending ones. What was rejected stays rejected."""
        node, rejected = self.node(), [candidate for candidate in self.candidates if candidate.is_rejected]
        for segment_id in set(self.ids) - {candidate.segment_id for candidate in rejected}:
            if self.read_tag(segment_id, CANDIDATE_TAG):
                self.remove(segment_id)
        node.SetAttribute(CANDIDATES_FORMAT, str(self.format_version))
        node.SetAttribute(SCAN_ATTRIBUTE, self._scan_digest())
        for measured in found:
            findings, segment = Findings.from_dict(measured["findings"]), measured["segment"]
            if not any(findings.is_same_nodule(candidate.findings) for candidate in rejected):
                score = segment["annotations"]["detection_score"]
                segment_id = self.add_segment(f"Candidate, score {score:.2f}", segment["mask"], COLOUR)
                record = {"score": score, "findings": measured["findings"], "is_rejected": False}
                self.write_tag(segment_id, CANDIDATE_TAG, record)
                self.write_tag(segment_id, tags.READING, segment["annotations"])

    def packed(self, segment_id: str) -> PackedSegment:
        """Pack a candidate as a nodule takes it over: without a name, and with the score."""
        score = self.candidate(segment_id).score
        packed = super().packed(segment_id)
        packed["name"], packed["annotations"] = "", packed["annotations"] | {"detection_score": score}
        return packed

    def set_rejected(self, segment_id: str, is_rejected: bool) -> None:
        self.candidate(segment_id)
        record = self.read_tag(segment_id, CANDIDATE_TAG)
        self.write_tag(segment_id, CANDIDATE_TAG, record | {"is_rejected": is_rejected})
        self.node().GetDisplayNode().SetSegmentVisibility(segment_id, not is_rejected)
        self.clear_editor_undo()

    def _scan_digest(self) -> str:
        if self.attribute(CANDIDATES_FORMAT) == "1":  # which knew a scan by a sample of its voxels
            voxels = zlib.crc32(voxels_of(self.scan.volume.GetImageData())[::5, ::13, ::13].tobytes())
        else:
            voxels = self.scan.digest()
        return str(checksum(rounded_geometry(self.scan.affine), voxels))
