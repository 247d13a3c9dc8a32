"""The worker's action for the published rules, the change since a prior scan, and the paragraph."""

from dataclasses import asdict

from lungworkup.images.scan import Scan
from lungworkup.nodule.change import change_since
from lungworkup.schema.jobs import Job, Reply
from lungworkup.worker.nodules import worked_up


def assess(scan: Scan, job: Job) -> Reply:
    """Apply the rules. The argument `only_on_prior` has the name and record of each prior nodule without a match."""
    workup = worked_up(scan, job, predictions=False)
    only_on_prior = [(name, change_since(prior, None)) for name, prior in job["arguments"]["only_on_prior"]]
    return {
        "result": {
            "assessments": [asdict(nodule.assessment) for nodule in workup if nodule.assessment],
            "only_on_prior": [asdict(change) for _, change in only_on_prior],
            "paragraph": workup.paragraph(only_on_prior),
            "cautions": workup.cautions,
        }
    }
