"""What every module can do with a volume's nodules. Needs no main window."""

from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path

from lungworkup.schema.errors import InputError
from lungworkup.schema.jobs import Job, Reply
from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.process.follow_up_jobs import comparison_arguments, submit_with_prior
from LungWorkupLib.process.worker_client import WorkerClient
from LungWorkupLib.risk_store import RiskStore, SceneRisk
from LungWorkupLib.scene.nodule_store import NoduleStore, SceneNodule
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.scene.segments import outline_ids, read_segment


class NoduleLogic:
    """Each `start_` method returns a future that `worker.poll()` completes; its twin waits for it."""

    def __init__(self, worker: WorkerClient | None = None) -> None:
        if worker is None:
            from LungWorkupLib.application import shared_worker  # needs the application, unlike the rest

            worker = shared_worker()
        self.worker = worker
        self._measuring: dict[tuple[str, str], Future[None]] = {}

    def adopt(self, volume: Node, segmentation: Node, segment_ids: Sequence[str] | None = None) -> list[SceneNodule]:
        """Copy segments, by default all that are not empty, as nodules. The source is left as it is."""
        return self.worker.wait(self.start_adopt(volume, segmentation, segment_ids))

    def nodules(self, volume: Node) -> list[SceneNodule]:
        """The volume's nodules, measured again if they have been edited."""
        while futures := self.start_update(volume):
            self.worker.wait(futures[0])
        store = PleuraStore(volume)
        return [store.nodule(segment_id) for segment_id in store.ids]

    def risk(self, volume: Node, segment_id: str) -> SceneRisk:
        """A nodule's CT findings, and its prediction by the volume's `RiskStore.model`."""
        self.nodules(volume)
        while (risk := RiskStore(volume).risk(segment_id)) is None:
            self.worker.wait(self.start_risk(volume, segment_id))
        return risk

    def export(self, volume: Node, out: str | Path, *, dicom: bool = False) -> None:
        """Write the files that `lungworkup nodules` writes, or after a comparison those of `lungworkup follow-up`."""
        self.worker.wait(self.start_export(volume, out, dicom=dicom))

    def is_current(self, store: PleuraStore, segment_id: str) -> bool:
        return store.is_current(segment_id)

    def start_preparing(self, volume: Node) -> Future[None]:
        return self.worker.submit("Getting ready", PleuraStore(volume).scan, self._preparation, lambda _: None)

    def start_adopt(
        self, volume: Node, segmentation: Node, segment_ids: Sequence[str] | None = None
    ) -> Future[list[SceneNodule]]:
        store = PleuraStore(volume)
        if segmentation == store.segmentation:
            raise InputError(f"The segments of '{segmentation.GetName()}' are this volume's nodules already.")
        if unknown := set(segment_ids or ()) - set(segmentation.GetSegmentation().GetSegmentIDs()):
            raise InputError(f"'{segmentation.GetName()}' has no segment with the ID '{min(unknown)}'.")
        segmentation.CreateBinaryLabelmapRepresentation()
        segments = [read_segment(segmentation, id_, store.scan) for id_ in segment_ids or outline_ids(segmentation)]
        job: Job = {
            "action": "nodules.adopt",
            "segments": [segment for segment in segments if all(segment["mask"]["shape"])],
        }
        if not job["segments"]:
            raise InputError(f"There is nothing to take from '{segmentation.GetName()}': the segments are empty.")
        return self.worker.submit(
            "Measuring", store.scan, lambda: job_for(store, job), lambda reply: [store.add(m) for m in reply["nodules"]]
        )

    def start_update(self, volume: Node) -> list[Future[None]]:
        """Measures each nodule whose outline, solid part, threshold or volume has changed."""
        store = PleuraStore(volume)
        store.remove_leftovers()
        self._measuring = {key: future for key, future in self._measuring.items() if not future.done()}
        for segment_id in store.ids:
            if (volume.GetID(), segment_id) not in self._measuring and not self.is_current(store, segment_id):
                self._measuring[volume.GetID(), segment_id] = self._start_measuring(store, segment_id)
        return [future for (volume_id, _), future in self._measuring.items() if volume_id == volume.GetID()]

    def start_risk(self, volume: Node, segment_id: str) -> Future[None]:
        store = RiskStore(volume)
        job = job_for(store, {"action": "risk.predict", "segments": [store.with_annotations(segment_id)]})
        digest, model_stamp = store.risk_digest(segment_id), store.model_stamp

        def record(reply: Reply) -> None:
            if segment_id in store.ids and store.risk_digest(segment_id) == digest:
                store.record_risk(segment_id, reply["result"], model_stamp)

        return self.worker.submit("Predicting", store.scan, lambda: job, record)

    def start_export(self, volume: Node, out: str | Path, *, dicom: bool = False) -> Future[None]:
        store = PleuraStore(volume)
        prior = store.prior

        def job() -> Job:
            if not (store.ids or store.links()):
                raise InputError(f"'{volume.GetName()}' has no nodules to export.")
            arguments = comparison_arguments(store, prior) if prior else {}
            made: Job = {
                "action": "follow_up.write" if prior else "nodules.write",
                "segments": [store.with_annotations(segment_id) for segment_id in store.ids],
                "out": str(Path(out).resolve()),
                "title": volume.GetName(),
                "arguments": arguments | ({"dicom_files": store.scan.source_files()} if dicom else {}),
            }
            return job_for(store, made)

        if prior:
            return submit_with_prior(self.worker, "Writing the report", (prior, store), job, lambda _: None)
        return self.worker.submit("Writing the report", store.scan, job, lambda _: None)

    def _preparation(self) -> Job:
        return {"action": "nodules.prepare"}

    def _start_measuring(self, store: PleuraStore, segment_id: str) -> Future[None]:
        job, digest = (
            job_for(store, {"action": "nodules.measure", "segments": [store.packed(segment_id)]}),
            store.digest(segment_id),
        )

        def is_as_sent() -> bool:
            # An answer about an older outline would overwrite what the reader has done since.
            return segment_id in store.ids and store.digest(segment_id) == digest

        def record(reply: Reply) -> None:
            if is_as_sent():
                store.record(segment_id, reply["nodules"][0])

        def record_problem(error: InputError) -> None:
            if is_as_sent():
                store.record_problem(segment_id, str(error))

        return self.worker.submit("Measuring", store.scan, lambda: job, record, on_refusal=record_problem)


def job_for(store: NoduleStore, job: Job) -> Job:
    job["solid_threshold_hu"] = store.solid_threshold_hu
    job["risk_models"] = list(filter(None, [RiskStore(store.scan.volume).model]))
    return job
