"""What the NoduleRisk panel can do, for the panel and for scripts. Needs no main window."""

from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path

from lungworkup.schema.jobs import Job, Measured
from lungworkup.schema.results import Findings
from LungWorkupLib.nodule_logic import NoduleLogic, job_for
from LungWorkupLib.nodule_store import NoduleStore, SceneNodule
from LungWorkupLib.scene_scan import Node
from LungWorkupLib.worker_client import WorkerClient


class NoduleRiskLogic(NoduleLogic):
    def __init__(self, worker: WorkerClient | None = None, *, model: str | Path | None = None) -> None:
        super().__init__(worker)
        self.model = model

    def outline_at(self, volume: Node, ras: Sequence[float]) -> SceneNodule:
        """Outline and measure the nodule at a world point. One that is already listed is returned."""
        return self.worker.wait(self.start_outline_at(volume, ras))

    def start_outline_at(self, volume: Node, ras: Sequence[float]) -> Future[SceneNodule]:
        store = NoduleStore(volume)
        job: Job = {"action": "outline", "point": store.scan.from_world(ras), "model": self._model_path}
        return self.worker.submit(
            "Outlining", store.scan, lambda: job_for(store, job), lambda reply: _add_once(store, reply["nodules"][0])
        )

    def _preparation(self) -> Job:
        return {"action": "prepare", "model": self._model_path}

    @property
    def _model_path(self) -> str | None:
        return str(Path(self.model).resolve()) if self.model else None


def _add_once(store: NoduleStore, measured: Measured) -> SceneNodule:
    findings = Findings.from_dict(measured["findings"])
    for nodule in map(store.nodule, store.ids):
        if nodule.findings and nodule.findings.is_same_nodule(findings):
            return nodule
    return store.add(measured)
