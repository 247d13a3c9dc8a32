"""The worker's actions on a case of a batch. `arguments` has the batch's folder as `out`, and the `case`."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from lungworkup.batch.review import open_case, review_case, solid_threshold_of
from lungworkup.images.masks import Segment
from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import measure
from lungworkup.pleura.examine import with_lobe_boundary
from lungworkup.schema.jobs import Job, PackedSegment, Reply
from lungworkup.worker.packing import mask_from, packed_nodule, segment_from


def read(_: object, job: Job) -> Reply:
    """Give the case's nodules, and its scan as the core reads it, whose voxels go to `array_file`."""
    arguments = job["arguments"]
    scan, segments = open_case(arguments["out"], arguments["case"])
    threshold_hu = solid_threshold_of(arguments["out"], arguments["case"])
    np.save(Path(arguments["array_file"]), scan.as_stored.array)
    return {
        "nodules": [packed_nodule(scan, measure(scan, segment, threshold_hu)) for segment in segments],
        "result": {
            "affine": scan.as_stored.affine.tolist(),
            "header": asdict(scan.header),
            "solid_threshold_hu": threshold_hu,
        },
    }


def review(scan: Scan, job: Job) -> Reply:
    """Save the reader's `segments` as the case's review, or without any discard the review."""
    out, case = job["arguments"]["out"], job["arguments"]["case"]
    segments = [_with_its_lobes(scan, packed) for packed in job["segments"]] if "segments" in job else None
    review_case(out, case, segments, scan=scan, solid_threshold_hu=job.get("solid_threshold_hu"))
    return {}


def _with_its_lobes(scan: Scan, packed: PackedSegment) -> Segment:
    return with_lobe_boundary(scan, segment_from(packed), list(map(mask_from, packed.get("lobes", []))))
