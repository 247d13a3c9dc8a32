"""The worker's actions on the scan that it holds and the job's `prior_scan`."""

from pathlib import Path

from lungworkup.follow_up.compare import Linked, days_between, link_scans, work_up_follow_up
from lungworkup.follow_up.page import write_follow_up
from lungworkup.follow_up.pairing import Link
from lungworkup.follow_up.result import FollowUp
from lungworkup.images.dicom.source import default_title
from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import measure
from lungworkup.schema.jobs import Job, Reply
from lungworkup.worker.nodules import dicom_files_among, options_of, segments_of, take_dicom_files
from lungworkup.worker.packing import packed_nodule, scan_from, segment_from


def compare(scan: Scan, job: Job) -> Reply:
    """Link `prior_segments` with `segments`, and return the nodules that were outlined on each scan to do so."""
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
    dicom = take_dicom_files(scan, job)
    write_follow_up(
        scan, follow_up_of(scan, job), Path(job["out"]), title=default_title(scan, job["title"]), dicom=dicom
    )
    return {}


def follow_up_of(scan: Scan, job: Job) -> FollowUp:
    """Work up a comparison whose `links` and `cautions` are as `compare` gave them or a reader set."""
    arguments = job["arguments"]
    before = [segment_from(packed) for packed in arguments["prior_segments"]]
    linked = Linked(before, segments_of(job), [Link(**link) for link in arguments["links"]], arguments["cautions"])
    prior = scan_from(arguments["prior_scan"])
    return work_up_follow_up(prior, scan, linked, arguments["days"], options_of(scan, job))
