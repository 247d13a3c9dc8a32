"""Jobs that need a second scan, which the worker does not hold."""

from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from lungworkup.schema.jobs import Job, Reply
from LungWorkupLib.process.worker_client import WorkerClient
from LungWorkupLib.scene.follow_up_store import FollowUpStore
from LungWorkupLib.scene.nodule_store import NoduleStore

T = TypeVar("T")


def submit_with_prior(
    worker: WorkerClient,
    label: str,
    stores: tuple[NoduleStore, NoduleStore],
    make_job: Callable[[], Job],
    finish: Callable[[Reply], T],
) -> Future[T]:
    """Queue a job on the prior and the current of `stores`. The prior's copy is removed however the job ends."""
    folder = TemporaryDirectory(prefix="LungWorkup-")

    def job() -> Job:
        made = make_job()
        made["arguments"]["prior_scan"] = stores[0].scan.export(Path(folder.name))
        return made

    future = worker.submit(label, stores[1].scan, job, finish)
    future.add_done_callback(lambda _: folder.cleanup())
    return future


def comparison_arguments(store: NoduleStore, prior: NoduleStore) -> dict[str, Any]:
    """Pack the stored comparison, for a job whose segments are all of the store's."""
    follow_up = FollowUpStore(store)
    links = follow_up.links()
    prior_ids, current_ids = [link.prior for link in links if link.prior], store.ids
    numbered = [
        {
            "prior": prior_ids.index(link.prior) if link.prior else None,
            "current": current_ids.index(link.current) if link.current else None,
            "prior_point": link.prior_point,
            "current_point": link.current_point,
            "why_not_compared": link.why_not_compared,
            "verdict": link.verdict,
        }
        for link in links
    ]
    return {
        "prior_segments": [prior.packed(segment_id) for segment_id in prior_ids],
        "links": numbered,
        "days": follow_up.days,
        "cautions": follow_up.cautions,
    }
