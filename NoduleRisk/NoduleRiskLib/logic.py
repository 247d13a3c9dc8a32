"""What the NoduleRisk panel can do, for the panel and for scripts. Needs no main window."""

from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from lungworkup.schema.errors import InputError
from lungworkup.schema.jobs import Job, Measured
from lungworkup.schema.radiomics import NODULE, SHELL_MM, FeatureRow
from lungworkup.schema.results import Findings
from LungWorkupLib.nodule_logic import NoduleLogic, job_for
from LungWorkupLib.process.worker_client import WorkerClient
from LungWorkupLib.scene.nodule_store import NoduleStore, SceneNodule
from LungWorkupLib.scene.scene_scan import Node


class NoduleRiskLogic(NoduleLogic):
    def __init__(self, worker: WorkerClient | None = None, *, model: str | Path | None = None) -> None:
        super().__init__(worker)
        self.model = model

    def outline_at(self, volume: Node, ras: Sequence[float]) -> SceneNodule:
        """Outline and measure the nodule at a world point. One that is already listed is returned."""
        return self.worker.wait(self.start_outline_at(volume, ras))

    def radiomics(self, volume: Node, **options: Any) -> list[FeatureRow]:
        """The rows that `lungworkup radiomics` gives. The options are those of `start_radiomics`."""
        return self.worker.wait(self.start_radiomics(volume, **options))

    def start_outline_at(self, volume: Node, ras: Sequence[float]) -> Future[SceneNodule]:
        store = NoduleStore(volume)
        job: Job = {"action": "nodules.outline", "point": store.scan.from_world(ras), "model": self._model_path}
        return self.worker.submit(
            "Outlining", store.scan, lambda: job_for(store, job), lambda reply: _add_once(store, reply["nodules"][0])
        )

    def start_radiomics(
        self,
        volume: Node,
        *,
        segment_ids: Sequence[str] | None = None,
        params: str | Path | None = None,
        regions: str | Sequence[str] = NODULE,
        shell_mm: float = SHELL_MM,
        out: str | Path | None = None,
    ) -> Future[list[FeatureRow]]:
        store = NoduleStore(volume)
        paths = {name: str(Path(path).resolve()) for name, path in (("params", params), ("out", out)) if path}

        def job() -> Job:
            if not (segments := [store.packed(segment_id) for segment_id in segment_ids or store.ids]):
                raise InputError(f"'{volume.GetName()}' has no nodules to take features from.")
            options = {"regions": regions, "shell_mm": shell_mm, **paths}
            return job_for(store, {"action": "nodules.radiomics", "segments": segments, "arguments": options})

        return self.worker.submit(
            "Taking features", store.scan, job, lambda reply: [FeatureRow(**row) for row in reply["result"]]
        )

    def _preparation(self) -> Job:
        return {"action": "nodules.prepare", "model": self._model_path}

    @property
    def _model_path(self) -> str | None:
        return str(Path(self.model).resolve()) if self.model else None


def _add_once(store: NoduleStore, measured: Measured) -> SceneNodule:
    findings = Findings.from_dict(measured["findings"])
    for nodule in map(store.nodule, store.ids):
        if nodule.findings and nodule.findings.is_same_nodule(findings):
            return nodule
    return store.add(measured)
