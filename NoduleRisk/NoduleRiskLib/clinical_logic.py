"""The published rules and follow-up, for the panel and for scripts. Needs no main window."""

from concurrent.futures import Future
from dataclasses import dataclass

from lungworkup.schema.change import Change, check_days
from lungworkup.schema.conclusion import ExamBrief, NoduleBrief
from lungworkup.schema.errors import InputError
from lungworkup.schema.jobs import Job, Reply
from lungworkup.schema.rules import Assessment
from LungWorkupLib.nodule_logic import job_for
from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.process.follow_up_jobs import submit_with_prior
from LungWorkupLib.scene.follow_up_store import SceneLink
from LungWorkupLib.scene.nodule_store import NoduleStore
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.scene.segments import is_empty
from NoduleRiskLib.logic import NoduleRiskLogic


@dataclass(frozen=True)
class Assessed:
    """`nodules` are by segment ID. `changes` has every nodule of either scan, once two have been compared."""

    nodules: dict[str, Assessment]
    changes: list[tuple[SceneLink, Change]]
    paragraph: str
    exam: ExamBrief
    briefs: dict[str, NoduleBrief]


class ClinicalLogic(NoduleRiskLogic):
    def assess(self, volume: Node) -> Assessed:
        """Apply the published rules to the volume's nodules. State facts first with `PleuraStore(volume).set_fact`."""
        if prior := PleuraStore(volume).follow_up.prior:
            self.nodules(prior.scan.volume)
        self.nodules(volume)
        return self.worker.wait(self.start_assess(volume))

    def compare(self, volume: Node, prior: Node, days: float | None = None) -> Assessed:
        """Pair the two volumes' nodules, and outline each on the other volume where it lacks a match."""
        self.worker.wait(self.start_compare(volume, prior, days))
        return self.assess(volume)

    def assessment_job(self, store: PleuraStore) -> Job:
        follow_up = store.follow_up
        prior, alone = follow_up.prior, [link for link in follow_up.links() if link.current is None]
        only_on_prior = [
            (prior.nodule(link.prior).name, follow_up.prior_of(link)) for link in alone if prior and link.prior
        ]
        segments = [store.with_annotations(segment_id) for segment_id in _measured_ids(store)]
        return job_for(
            store, {"action": "rules.assess", "segments": segments, "arguments": {"only_on_prior": only_on_prior}}
        )

    def start_assess(self, volume: Node) -> Future[Assessed]:
        store = PleuraStore(volume)
        job, ids, links = self.assessment_job(store), _measured_ids(store), store.follow_up.links()

        def finish(reply: Reply) -> Assessed:
            result = reply["result"]
            nodules = dict(zip(ids, map(Assessment.from_dict, result["assessments"]), strict=True))
            changes = [
                (link, change) for link in links if link.current in nodules and (change := nodules[link.current].change)
            ]
            alone = [link for link in links if link.current is None]
            changes += zip(alone, (Change(**change) for change in result["only_on_prior"]), strict=True)
            briefs = {id_: NoduleBrief(**brief) for id_, brief in zip(ids, result["briefs"], strict=True)}
            return Assessed(nodules, changes, result["paragraph"], ExamBrief(**result["exam"]), briefs)

        return self.worker.submit("Applying the rules", store.scan, lambda: job, finish, can_wait=True)

    def start_compare(self, volume: Node, prior: Node, days: float | None = None) -> Future[None]:
        """Start pairing. `days` comes from the DICOM dates by default. Pairs that the reader has set stay."""
        if prior is None or prior == volume:
            raise InputError("Choose another CT as the prior scan.")
        if days is not None:
            check_days(days)
        # The reader's pairs count only with prior nodules that are up to date.
        self.start_update(prior)
        comparison = _Comparison(NoduleStore(prior), PleuraStore(volume), days, self._model_path)
        stores = comparison.earlier, comparison.later
        return submit_with_prior(self.worker, "Comparing the scans", stores, comparison.job, comparison.record)


class _Comparison:
    """One comparison, of the nodules that are listed when its turn comes: a click may be ahead of it in the queue."""

    def __init__(self, earlier: NoduleStore, later: PleuraStore, days: float | None, model: str | None) -> None:
        self.earlier, self.later, self._days, self._model = earlier, later, days, model

    def job(self) -> Job:
        earlier, later, follow_up = self.earlier, self.later, self.later.follow_up
        if not earlier.scan.is_in_scene:
            raise InputError("The prior scan was removed meanwhile.")
        is_again = follow_up.prior is not None and follow_up.prior.scan.volume == earlier.scan.volume
        links = follow_up.links() if is_again else []
        self._settled = [link for link in links if link.by_reader and not link.why_not_compared]
        self._prior_ids = _outlined_ids(earlier, {link.prior for link in self._settled})
        self._current_ids = _outlined_ids(later, {link.current for link in self._settled})
        self._prior_state = earlier.scan.state
        if not (self._prior_ids or self._current_ids or self._settled):
            raise InputError("Click or find the nodules on either scan first.")
        arguments = {
            "prior_segments": list(map(earlier.packed, self._prior_ids)),
            "days": self._days,
            "source_files": [earlier.scan.source_files(), later.scan.source_files()],
        }
        segments = list(map(later.packed, self._current_ids))
        job: Job = {"action": "follow_up.compare", "segments": segments, "model": self._model, "arguments": arguments}
        return job_for(later, job)

    def record(self, reply: Reply) -> None:
        earlier, later, result = self.earlier, self.later, reply["result"]
        if not earlier.scan.is_in_scene or earlier.scan.state != self._prior_state:
            raise InputError("The prior scan changed meanwhile, so try again.")
        earlier.scan.remember_header(result["header"])
        earlier.solid_threshold_hu = later.solid_threshold_hu
        added_before, added_after = result["added"]
        prior_ids = dict(enumerate(self._prior_ids + [earlier.add(each).segment_id for each in added_before]))
        current_ids = dict(enumerate(self._current_ids + [later.add(each).segment_id for each in added_after]))
        links = [
            SceneLink(**link | {"prior": prior_ids.get(link["prior"]), "current": current_ids.get(link["current"])})
            for link in result["links"]
        ]
        later.follow_up.record(earlier.scan.volume, result["days"], self._settled + links, result["cautions"])


def _outlined_ids(store: NoduleStore, without: set[str | None]) -> list[str]:
    return [id_ for id_ in store.ids if id_ not in without and not is_empty(store.outline(id_))]


def _measured_ids(store: NoduleStore) -> list[str]:
    return [segment_id for segment_id in store.ids if store.nodule(segment_id).findings]
