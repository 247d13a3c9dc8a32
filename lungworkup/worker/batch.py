"""The worker's actions on a case of a batch. `arguments` has the batch's folder as `out`, and the `case`."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from lungworkup.batch.review import open_case, review_case
from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import measure
from lungworkup.schema.jobs import Job, Reply
from lungworkup.worker.packing import packed_nodule, segment_from


def read(_: object, job: Job) -> Reply:
    """Give the case's nodules, and its scan as the core reads it, whose voxels go to `array_file`."""
    arguments = job["arguments"]
    scan, segments = open_case(arguments["out"], arguments["case"])
    np.save(Path(arguments["array_file"]), scan.as_stored.array)
    return {
        "nodules": [packed_nodule(scan, measure(scan, segment, job["solid_threshold_hu"])) for segment in segments],
        "result": {"affine": scan.as_stored.affine.tolist(), "header": asdict(scan.header)},
    }


def review(scan: Scan, job: Job) -> Reply:
    """Save the reader's `segments` as the case's review, or without any discard the review."""
    segments = list(map(segment_from, job["segments"])) if "segments" in job else None
    review_case(job["arguments"]["out"], job["arguments"]["case"], segments, scan=scan)
    return {}
