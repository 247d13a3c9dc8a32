"""The worker's actions on the scan that it holds and the job's `prior_scan`."""

from pathlib import Path

from lungworkup.follow_up.compare import days_between, link_scans, pairs_of
from lungworkup.follow_up.pairing import Link
from lungworkup.follow_up.result import FollowUp
from lungworkup.images.dicom.source import default_title
from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import measure
from lungworkup.schema.jobs import Job, Reply
from lungworkup.worker.nodules import dicom_files_among, take_dicom_files, worked_up
from lungworkup.worker.packing import packed_nodule, scan_from, segment_from
from lungworkup.workup.folder import write_results
from lungworkup.workup.pipeline import assessed


def compare(scan: Scan, job: Job) -> Reply:
    """Links `prior_segments` with `segments`, and gives the nodules that it outlined on each scan to do so."""
    arguments = job["arguments"]
    prior = scan_from(arguments["prior_scan"])
    prior.files, scan.files = map(dicom_files_among, arguments["source_files"])
    days = days_between(prior, scan, arguments["days"])
    before, after = (
        [segment_from(packed) for packed in side] for side in (arguments["prior_segments"], job["segments"])
    )
    linked = link_scans(prior, scan, before, after, job.get("model"))
    added = [
        [packed_nodule(own, measure(own, segment, job["solid_threshold_hu"])) for segment in segments]
        for own, segments in ((prior, linked.prior[len(before) :]), (scan, linked.current[len(after) :]))
    ]
    links = [vars(link) for link in linked.links]
    result = {"days": days, "links": links, "cautions": linked.cautions, "added": added, "header": vars(prior.header)}
    return {"result": result}


def write(scan: Scan, job: Job) -> Reply:
    arguments, dicom = job["arguments"], take_dicom_files(scan, job)
    prior, days = scan_from(arguments["prior_scan"]), arguments["days"]
    earlier = [
        measure(prior, segment_from(packed), job["solid_threshold_hu"]) for packed in arguments["prior_segments"]
    ]
    nodules = assessed(scan, worked_up(scan, job))
    pairs = pairs_of([Link(**link) for link in arguments["links"]], earlier, nodules, days)
    follow_up, title = FollowUp(prior, days, pairs, arguments["cautions"]), default_title(scan, job["title"])
    write_results(scan, nodules, Path(job["out"]), title=title, dicom=dicom, follow_up=follow_up)
    return {}
