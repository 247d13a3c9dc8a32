"""What the PleuraFindings panel can do, for the panel and for scripts. Needs no main window."""

from concurrent.futures import Future

from lungworkup.schema.jobs import Job, Reply
from LungWorkupLib.nodule_logic import NoduleLogic, job_for
from LungWorkupLib.pleura_store import PleuraStore


class PleuraFindingsLogic(NoduleLogic):
    """`nodules` gives each nodule with its pleural findings. `PleuraStore` takes the reader's word."""

    def is_current(self, store: PleuraStore, segment_id: str) -> bool:
        if not store.is_current(segment_id):
            return False
        return store.nodule(segment_id).findings is None or store.is_pleura_current(segment_id)

    def _start_measuring(self, store: PleuraStore, segment_id: str) -> Future[None]:
        if not store.is_current(segment_id):
            return super()._start_measuring(store, segment_id)
        job: Job = {"action": "nodules.pleura", "segments": [store.with_annotations(segment_id)]}
        digest = store.pleura_digest(segment_id)

        def record(reply: Reply) -> None:
            # An answer to older points would pull a line back from under the reader's mouse.
            if segment_id in store.ids and store.pleura_digest(segment_id) == digest:
                store.record_pleura(segment_id, reply["nodules"][0])

        return self.worker.submit(
            "Examining the pleura", store.scan, lambda: job_for(store, job), record, can_wait=True
        )
