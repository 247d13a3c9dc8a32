"""The worker's actions on nodules."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from weakref import WeakKeyDictionary

from lungworkup.images.dicom.series import read_headers
from lungworkup.images.dicom.source import default_title
from lungworkup.images.masks import Segment
from lungworkup.images.scan import Scan
from lungworkup.images.segment_choice import Entry, MaskFile, chosen_segments
from lungworkup.nodule import measure as measuring
from lungworkup.nodule.measure import Nodule
from lungworkup.nodule.outline import warm_up
from lungworkup.pleura.proposal import propose
from lungworkup.pleura.single_tags import rejected_feet
from lungworkup.radiomics.extract import extract_radiomics
from lungworkup.risk.models import load_risk_model, resolve_models
from lungworkup.schema.annotations import check_annotations
from lungworkup.schema.jobs import Job, PackedSegment, Reply
from lungworkup.schema.pleura import PleuralFindings
from lungworkup.worker.packing import mask_from, packed_nodule, segment_from
from lungworkup.workup.folder import check_dicom_source, write_results
from lungworkup.workup.outlines import corrected_segment, nodules_of_mask, outline_prompt, segmenter
from lungworkup.workup.pipeline import PleuraProposer, WorkupOptions, scan_cautions, with_pleura, work_up
from lungworkup.workup.prompts import Click, Correction, Line, Mask

# Kept by their inputs, so that dragging a line or stating a fact is instant.
_proposals: WeakKeyDictionary[Scan, dict[str, PleuralFindings]] = WeakKeyDictionary()
MOST_PROPOSALS = 40


def prepare(scan: Scan, job: Job) -> Reply:
    """Find the lungs, and with the key `model` load the networks too. The result is the cautions about the scan."""
    if "model" in job:
        warm_up(segmenter(job["model"]))
        for path in resolve_models(None).risk:
            load_risk_model(path)
    return {"result": scan_cautions(scan)}


def outline(scan: Scan, job: Job) -> Reply:
    """Outline the nodule at `point`, or along the line whose two ends are the argument `across`."""
    prompt = Click(job["point"]) if "point" in job else Line(*job["arguments"]["across"])
    return _reply(scan, _measured(scan, job, [outline_prompt(scan, prompt, model=job.get("model"))]))


def correct(scan: Scan, job: Job) -> Reply:
    """Correct the job's one segment at `point`. The argument `include` says which way."""
    (segment,) = segments_of(job)
    correction = Correction(job["point"], job["arguments"]["include"])
    return _reply(scan, _measured(scan, job, [corrected_segment(scan, segment, correction, job.get("model"))]))


def adopt(scan: Scan, job: Job) -> Reply:
    """Split `segments` into nodules. Unless the reader has `chosen` them, the result names organs left out."""
    offered = segments = segments_of(job)
    arguments = job.get("arguments", {})
    if not arguments.get("chosen"):
        entries = [Entry(segment.name, label, partial(replace, segment)) for label, segment in enumerate(offered, 1)]
        name, is_structure_set = arguments.get("name", "The segmentation"), arguments.get("is_structure_set", False)
        segments = chosen_segments(MaskFile(f"'{name}'", entries, is_structure_set=is_structure_set), None)
    nodules = [nodule for segment in segments for nodule in nodules_of_mask(scan, Mask(segment))]
    left_out = [segment.name for segment in offered if all(segment.mask is not taken.mask for taken in segments)]
    return _reply(scan, _measured(scan, job, nodules)) | {"result": left_out}


def measure(scan: Scan, job: Job) -> Reply:
    return _reply(scan, _measured(scan, job, segments_of(job)))


def pleura(scan: Scan, job: Job) -> Reply:
    return _reply(scan, with_pleuras(scan, job))


def write(scan: Scan, job: Job) -> Reply:
    """Write the results. The argument `dicom_files`, the scan's source, adds DICOM SEG and SR."""
    dicom = take_dicom_files(scan, job)
    title = default_title(scan, job["title"])
    workup = work_up(scan, segments_of(job), options_of(job), proposers_of(scan, job))
    write_results(scan, workup, Path(job["out"]), title=title, dicom=dicom)
    return {}


def radiomics(scan: Scan, job: Job) -> Reply:
    """Extract the features of `segments`, with `arguments` as keywords of `extract_radiomics`."""
    segments = segments_of(job)
    rows = extract_radiomics(scan, segments, solid_threshold_hu=job["solid_threshold_hu"], **job["arguments"])
    return {"result": [vars(row) for row in rows]}


def take_dicom_files(scan: Scan, job: Job) -> bool:
    """Give the scan the job's `dicom_files`, and return whether the job asks for DICOM."""
    if (paths := job.get("arguments", {}).get("dicom_files")) is not None:
        scan.files = dicom_files_among(paths)
        check_dicom_source(scan)
    return paths is not None


def dicom_files_among(paths: list[str]) -> list[Path]:
    """Keep the paths that are DICOM images. A scene's volume may since have been saved in another format."""
    return list(dict.fromkeys(one.path for one in read_headers(map(Path, paths))))


def segments_of(job: Job) -> list[Segment]:
    return [segment_from(packed) for packed in job["segments"]]


def options_of(job: Job, *, predictions: bool = True) -> WorkupOptions:
    risk_models = resolve_models(job.get("risk_models")).risk if predictions else []
    return WorkupOptions(solid_threshold_hu=job["solid_threshold_hu"], risk_models=risk_models, is_reviewed=True)


def proposers_of(scan: Scan, job: Job) -> list[PleuraProposer]:
    return [partial(_kept_proposal, scan, packed, job["solid_threshold_hu"]) for packed in job["segments"]]


def with_pleuras(scan: Scan, job: Job) -> list[Nodule]:
    nodules, proposers = _measured(scan, job, segments_of(job)), proposers_of(scan, job)
    return [with_pleura(nodule, proposer(nodule.segment)) for nodule, proposer in zip(nodules, proposers, strict=True)]


def _measured(scan: Scan, job: Job, segments: Iterable[Segment]) -> list[Nodule]:
    return [measuring.measure(scan, segment, job["solid_threshold_hu"]) for segment in segments]


def _reply(scan: Scan, nodules: list[Nodule]) -> Reply:
    return {"nodules": [packed_nodule(scan, nodule) for nodule in nodules]}


def _kept_proposal(scan: Scan, packed: PackedSegment, solid_threshold_hu: float, measured: Segment) -> PleuralFindings:
    check_annotations(annotations := packed["annotations"])
    lobes, points = packed.get("lobes", []), annotations.get("fissure_points")
    inputs = repr([packed["mask"], packed["solid"], solid_threshold_hu, annotations.get("type"), lobes, points])
    inputs += repr(rejected_feet(annotations))
    kept = _proposals.setdefault(scan, {})
    kept[inputs] = kept.pop(inputs) if inputs in kept else propose(scan, measured, list(map(mask_from, lobes)))
    if len(kept) > MOST_PROPOSALS:
        del kept[next(iter(kept))]
    return kept[inputs]
