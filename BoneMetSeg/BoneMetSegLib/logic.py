"""What BoneMetSeg does with a volume. Needs no main window."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import asdict
from pathlib import Path
from typing import Any

from BoneMetSegLib.picture import Picture
from BoneMetSegLib.skeleton_model import draw_skeleton
from lungworkup.schema import bone
from lungworkup.schema.errors import InputError
from lungworkup.schema.jobs import Job, PackedSegment, Reply
from LungWorkupLib.process.worker_client import WorkerClient
from LungWorkupLib.scene.lesion_store import LesionStore, SceneLesion
from LungWorkupLib.scene.outline_history import OutlineHistory
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.scene.segments import read_segments


class BoneMetSegLogic:
    """Each `start_` method returns a future that `worker.poll()` completes; its twin waits for it.

    `model` is a bone model's file, or None for the bundled one.
    """

    def __init__(self, worker: WorkerClient | None = None, model: str | Path | None = None) -> None:
        if worker is None:
            from LungWorkupLib.application import shared_worker  # needs the application, unlike the rest

            worker = shared_worker()
        self.worker, self.model = worker, model

    def search(self, volume: Node, threshold: float | None = None) -> list[SceneLesion]:
        """Search, and return the new candidates. They replace those that no reader has judged or redrawn."""
        return self._measured(volume, self.worker.wait(self.start_search(volume, threshold)))

    def add_at(self, volume: Node, world_point: Sequence[float]) -> SceneLesion:
        """Outline and accept the lesion at a point in RAS. Where the model sees none, its `caution` says so."""
        return self._measured(volume, [self.worker.wait(self.start_add_at(volume, world_point))[0]])[0]

    def add_across(self, volume: Node, start: Sequence[float], end: Sequence[float]) -> SceneLesion:
        """Outline and accept the lesion that a line between two points in RAS crosses from edge to edge."""
        return self._measured(volume, [self.worker.wait(self.start_add_at(volume, start, end))[0]])[0]

    def include(self, volume: Node, segment_id: str, world_point: Sequence[float]) -> SceneLesion:
        """Correct a lesion's outline so that it takes in a point."""
        self.worker.wait(self.start_correction(volume, segment_id, world_point, include=True))
        return self._measured(volume, [segment_id])[0]

    def exclude(self, volume: Node, segment_id: str, world_point: Sequence[float]) -> SceneLesion:
        """Correct a lesion's outline so that it leaves out a point."""
        self.worker.wait(self.start_correction(volume, segment_id, world_point, include=False))
        return self._measured(volume, [segment_id])[0]

    def undo_outline(self, volume: Node, segment_id: str) -> SceneLesion:
        """Take back the last `include` or `exclude`."""
        OutlineHistory(LesionStore(volume), segment_id).undo()
        return self._measured(volume, [segment_id])[0]

    def adopt(self, volume: Node, segmentation: Node) -> list[SceneLesion]:
        """Copy the segments, with any reviews that they have. The source is left as it is.

        A segment replaces the untouched candidates that it overlaps, and is left out if it overlaps any other finding.
        """
        return self._measured(volume, self.worker.wait(self.start_adopt(volume, segmentation))[0])

    def review(
        self,
        volume: Node,
        segment_id: str,
        *,
        status: str | None = None,
        site: str | None = None,
        side: str | None = None,
        level: str | None = None,
    ) -> None:
        """Judge a lesion, or say where it is. An empty side or level says that it is not known."""
        store = LesionStore(volume)
        review: Any = store.review(segment_id)
        if site and site != store.lesion(segment_id)["site"]:
            review = {name: value for name, value in review.items() if name not in ("side", "level")}
        said = {"status": status or None, "site": site or None, "side": side, "level": level}
        store.set_review(segment_id, review | {name: value for name, value in said.items() if value is not None})

    def lesions(self, volume: Node) -> list[SceneLesion]:
        """Return all lesions, measured again if they have been edited."""
        return self._measured(volume, LesionStore(volume).ids)

    def totals(self, volume: Node) -> list[bone.Total]:
        """Total the accepted lesions by site, and last all of them. Voxels that two of them share count once."""
        self.lesions(volume)
        return LesionStore(volume).totals() or []

    def export(self, volume: Node, out: str | Path) -> None:
        """Write the files that `lungworkup bone` writes."""
        self.worker.wait(self.start_export(volume, out))

    def add_to_training_set(self, volume: Node, folder: str | Path, patient: str = "") -> tuple[str, int]:
        """Add the scan and its accepted lesions. Return the case's name, and the number of rows in cohort.csv."""
        return self.worker.wait(self.start_add_to_training_set(volume, folder, patient))

    def start_describing_model(self) -> Future[str]:
        job: Job = {"action": "bone.about", "model": self._model_path()}
        return self.worker.submit("Loading the model", None, lambda: job, lambda reply: reply["result"])

    def start_search(self, volume: Node, threshold: float | None = None) -> Future[list[str]]:
        store = LesionStore(volume)

        def job() -> Job:
            arguments = {"threshold": threshold, "listed": store.outlined()}
            return {"action": "bone.search", "model": self._model_path(), "arguments": arguments}

        def record(reply: Reply) -> list[str]:
            for segment_id in filter(store.is_untouched, store.ids):
                store.remove(segment_id)
            store.search = bone.Search(**reply["result"]["search"])
            return _add_offered(store, reply)[0]

        return self.worker.submit("Searching the bones", store.scan, job, record)

    def start_add_at(self, volume: Node, *world_points: Sequence[float]) -> Future[tuple[str, bool]]:
        """Outline at a point, or across a line between two.

        The result is the segment's ID, and False if the model saw no lesion there.
        """
        store = LesionStore(volume)
        points = list(map(store.scan.from_world, world_points))
        job: Job = {"action": "bone.outline", "model": self._model_path(), "arguments": {"points": points}}

        def record(reply: Reply) -> tuple[str, bool]:
            segment_id, is_seen = store.add(**reply["result"]["segment"]), reply["result"]["is_seen"]
            if not is_seen:
                store.mark_as_stand_in(segment_id)
            return segment_id, is_seen

        return self.worker.submit(
            "Outlining", store.scan, lambda: {**job, "segments": list(store.outlined().values())}, record
        )

    def start_correction(
        self, volume: Node, segment_id: str, world_point: Sequence[float], *, include: bool
    ) -> Future[None]:
        store, sent_digest = LesionStore(volume), None
        click = [*store.scan.from_world(world_point), int(include)]

        def job_in_turn() -> Job:
            # Only now, so that quick clicks each build on the one before.
            nonlocal sent_digest
            sent_digest, segment = store.digest(segment_id), store.packed(segment_id)
            segment["annotations"]["corrections"] = [*segment["annotations"].get("corrections", []), click]
            return {"action": "bone.correct", "model": self._model_path(), "segments": [segment]}

        def record(reply: Reply) -> None:
            if store.digest(segment_id) != sent_digest:
                raise InputError("The lesion was changed meanwhile, so click again.")
            OutlineHistory(store, segment_id).replace(reply["result"])

        return self.worker.submit("Correcting", store.scan, job_in_turn, record)

    def start_picture(self, volume: Node, site: str) -> Future[Picture]:
        """Straighten the "spine", or unroll every "rib"."""
        job: Job = {"action": "bone.picture", "arguments": {"site": site}}
        return self.worker.submit(
            "Drawing", LesionStore(volume).scan, lambda: job, lambda reply: Picture.unpacked(reply["result"])
        )

    def start_adopt(self, volume: Node, segmentation: Node) -> Future[tuple[list[str], list[str]]]:
        """The result is the new segments' IDs, and the names of those left out."""
        store = LesionStore(volume)
        if segmentation is store.segmentation:
            raise InputError("That segmentation is the list itself, so choose another.")
        segments = read_segments(segmentation, segmentation.GetSegmentation().GetSegmentIDs(), store.scan)

        def job() -> Job:
            return {"action": "bone.adopt", "segments": segments, "arguments": {"listed": store.outlined()}}

        return self.worker.submit("Taking the outlines", store.scan, job, lambda reply: _add_offered(store, reply))

    def start_update(self, volume: Node) -> Future[None] | None:
        """Measure the lesions that have changed, or else total them anew. None if all is up to date."""
        store = LesionStore(volume)
        if not (digests := {id_: store.digest(id_) for id_ in store.ids if not store.is_current(id_)}):
            return self._start_totals(store) if store.totals() is None else None
        # Without the review, so that what is stored never depends on it.
        segments: list[PackedSegment] = [{**store.packed(id_), "annotations": {}} for id_ in digests]
        job: Job = {"action": "bone.measure", "segments": segments, "arguments": _bones(store, segments)}

        def record(reply: Reply) -> None:
            for (segment_id, digest), result in zip(digests.items(), reply["result"], strict=True):
                # An answer about an older outline must not pass for the new one's.
                if segment_id in store.ids and store.digest(segment_id) == digest:
                    store.record(segment_id, result)

        return self.worker.submit("Measuring", store.scan, lambda: job, record)

    def start_skeleton(self, volume: Node) -> Future[Node | None]:
        """The result is the 3D model, or None where the scan has no bone."""
        store = LesionStore(volume)
        return self.worker.submit(
            "Drawing the skeleton",
            store.scan,
            lambda: {"action": "bone.skeleton"},
            lambda reply: reply["result"] and draw_skeleton(store, reply["result"]),
        )

    def start_export(self, volume: Node, out: str | Path) -> Future[list[str]]:
        store = LesionStore(volume)

        def job() -> Job:
            segments = list(store.outlined().values())
            arguments = _bones(store, segments) | {"search": store.search and asdict(store.search)}
            names: Any = {"out": str(Path(out).resolve()), "title": volume.GetName()}
            return names | {"action": "bone.write", "segments": segments, "arguments": arguments}

        return self.worker.submit("Writing the report", store.scan, job, lambda reply: reply.get("warnings", []))

    def start_add_to_training_set(self, volume: Node, folder: str | Path, patient: str = "") -> Future[tuple[str, int]]:
        store = LesionStore(volume)
        job: Job = {"action": "bone.add_case", "out": str(Path(folder).resolve()), "arguments": {"patient": patient}}
        return self.worker.submit(
            "Adding to the training set",
            store.scan,
            lambda: {**job, "segments": list(store.outlined().values())},
            lambda reply: tuple(reply["result"]),
        )

    def _start_totals(self, store: LesionStore) -> Future[None]:
        segments: list[PackedSegment] = [
            {**store.packed(segment_id), "annotations": {"bone": {"status": bone.ACCEPTED, "site": site}}}
            for segment_id, site in store.accepted_sites().items()
        ]
        job: Job = {"action": "bone.totals", "segments": segments}
        digest = store.totals_digest()
        return self.worker.submit(
            "Measuring", store.scan, lambda: job, lambda reply: store.record_totals(reply["result"], digest)
        )

    def _measured(self, volume: Node, segment_ids: Sequence[str]) -> list[SceneLesion]:
        while future := self.start_update(volume):
            self.worker.wait(future)
        return list(map(LesionStore(volume).lesion, segment_ids))

    def _model_path(self) -> str | None:
        return str(Path(self.model).resolve()) if self.model else None


def _bones(store: LesionStore, segments: Sequence[PackedSegment]) -> dict[str, Any]:
    return {"bones": [store.bones_near(segment["mask"]) for segment in segments]}


def _add_offered(store: LesionStore, reply: Reply) -> tuple[list[str], list[str]]:
    """Add the offered segments, and return their IDs and the names left out.

    What they may replace is decided only now, since the reader goes on judging during a search.
    """
    added, left_out = [], []
    for segment, overlapped in zip(reply["result"]["segments"], reply["result"]["overlaps"], strict=True):
        if all(map(store.is_untouched, in_the_way := set(overlapped) & set(store.ids))):
            for segment_id in in_the_way:
                store.remove(segment_id)
            added.append(store.add(**segment))
        else:
            left_out.append(segment["name"])
    return added, left_out
