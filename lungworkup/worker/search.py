"""The worker's search for nodules."""

from lungworkup.images.masks import Segment
from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import measure
from lungworkup.nodule.search import find_nodules
from lungworkup.schema.jobs import Job, Reply
from lungworkup.worker.packing import packed_nodule


def find(scan: Scan, job: Job) -> Reply:
    """`arguments` are keywords of `find_nodules`. The result is a caution about the whole search, or None."""
    segments = [
        Segment("", found.mask, annotations={"detection_score": found.score})
        for found in find_nodules(scan, **job["arguments"])
    ]
    nodules = [packed_nodule(scan, measure(scan, segment, job["solid_threshold_hu"])) for segment in segments]
    return {"nodules": nodules, "result": scan.interpolation_caution(scan.hu)}
