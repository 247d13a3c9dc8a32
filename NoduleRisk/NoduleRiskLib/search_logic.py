"""Searching a volume for nodules and deciding on each, for the panel and for scripts. Needs no main window."""

from concurrent.futures import Future
from pathlib import Path

from lungworkup.schema.jobs import Job, Reply
from lungworkup.schema.results import Findings
from LungWorkupLib.nodule_logic import job_for
from LungWorkupLib.scene.nodule_store import NoduleStore, SceneNodule
from LungWorkupLib.scene.scene_scan import Node
from NoduleRiskLib.candidate_store import Candidate, CandidateStore
from NoduleRiskLib.logic import NoduleRiskLogic


class SearchLogic:
    """It shares the worker and the segmenter of `logic`. `detector` is a model file other than the bundled one."""

    def __init__(self, logic: NoduleRiskLogic | None = None, *, detector: str | Path | None = None) -> None:
        self.logic, self.detector = logic or NoduleRiskLogic(), detector

    def find(self, volume: Node) -> list[Candidate]:
        """Search the volume, and return the candidates that wait for a decision."""
        return self.logic.worker.wait(self.start_find(volume))

    def pending(self, volume: Node) -> list[Candidate]:
        """The best first: those that are neither rejected nor among the volume's nodules."""
        store = NoduleStore(volume)
        candidates = CandidateStore(volume).candidates
        return [c for c in candidates if not c.is_rejected and _listed_as(store, c.findings) is None]

    def accept(self, volume: Node, segment_id: str) -> SceneNodule:
        """Make a candidate one of the volume's nodules."""
        return self.logic.worker.wait(self.start_accept(volume, segment_id))

    def reject(self, volume: Node, segment_id: str) -> None:
        CandidateStore(volume).set_rejected(segment_id, True)

    def restore_rejected(self, volume: Node) -> None:
        store = CandidateStore(volume)
        for candidate in store.candidates:
            store.set_rejected(candidate.segment_id, False)

    def start_find(self, volume: Node) -> Future[list[Candidate]]:
        store, models = NoduleStore(volume), {"detector": self.detector, "segmenter": self.logic.model}
        paths = {kind: str(Path(path).resolve()) for kind, path in models.items() if path}

        def keep(reply: Reply) -> list[Candidate]:
            new = [m for m in reply["nodules"] if _listed_as(store, Findings.from_dict(m["findings"])) is None]
            CandidateStore(volume).replace(new, reply["result"])
            return self.pending(volume)

        job: Job = {"action": "search.find", "arguments": paths}
        return self.logic.worker.submit("Searching for nodules", store.scan, lambda: job_for(store, job), keep)

    def start_accept(self, volume: Node, segment_id: str) -> Future[SceneNodule]:
        store, candidates = NoduleStore(volume), CandidateStore(volume)
        job: Job = {"action": "nodules.measure", "segments": [candidates.packed(segment_id)]}

        def move(reply: Reply) -> SceneNodule:
            (measured,) = reply["nodules"]
            nodule = _listed_as(store, Findings.from_dict(measured["findings"])) or store.add(measured)
            candidates.remove(segment_id)
            return nodule

        return self.logic.worker.submit("Measuring", store.scan, lambda: job_for(store, job), move)


def _listed_as(store: NoduleStore, findings: Findings) -> SceneNodule | None:
    nodules = map(store.nodule, store.ids)
    return next((nodule for nodule in nodules if nodule.findings and nodule.findings.is_same_nodule(findings)), None)
