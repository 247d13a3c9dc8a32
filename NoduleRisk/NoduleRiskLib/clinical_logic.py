"""The published rules and follow-up, for the panel and for scripts. Needs no main window."""

from concurrent.futures import Future
from dataclasses import dataclass

from lungworkup.schema.change import Change, check_days
from lungworkup.schema.errors import InputError
from lungworkup.schema.jobs import Job, Reply
from lungworkup.schema.rules import Assessment
from LungWorkupLib.nodule_logic import job_for
from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.process.follow_up_jobs import submit_with_prior
from LungWorkupLib.scene.follow_up_store import SceneLink
from LungWorkupLib.scene.nodule_store import NoduleStore
from LungWorkupLib.scene.scene_scan import Node
from NoduleRiskLib.logic import NoduleRiskLogic


@dataclass(frozen=True)
class Assessed:
    """`nodules` are by segment ID. `changes` has every nodule of either scan, once two have been compared."""

    nodules: dict[str, Assessment]
    changes: list[tuple[SceneLink, Change]]
    paragraph: str


class ClinicalLogic(NoduleRiskLogic):
    def assess(self, volume: Node) -> Assessed:
        """State facts first with `PleuraStore(volume).set_fact`."""
        for own in filter(None, [PleuraStore(volume).prior, PleuraStore(volume)]):
            self.nodules(own.scan.volume)
        return self.worker.wait(self.start_assess(volume))

    def compare(self, volume: Node, prior: Node, days: float | None = None) -> Assessed:
        """Pair the two volumes' nodules, and outline each on the other volume where it lacks a match."""
        self.worker.wait(self.start_compare(volume, prior, days))
        return self.assess(volume)

    def assessment_job(self, store: PleuraStore) -> Job:
        prior, alone = store.prior, [link for link in store.links() if link.current is None]
        only_on_prior = [
            (prior.nodule(link.prior).name, store.prior_of(link)) for link in alone if prior and link.prior
        ]
        segments = [store.with_annotations(segment_id) for segment_id in _measured_ids(store)]
        return job_for(
            store, {"action": "rules.assess", "segments": segments, "arguments": {"only_on_prior": only_on_prior}}
        )

    def start_assess(self, volume: Node) -> Future[Assessed]:
        store = PleuraStore(volume)
        job, ids, links = self.assessment_job(store), _measured_ids(store), store.links()

        def finish(reply: Reply) -> Assessed:
            result = reply["result"]
            nodules = dict(zip(ids, map(Assessment.from_dict, result["assessments"]), strict=True))
            changes = [
                (link, change) for link in links if link.current in nodules and (change := nodules[link.current].change)
            ]
            alone = [link for link in links if link.current is None]
            changes += zip(alone, (Change(**change) for change in result["only_on_prior"]), strict=True)
            return Assessed(nodules, changes, result["paragraph"])

        return self.worker.submit("Applying the rules", store.scan, lambda: job, finish)

    def start_compare(self, volume: Node, prior: Node, days: float | None = None) -> Future[None]:
        """`days` comes from the DICOM dates by default. Pairs that the reader has set stay as they are."""
        if prior is None or prior == volume:
            raise InputError("Choose another CT as the prior scan.")
        if days is not None:
            check_days(days)
        store = PleuraStore(volume)
        stores = earlier, _ = NoduleStore(prior), store
        is_again = store.prior is not None and store.prior.scan.volume == prior
        settled = [link for link in store.links() if link.by_reader and is_again and not link.why_not_compared]
        taken = [link.prior for link in settled], [link.current for link in settled]
        ids = [
            [id_ for id_ in own.ids if id_ not in used and all(own.packed(id_)["mask"]["shape"])]
            for own, used in zip(stores, taken, strict=True)
        ]
        if not any([*ids, settled]):
            raise InputError("Click or find the nodules on either scan first.")
        before, after = ([own.packed(id_) for id_ in own_ids] for own, own_ids in zip(stores, ids, strict=True))
        arguments = {
            "prior_segments": before,
            "days": days,
            "source_files": [own.scan.source_files() for own in stores],
        }
        job: Job = {"action": "follow_up.compare", "segments": after, "model": self._model_path, "arguments": arguments}
        prior_state = earlier.scan.state

        def finish(reply: Reply) -> None:
            if not earlier.scan.is_in_scene or earlier.scan.state != prior_state:
                raise InputError("The prior scan changed meanwhile, so try again.")
            result, known = reply["result"], [list(own_ids) for own_ids in ids]
            earlier.scan.remember_header(result["header"])
            earlier.solid_threshold_hu = store.solid_threshold_hu
            for own, own_ids, added in zip(stores, known, result["added"], strict=True):
                for measured in added:
                    own_ids.append(own.add(measured).segment_id)
            links = [
                SceneLink(
                    **link
                    | {
                        side: None if link[side] is None else own_ids[link[side]]
                        for side, own_ids in zip(("prior", "current"), known, strict=True)
                    }
                )
                for link in result["links"]
            ]
            store.record_comparison(prior, result["days"], settled + links, result["cautions"])

        return submit_with_prior(self.worker, "Comparing the scans", stores, lambda: job_for(store, job), finish)


def _measured_ids(store: NoduleStore) -> list[str]:
    return [segment_id for segment_id in store.ids if store.nodule(segment_id).findings]
