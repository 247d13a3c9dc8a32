"""The worker's search for nodules."""

from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import measure
from lungworkup.nodule.search import find_nodules
from lungworkup.schema.jobs import Job, Reply
from lungworkup.worker.packing import packed_nodule
from lungworkup.workup.outlines import segment_of
from lungworkup.workup.pipeline import scan_cautions


def find(scan: Scan, job: Job) -> Reply:
    """Search the scan, with `arguments` as keywords of `find_nodules`. The result is the cautions about the scan."""
    segments = map(segment_of, find_nodules(scan, **job["arguments"]))
    nodules = [packed_nodule(scan, measure(scan, segment, job["solid_threshold_hu"])) for segment in segments]
    return {"nodules": nodules, "result": scan_cautions(scan)}
