"""The worker's action for the published rules, the change since a prior scan, and the paragraph."""

from dataclasses import asdict, replace

from lungworkup.images.scan import Scan
from lungworkup.nodule.change import change_since
from lungworkup.report.brief import exam_brief, nodule_brief
from lungworkup.schema.jobs import Job, Reply
from lungworkup.worker.nodules import options_of, segments_of, worked_up
from lungworkup.workup.pipeline import work_up


def assess(scan: Scan, job: Job) -> Reply:
    """Apply the rules. The argument `only_on_prior` has the name and record of each prior nodule without a match."""
    workup = worked_up(scan, job, predictions=False)
    only_on_prior = [(name, change_since(prior, None)) for name, prior in job["arguments"]["only_on_prior"]]
    return {
        "result": {
            "assessments": [asdict(nodule.assessment) for nodule in workup if nodule.assessment],
            "only_on_prior": [asdict(change) for _, change in only_on_prior],
            "paragraph": workup.paragraph(only_on_prior),
            "exam": asdict(exam_brief(workup)),
            "briefs": [asdict(nodule_brief(nodule)) for nodule in workup],
        }
    }


def preview(scan: Scan, job: Job) -> Reply:
    """Say in brief what the rules would make of each candidate. Its pleura waits until it is accepted."""
    workup = work_up(scan, segments_of(job), replace(options_of(scan, job, predictions=False), pleura=False))
    return {"result": [asdict(nodule_brief(nodule)) for nodule in workup]}
