"""Searching a volume for nodules and deciding on each, for the panel and for scripts. Needs no main window."""

from concurrent.futures import Future
from pathlib import Path

from lungworkup.schema.conclusion import NoduleBrief
from lungworkup.schema.jobs import Job, Reply
from LungWorkupLib.nodule_logic import job_for
from LungWorkupLib.scene.candidate_store import Candidate, CandidateStore
from LungWorkupLib.scene.nodule_store import NoduleStore, SceneNodule
from LungWorkupLib.scene.overlap import same_nodule
from LungWorkupLib.scene.scene_scan import Node
from NoduleRiskLib.logic import NoduleRiskLogic


class SearchLogic:
    """Searches with the worker and segmenter of `logic`. `detector` is a model file other than the bundled one."""

    def __init__(self, logic: NoduleRiskLogic | None = None, *, detector: str | Path | None = None) -> None:
        self.logic, self.detector = logic or NoduleRiskLogic(), detector

    def find(self, volume: Node) -> list[Candidate]:
        """Search the volume, and return the candidates that wait for a decision."""
        return self.logic.worker.wait(self.start_find(volume))

    def pending(self, volume: Node) -> list[Candidate]:
        """List the candidates that are neither rejected nor among the volume's nodules, the best first."""
        return CandidateStore(volume).pending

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
            new = [found for found in reply["nodules"] if not same_nodule(store, found["segment"]["mask"], store.ids)]
            CandidateStore(volume).replace(new)
            return self.pending(volume)

        job: Job = {"action": "search.find", "arguments": paths}
        return self.logic.worker.submit("Searching for nodules", store.scan, lambda: job_for(store, job), keep)

    def start_preview(self, volume: Node) -> Future[dict[str, NoduleBrief]]:
        """Start working out what the rules would say of each candidate. The result is by segment ID."""
        store, candidates, ids = NoduleStore(volume), CandidateStore(volume), list[str]()

        def job() -> Job:
            ids.extend(candidate.segment_id for candidate in candidates.unlisted)
            return job_for(store, {"action": "rules.preview", "segments": list(map(candidates.packed, ids))})

        def finish(reply: Reply) -> dict[str, NoduleBrief]:
            return {id_: NoduleBrief(**brief) for id_, brief in zip(ids, reply["result"], strict=True)}

        return self.logic.worker.submit("Applying the rules", store.scan, job, finish, can_wait=True)

    def start_accept(self, volume: Node, segment_id: str, name: str = "") -> Future[SceneNodule]:
        store, candidates = NoduleStore(volume), CandidateStore(volume)
        job: Job = {"action": "nodules.measure", "segments": [candidates.packed(segment_id)]}

        def move(reply: Reply) -> SceneNodule:
            (measured,) = reply["nodules"]
            measured["segment"]["name"] = name
            overlap = same_nodule(store, measured["segment"]["mask"], store.ids)
            nodule = store.nodule(overlap.segment_id) if overlap else store.add(measured)
            candidates.remove(segment_id)
            return nodule

        return self.logic.worker.submit("Measuring", store.scan, lambda: job_for(store, job), move)
