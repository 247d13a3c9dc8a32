"""The jobs of BoneMetSeg. A segment's `annotations["bone"]` is its review."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from lungworkup.bone.folder import write_results
from lungworkup.bone.measure import Lesion, measure_lesion
from lungworkup.bone.network.inference import load_bone_model
from lungworkup.bone.prompted import outline_at
from lungworkup.bone.search import searched
from lungworkup.bone.sites import bones_of
from lungworkup.bone.totals import totals_by_site
from lungworkup.bone.training.training_set import add_to_training_set
from lungworkup.images.dicom.source import default_title
from lungworkup.images.masks import Segment, crop_to_bbox, nodules_in, on_grid, resample_mask
from lungworkup.images.scan import Scan
from lungworkup.schema.bone import ACCEPTED, UNKNOWN, Search, checked, status_of
from lungworkup.schema.errors import InputError
from lungworkup.schema.jobs import Job, Reply
from lungworkup.worker.packing import packed_mask, segment_from


def about(_scan: Scan | None, job: Job) -> Reply:
    return {"result": load_bone_model(job["model"]).note}


def search(scan: Scan, job: Job) -> Reply:
    segments, outcome = searched(scan, load_bone_model(job["model"]), job["arguments"]["threshold"])
    return {"result": _offered(scan, segments, job) | {"search": asdict(outcome)}}


def outline(scan: Scan, job: Job) -> Reply:
    mask, is_seen = outline_at(scan, job["point"], load_bone_model(job["model"]))
    segment = Segment("", mask, annotations={"bone": {"status": ACCEPTED}})
    if other := next((other for other in _segments(job) if _overlap(segment, other)), None):
        raise InputError(f"That would overlap '{other.name}', so accept or correct that one instead.")
    return {"result": {"segments": [_packed(scan, segment)], "is_seen": is_seen}}


def adopt(scan: Scan, job: Job) -> Reply:
    parts = [part for segment in _segments(job) for part in nodules_in(segment, scan.hu)]
    return {"result": _offered(scan, parts, job)}


def measure(scan: Scan, job: Job) -> Reply:
    """Measures each segment, or gives the reason why it cannot be measured."""
    results: list[dict[str, Any]] = []
    for segment, bones in zip(_segments(job), job["arguments"]["bones"], strict=True):
        try:
            lesion = measure_lesion(scan, segment, list(map(segment_from, bones)))
            results.append({"values": lesion.values, "caution": lesion.caution})
        except InputError as error:
            results.append({"caution": str(error)})
    return {"result": results}


def totals(scan: Scan, job: Job) -> Reply:
    """Totals the accepted segments, each at the site that its review gives."""
    accepted = [segment for segment in _segments(job) if status_of(segment.annotations) == ACCEPTED]
    outlines = [(each.annotations.get("bone", {}).get("site", UNKNOWN), on_grid(each, scan.hu)) for each in accepted]
    return {"result": [asdict(total) for total in totals_by_site(outlines)]}


def skeleton(scan: Scan, _job: Job) -> Reply:
    bones = crop_to_bbox(bones_of(scan))
    return {"result": packed_mask(bones, bones) if bones.array.size else None}


def write(scan: Scan, job: Job) -> Reply:
    arguments = job["arguments"]
    lesions: list[Lesion] = [
        measure_lesion(scan, segment, list(map(segment_from, bones)))
        for segment, bones in zip(_segments(job), arguments["bones"], strict=True)
    ]
    outcome = Search(**arguments["search"]) if arguments["search"] else None
    write_results(scan, lesions, outcome, Path(job["out"]), title=default_title(scan, job["title"]), reviewed=True)
    return {}


def add_case(scan: Scan, job: Job) -> Reply:
    return {"result": add_to_training_set(scan, _segments(job), Path(job["out"]), job["arguments"]["patient"])}


def _segments(job: Job) -> list[Segment]:
    return [segment_from(packed) for packed in job["segments"]]


def _offered(scan: Scan, segments: list[Segment], job: Job) -> dict[str, Any]:
    """Packs the segments, with the IDs of the listed segments that each one overlaps."""
    listed = {segment_id: segment_from(packed) for segment_id, packed in job["arguments"]["listed"].items()}
    return {
        "segments": [_packed(scan, segment) for segment in segments],
        "overlaps": [[id_ for id_, other in listed.items() if _overlap(segment, other)] for segment in segments],
    }


def _overlap(segment: Segment, other: Segment) -> bool:
    return bool((resample_mask(other.mask, segment.mask) & segment.mask.array).any())


def _packed(scan: Scan, segment: Segment) -> dict[str, Any]:
    mask = packed_mask(segment.mask, scan.as_stored.around(segment.mask))
    return {"name": segment.name, "mask": mask, "review": checked(segment.annotations.get("bone", {}))}
