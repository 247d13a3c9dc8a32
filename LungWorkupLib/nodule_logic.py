"""What every module can do with a volume's nodules. Needs no main window."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import asdict
from pathlib import Path
from typing import TypeVar

from lungworkup.schema.errors import InputError
from lungworkup.schema.jobs import Job, Measured, Reply
from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.process.follow_up_jobs import comparison_arguments, submit_with_prior
from LungWorkupLib.process.worker_client import WorkerClient, log
from LungWorkupLib.risk_store import RiskStore, SceneRisk
from LungWorkupLib.scene.candidate_store import CandidateStore
from LungWorkupLib.scene.lesion_store import LesionStore
from LungWorkupLib.scene.merging import merge_nodules
from LungWorkupLib.scene.nodule_store import NoduleStore, SceneNodule
from LungWorkupLib.scene.outline_history import OutlineHistory
from LungWorkupLib.scene.overlap import same_nodule
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.scene.segments import has_same_voxels, is_ours, outline_ids, read_segments

T = TypeVar("T")
# How SlicerRT holds the segments of an RTSTRUCT.
PLANAR_CONTOUR = "Planar contour"


class NoduleLogic:
    """Each `start_` method returns a future that `worker.poll()` completes; its twin waits for it."""

    def __init__(self, worker: WorkerClient | None = None) -> None:
        if worker is None:
            from LungWorkupLib.application import shared_worker  # needs the application, unlike the rest

            worker = shared_worker()
        self.worker = worker
        # Is told when an action did something else than add a nodule. A panel shows the sentence.
        self.on_note: Callable[[str], object] = log.info
        self._measuring: dict[tuple[str, str], Future[None]] = {}

    def adopt(self, volume: Node, segmentation: Node, segment_ids: Sequence[str] | None = None) -> list[SceneNodule]:
        """Copy segments as nodules: the given ones, or else the tumours among them. The source is left as it is.

        The outline of a nodule that is listed already takes the place of its old one, which can be undone.
        """
        return self.worker.wait(self.start_adopt(volume, segmentation, segment_ids))

    def merge(self, volume: Node, segment_id: str, other_id: str) -> SceneNodule:
        """Make one nodule of two. It has a new segment ID, and the first one's name, type, signs and facts."""
        self.nodules(volume)
        return self.worker.wait(self.start_merge(volume, segment_id, other_id))

    def undo_outline(self, volume: Node, segment_id: str) -> SceneNodule:
        """Take back the last correction, extension, replacement or merge of a nodule's outline."""
        store = PleuraStore(volume)
        segment_id = OutlineHistory(store, segment_id).undo()
        self.nodules(volume)
        return store.nodule(segment_id)

    def nodules(self, volume: Node) -> list[SceneNodule]:
        """Return the volume's nodules, measured again if they have been edited."""
        while futures := self.start_update(volume):
            self.worker.wait(futures[0])
        store = PleuraStore(volume)
        return [store.nodule(segment_id) for segment_id in store.ids]

    def risk(self, volume: Node, segment_id: str) -> SceneRisk:
        """Return a nodule's CT findings, and its prediction by the volume's `RiskStore.model`."""
        self.nodules(volume)
        while (risk := RiskStore(volume).risk(segment_id)) is None:
            self.worker.wait(self.start_risk(volume, segment_id))
        return risk

    def export(self, volume: Node, out: str | Path, *, dicom: bool = False) -> None:
        """Write the files that `lungworkup nodules` writes, or after a comparison those of `lungworkup follow-up`."""
        self.worker.wait(self.start_export(volume, out, dicom=dicom))

    def export_workup(self, volume: Node, out: str | Path, *, identify: bool = False, dicom: bool = False) -> None:
        """Write the tumour board's report, from the volume's nodules, facts, comparison and bone lesions."""
        self.worker.wait(self.start_export_workup(volume, out, identify=identify, dicom=dicom))

    def is_current(self, store: PleuraStore, segment_id: str) -> bool:
        return store.is_current(segment_id)

    def start_preparing(self, volume: Node) -> Future[list[str]]:
        """Send the scan to the worker ahead of the first click. The result is the cautions about the whole scan."""
        scan = NoduleStore(volume).scan
        return self.worker.submit("Getting ready", scan, self._preparation, lambda reply: reply["result"])

    def start_adopt(
        self, volume: Node, segmentation: Node, segment_ids: Sequence[str] | None = None
    ) -> Future[list[SceneNodule]]:
        store, name = PleuraStore(volume), segmentation.GetName()
        if segmentation == store.segmentation:
            raise InputError(f"The segments of '{name}' are this volume's nodules already.")
        if unknown := set(segment_ids or ()) - set(segmentation.GetSegmentation().GetSegmentIDs()):
            raise InputError(f"'{name}' has no segment with the ID '{min(unknown)}'.")
        segments = read_segments(segmentation, segment_ids or outline_ids(segmentation), store.scan)
        is_structure_set = segmentation.GetSegmentation().GetSourceRepresentationName() == PLANAR_CONTOUR
        is_chosen = bool(segment_ids) or is_ours(segmentation)
        arguments = {"chosen": is_chosen, "name": name, "is_structure_set": is_structure_set}
        job: Job = {"action": "nodules.adopt", "segments": segments, "arguments": arguments}

        def finish(reply: Reply) -> Future[list[SceneNodule]] | list[SceneNodule]:
            ids, notes = _take_outlines(store, reply["nodules"])
            if left_out := reply.get("result"):
                notes.append(f"Left out, since they are not tumours: {', '.join(left_out)}.")
            if notes:
                self.on_note(" ".join(notes))
            return self._when_measured(store, ids, lambda: [store.nodule(id_) for id_ in ids if id_ in store.ids])

        return self.worker.submit("Measuring", store.scan, lambda: job_for(store, job), finish)

    def start_merge(self, volume: Node, segment_id: str, other_id: str) -> Future[SceneNodule]:
        merged_id = merge_nodules(store := PleuraStore(volume), segment_id, other_id)
        return self._start_measuring_all(store, [merged_id], lambda: store.nodule(merged_id))

    def start_update(self, volume: Node) -> list[Future[None]]:
        """Measure each nodule whose outline, solid part, threshold or volume has changed."""
        store = PleuraStore(volume)
        store.remove_leftovers()
        store.collect_dragged_calipers()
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

        return self.worker.submit("Predicting", store.scan, lambda: job, record, can_wait=True)

    def start_export(self, volume: Node, out: str | Path, *, dicom: bool = False) -> Future[list[str]]:
        """The result is the core's warnings, as of a file that it moved aside."""
        store = PleuraStore(volume)

        def job() -> Job:
            is_negative = CandidateStore(volume).was_searched or store.facts().get("nodule_count") == 0
            if not (store.ids or store.follow_up.links() or is_negative):
                raise InputError(f"'{volume.GetName()}' has no nodules to export.")
            return {"action": "follow_up.write" if store.follow_up.prior else "nodules.write", "arguments": {}}

        return self._start_writing(store, job, out, dicom)

    def start_export_workup(
        self, volume: Node, out: str | Path, *, identify: bool = False, dicom: bool = False
    ) -> Future[list[str]]:
        store, bones = PleuraStore(volume), LesionStore(volume)

        def job() -> Job:
            arguments = {
                "lesions": [(lesion, bones.bones_near(lesion["mask"])) for lesion in bones.outlined().values()],
                "bone_search": bones.search and asdict(bones.search),
                "is_lung_searched": CandidateStore(volume).was_searched,
                "source_files": store.scan.source_files(),
                "identify": identify,
            }
            return {"action": "board.write", "arguments": arguments}

        return self._start_writing(store, job, out, dicom)

    def _start_writing(
        self, store: PleuraStore, make_job: Callable[[], Job], out: str | Path, dicom: bool
    ) -> Future[list[str]]:
        """Queue a job that writes a report, with all of the volume's nodules and any comparison added to it."""
        store.collect_dragged_calipers()
        if prior := store.follow_up.prior:
            # A prior nodule that is out of date would be exported as not compared.
            self.start_update(prior.scan.volume)

        def job() -> Job:
            made = make_job()
            made["segments"] = [store.with_annotations(segment_id) for segment_id in store.ids]
            made["out"], made["title"] = str(Path(out).resolve()), store.scan.volume.GetName()
            made["arguments"] |= comparison_arguments(store, prior) if prior else {}
            made["arguments"] |= {"dicom_files": store.scan.source_files()} if dicom else {}
            return job_for(store, made)

        if prior:
            return submit_with_prior(self.worker, "Writing the report", (prior, store), job, warnings_of)
        return self.worker.submit("Writing the report", store.scan, job, warnings_of)

    def _preparation(self) -> Job:
        return {"action": "nodules.prepare"}

    def _when_measured(self, store: PleuraStore, segment_ids: Sequence[str], result: Callable[[], T]) -> T | Future[T]:
        """For a job's `finish`: give the result now, or after measuring those of the nodules that have changed."""
        changed = [segment_id for segment_id in segment_ids if not store.is_current(segment_id)]
        return self._start_measuring_all(store, changed, result) if changed else result()

    def _start_measuring_all(self, store: PleuraStore, changed: Sequence[str], result: Callable[[], T]) -> Future[T]:
        digests: dict[str, int] = {}

        def job() -> Job:
            digests.update({id_: store.digest(id_) for id_ in changed if id_ in store.ids})
            return job_for(store, {"action": "nodules.measure", "segments": list(map(store.packed, digests))})

        def record(reply: Reply) -> T:
            for (segment_id, digest), measured in zip(digests.items(), reply["nodules"], strict=True):
                if segment_id in store.ids and store.digest(segment_id) == digest:
                    store.record(segment_id, measured)
            return result()

        return self.worker.submit("Measuring", store.scan, job, record)

    def _start_measuring(self, store: PleuraStore, segment_id: str) -> Future[None]:
        job = job_for(store, {"action": "nodules.measure", "segments": [store.packed(segment_id)]})
        digest = store.digest(segment_id)

        def is_as_sent() -> bool:
            # An answer about an older outline would overwrite what the reader has done since.
            store.collect_dragged_calipers(segment_id)
            return segment_id in store.ids and store.digest(segment_id) == digest

        def record(reply: Reply) -> None:
            if is_as_sent():
                store.record(segment_id, reply["nodules"][0])

        def record_problem(error: InputError) -> None:
            if is_as_sent():
                store.record_problem(segment_id, str(error))

        return self.worker.submit("Measuring", store.scan, lambda: job, record, on_refusal=record_problem)


def _take_outlines(store: NoduleStore, taken: list[Measured]) -> tuple[list[str], list[str]]:
    """Add outlines to the store, but none as a second row of a listed nodule. Return their IDs, and notes."""
    unmatched, ids, unchanged, replaced = store.ids, [], [], []
    for measured in taken:
        segment = measured["segment"]
        if (overlap := same_nodule(store, segment["mask"], unmatched)) is None:
            ids.append(store.add(measured).segment_id)
            continue
        ids.append(segment_id := overlap.segment_id)
        unmatched.remove(segment_id)
        if has_same_voxels(segment["mask"], store.outline(segment_id)):
            unchanged.append(store.nodule(segment_id).name)
        else:
            OutlineHistory(store, segment_id).replace(segment)
            replaced.append(store.nodule(segment_id).name)
        # What the reader has said in this scene comes before what the file says.
        store.annotate(segment_id, segment["annotations"] | store.annotations(segment_id))
    notes = [f"Listed already: {', '.join(unchanged)}."] if unchanged else []
    if replaced:
        notes.append(f"Listed already, and given the new outline, which Undo takes back: {', '.join(replaced)}.")
    return ids, notes


def warnings_of(reply: Reply) -> list[str]:
    return reply.get("warnings", [])


def job_for(store: NoduleStore, job: Job) -> Job:
    """Add what holds for the whole volume to a job: its threshold, risk model, facts and undecided candidates."""
    risk_store = RiskStore(store.scan.volume)
    job["solid_threshold_hu"] = store.solid_threshold_hu
    job["risk_models"] = list(filter(None, [risk_store.model]))
    job["facts"], job["undecided_mm"] = risk_store.facts(), CandidateStore(store.scan.volume).undecided_mm
    return job
