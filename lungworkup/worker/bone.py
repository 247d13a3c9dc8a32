"""The jobs of BoneMetSeg. A segment's `annotations["bone"]` is its review."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from lungworkup.bone.folder import write_results
from lungworkup.bone.measure import Lesion, measure_lesion
from lungworkup.bone.network.inference import load_bone_model
from lungworkup.bone.prompted import corrected, outline_across, outline_at
from lungworkup.bone.search import searched
from lungworkup.bone.sites import bones_of, site_mask
from lungworkup.bone.totals import totals_by_site
from lungworkup.bone.training.training_set import add_to_training_set
from lungworkup.bone.unrolled import straightened_spine, unrolled_ribs
from lungworkup.images.dicom.source import default_title
from lungworkup.images.masks import Segment, crop_to_bbox, nodules_in, on_grid, resample_mask
from lungworkup.images.scan import Scan
from lungworkup.schema.bone import ACCEPTED, BONE_LEVEL_HU, BONE_WIDTH_HU, UNKNOWN, Search, checked, status_of
from lungworkup.schema.errors import InputError
from lungworkup.schema.jobs import Job, Reply, pack
from lungworkup.worker.packing import packed_mask, segment_from


def about(_scan: Scan | None, job: Job) -> Reply:
    return {"result": load_bone_model(job["model"]).note}


def search(scan: Scan, job: Job) -> Reply:
    segments, outcome = searched(scan, load_bone_model(job["model"]), job["arguments"]["threshold"])
    return {"result": _offered(scan, segments, job) | {"search": asdict(outcome)}}


def outline(scan: Scan, job: Job) -> Reply:
    """Outline the lesion at one point, or across the line between two."""
    (point, *end), model = job["arguments"]["points"], load_bone_model(job["model"])
    mask, is_seen = outline_across(scan, point, end[0], model) if end else outline_at(scan, point, model)
    segment = Segment("", mask, annotations={"bone": {"status": ACCEPTED}})
    if other := next((other for other in _segments(job) if _overlap(segment, other)), None):
        raise InputError(f"That would overlap '{other.name}', so accept or correct that one instead.")
    return {"result": {"segment": _packed(scan, segment), "is_seen": is_seen}}


def correct(scan: Scan, job: Job) -> Reply:
    """Apply the last of the segment's corrections."""
    (segment,), model = _segments(job), load_bone_model(job["model"])
    mask = corrected(scan, on_grid(segment, scan.hu), segment.annotations["corrections"], model)
    return {"result": job["segments"][0] | {"mask": packed_mask(mask, scan.as_stored.around(mask))}}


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


def picture(scan: Scan, job: Job) -> Reply:
    """Straighten the spine or unroll the ribs, in the bone window."""
    site, spine = job["arguments"]["site"], site_mask(scan, "spine")
    bones = site_mask(scan, site)
    if not (spine.array.any() and bones.array.any()):
        raise InputError(f"No {site if spine.array.any() else 'spine'} was found in this scan.")
    cuts = straightened_spine(scan.hu, spine) if site == "spine" else unrolled_ribs(scan.hu, bones, spine)
    hu, points = np.hstack([cut.hu for cut in cuts]), np.hstack([cut.points for cut in cuts])
    grey = 255 * np.clip((hu - BONE_LEVEL_HU) / BONE_WIDTH_HU + 0.5, 0, 1)
    arrays = {"grey": grey.astype(np.uint8), "points": np.rint(points).astype(np.int16)}
    return {"result": {name: pack(a.tobytes()) for name, a in arrays.items()} | {"shape": hu.shape, "cuts": len(cuts)}}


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
