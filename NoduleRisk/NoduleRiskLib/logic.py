"""What the NoduleRisk panel can do, for the panel and for scripts. Needs no main window."""

from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import numpy as np

from lungworkup.schema.errors import InputError
from lungworkup.schema.jobs import Job, PackedMask, Reply
from lungworkup.schema.radiomics import NODULE, SHELL_MM, FeatureRow
from lungworkup.schema.results import Findings
from LungWorkupLib.nodule_logic import NoduleLogic, job_for
from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.process.worker_client import WorkerClient
from LungWorkupLib.scene.nodule_store import NoduleStore, SceneNodule
from LungWorkupLib.scene.outline_history import OutlineHistory
from LungWorkupLib.scene.overlap import Overlap, contains, same_nodule
from LungWorkupLib.scene.scene_scan import Node
from NoduleRiskLib.rows import name_for_outline

# A click inside a listed outline only selects it, unless the click's own outline would add this share of its volume.
LEAST_EXTENSION = 0.25


class NoduleRiskLogic(NoduleLogic):
    def __init__(self, worker: WorkerClient | None = None, *, model: str | Path | None = None) -> None:
        super().__init__(worker)
        self.model = model

    def outline_at(self, volume: Node, ras: Sequence[float]) -> SceneNodule:
        """Outline and measure the nodule at a world point.

        An outline that mostly overlaps a listed nodule extends that one, which `undo_outline` takes back.
        """
        return self.worker.wait(self.start_outline_at(volume, ras))

    def outline_across(self, volume: Node, start: Sequence[float], end: Sequence[float]) -> SceneNodule:
        """Outline and measure the tumour that a line between two world points crosses from edge to edge."""
        return self.worker.wait(self.start_outline_across(volume, start, end))

    def include(self, volume: Node, segment_id: str, ras: Sequence[float]) -> SceneNodule:
        """Correct a nodule's outline so that it takes in a world point."""
        return self.worker.wait(self.start_correction(volume, segment_id, ras, include=True))

    def exclude(self, volume: Node, segment_id: str, ras: Sequence[float]) -> SceneNodule:
        """Correct a nodule's outline so that it leaves out a world point."""
        return self.worker.wait(self.start_correction(volume, segment_id, ras, include=False))

    def radiomics(self, volume: Node, **options: Any) -> list[FeatureRow]:
        """Return the rows that `lungworkup radiomics` gives. The options are those of `start_radiomics`."""
        return self.worker.wait(self.start_radiomics(volume, **options))

    def start_outline_at(self, volume: Node, ras: Sequence[float]) -> Future[SceneNodule]:
        store = PleuraStore(volume)
        job: Job = {"action": "nodules.outline", "point": store.scan.from_world(ras)}
        return self._start_outlining(store, job, job["point"])

    def start_outline_across(self, volume: Node, start: Sequence[float], end: Sequence[float]) -> Future[SceneNodule]:
        store = PleuraStore(volume)
        ends = [store.scan.from_world(start), store.scan.from_world(end)]
        return self._start_outlining(store, {"action": "nodules.outline", "arguments": {"across": ends}}, None)

    def start_correction(
        self, volume: Node, segment_id: str, ras: Sequence[float], *, include: bool
    ) -> Future[SceneNodule]:
        store = PleuraStore(volume)
        return self._start_correction(store, segment_id, store.scan.from_world(ras), include)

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

    def start_lobes(self, volume: Node) -> Future[dict[str, PackedMask]]:
        """Start finding a coarse mask of each lobe, for the 3D view."""
        scan, job = NoduleStore(volume).scan, Job(action="lungs.lobes")
        return self.worker.submit("Finding the lobes", scan, lambda: job, lambda reply: reply["result"], can_wait=True)

    def _start_outlining(self, store: PleuraStore, job: Job, click: list[float] | None) -> Future[SceneNodule]:
        job["model"] = self._model_path

        def finish(reply: Reply) -> SceneNodule | Future[SceneNodule]:
            (measured,) = reply["nodules"]
            if overlap := same_nodule(store, measured["segment"]["mask"], store.ids):
                return self._extend(store, overlap, measured["segment"]["mask"], click)
            measured["segment"]["name"] = name_for_outline(store, Findings.from_dict(measured["findings"]))
            return store.add(measured)

        return self.worker.submit("Outlining", store.scan, lambda: job_for(store, job), finish)

    def _extend(
        self, store: PleuraStore, overlap: Overlap, mask: PackedMask, click: list[float] | None
    ) -> SceneNodule | Future[SceneNodule]:
        """Add a new outline to the listed nodule that it overlaps, without undoing the reader's corrections."""
        segment_id, name = overlap.segment_id, store.nodule(overlap.segment_id).name
        is_corrected = "corrections" in store.annotations(segment_id)
        is_inside = click is not None and contains(store.outline(segment_id), np.array([click]))[0]
        if not overlap.added_share or (is_inside and (is_corrected or overlap.added_share < LEAST_EXTENSION)):
            self.on_note(f"That is {name}, which is listed already.")
        else:
            self.on_note(f"{name} was extended. Undo takes that back.")
            if click and is_corrected:
                return self._start_correction(store, segment_id, click, include=True)
            OutlineHistory(store, segment_id).extend(mask)
        return self._when_measured(store, [segment_id], lambda: store.nodule(segment_id))

    def _start_correction(
        self, store: PleuraStore, segment_id: str, point: list[float], include: bool
    ) -> Future[SceneNodule]:
        job: Job = {"action": "nodules.correct", "point": point, "arguments": {"include": include}}
        job["model"], sent_digest = self._model_path, None

        def job_in_turn() -> Job:
            # Only now, so that quick clicks each build on the one before.
            nonlocal sent_digest
            sent_digest = store.digest(segment_id)
            return job_for(store, {**job, "segments": [store.packed(segment_id)]})

        def finish(reply: Reply) -> SceneNodule:
            if store.digest(segment_id) != sent_digest:
                raise InputError("The nodule was changed meanwhile, so click again.")
            (measured,) = reply["nodules"]
            OutlineHistory(store, segment_id).replace(measured["segment"])
            return store.record(segment_id, measured)

        return self.worker.submit("Correcting", store.scan, job_in_turn, finish)

    def _preparation(self) -> Job:
        return {"action": "nodules.prepare", "model": self._model_path}

    @property
    def _model_path(self) -> str | None:
        return str(Path(self.model).resolve()) if self.model else None
