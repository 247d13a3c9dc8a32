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
from lungworkup.nodule.measure import Nodule
from lungworkup.nodule.outline import warm_up
from lungworkup.radiomics.extract import extract_radiomics
from lungworkup.risk.models import load_risk_model, resolve_models
from lungworkup.schema.jobs import Job, Reply
from lungworkup.worker.packing import mask_from, packed_nodule, segment_from
from lungworkup.workup.folder import check_dicom_source, write_results
from lungworkup.workup.memo import Memo
from lungworkup.workup.outlines import corrected_segment, nodules_of_mask, outline_prompt, segmenter
from lungworkup.workup.pipeline import WorkupOptions, measured, proposed_pleura, scan_cautions, with_pleura, work_up
from lungworkup.workup.prompts import Click, Correction, Line, Mask
from lungworkup.workup.result import Workup

_memos: WeakKeyDictionary[Scan, Memo] = WeakKeyDictionary()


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
    return _reply(scan, measured_all(scan, job, [outline_prompt(scan, prompt, model=job.get("model"))]))


def correct(scan: Scan, job: Job) -> Reply:
    """Correct the job's one segment at `point`. The argument `include` says which way."""
    (segment,) = segments_of(job)
    correction = Correction(job["point"], job["arguments"]["include"])
    return _reply(scan, measured_all(scan, job, [corrected_segment(scan, segment, correction, job.get("model"))]))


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
    return _reply(scan, measured_all(scan, job, nodules)) | {"result": left_out}


def measure(scan: Scan, job: Job) -> Reply:
    return _reply(scan, measured_all(scan, job, segments_of(job)))


def pleura(scan: Scan, job: Job) -> Reply:
    (segment,), options = segments_of(job), options_of(scan, job, predictions=False)
    nodule = measured(scan, segment, options)
    proposed = proposed_pleura(scan, nodule.segment, options.lobes_near[0], options.memo)
    return _reply(scan, [with_pleura(nodule, proposed)])


def write(scan: Scan, job: Job) -> Reply:
    """Write the results. The argument `dicom_files`, the scan's source, adds DICOM SEG and SR."""
    dicom = take_dicom_files(scan, job)
    title = default_title(scan, job["title"])
    write_results(scan, worked_up(scan, job), Path(job["out"]), title=title, dicom=dicom)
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


def worked_up(scan: Scan, job: Job, *, predictions: bool = True) -> Workup:
    return work_up(scan, segments_of(job), options_of(scan, job, predictions=predictions))


def options_of(scan: Scan, job: Job, *, predictions: bool = True) -> WorkupOptions:
    return WorkupOptions(
        solid_threshold_hu=job["solid_threshold_hu"],
        risk_models=resolve_models(job.get("risk_models")).risk if predictions else [],
        facts=job.get("facts", {}),
        lobes_near=[list(map(mask_from, packed.get("lobes", []))) for packed in job.get("segments", [])],
        is_reviewed=True,
        undecided_mm=job.get("undecided_mm", ()),
        memo=_memos.setdefault(scan, Memo()),
    )


def measured_all(scan: Scan, job: Job, segments: Iterable[Segment]) -> list[Nodule]:
    options = options_of(scan, job, predictions=False)
    return [measured(scan, segment, options) for segment in segments]


def _reply(scan: Scan, nodules: list[Nodule]) -> Reply:
    return {"nodules": [packed_nodule(scan, nodule) for nodule in nodules]}
