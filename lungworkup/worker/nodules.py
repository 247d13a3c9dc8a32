"""The worker's actions on nodules."""

from collections.abc import Iterable
from pathlib import Path
from weakref import WeakKeyDictionary

from lungworkup.anatomy.lungs import lungs_of
from lungworkup.images.dicom.series import read_headers
from lungworkup.images.dicom.source import default_title
from lungworkup.images.masks import Segment, nodules_in
from lungworkup.images.scan import Scan
from lungworkup.nodule import measure as measuring
from lungworkup.nodule.measure import Nodule
from lungworkup.pleura.proposal import propose
from lungworkup.radiomics.extract import extract_radiomics
from lungworkup.risk.models import load_risk_model, resolve_models, with_predictions
from lungworkup.schema.annotations import check_annotations
from lungworkup.schema.jobs import Job, PackedSegment, Reply
from lungworkup.schema.pleura import PleuralFindings
from lungworkup.worker.packing import mask_from, packed_nodule, segment_from
from lungworkup.workup.folder import check_dicom_source, write_results
from lungworkup.workup.pipeline import assessed, clicked_segment, warm_up, with_pleura, with_signs

# Kept by their inputs, so that dragging a line or stating a fact is instant.
_proposals: WeakKeyDictionary[Scan, dict[str, PleuralFindings]] = WeakKeyDictionary()
MOST_PROPOSALS = 40


def prepare(scan: Scan, job: Job) -> Reply:
    """Find the lungs, and with the key `model` load the networks too."""
    if "model" in job:
        warm_up(job["model"])
        for path in resolve_models(None).risk:
            load_risk_model(path)
    lungs_of(scan)
    return {}


def outline(scan: Scan, job: Job) -> Reply:
    return _reply(scan, _measured(scan, job, [clicked_segment(scan, job["point"], "", job.get("model"))]))


def adopt(scan: Scan, job: Job) -> Reply:
    """Split `segments` into nodules."""
    parts = [part for segment in map(segment_from, job["segments"]) for part in nodules_in(segment, scan.hu)]
    return _reply(scan, _measured(scan, job, parts))


def measure(scan: Scan, job: Job) -> Reply:
    return _reply(scan, _measured(scan, job, map(segment_from, job["segments"])))


def pleura(scan: Scan, job: Job) -> Reply:
    return _reply(scan, _with_pleuras(scan, job))


def write(scan: Scan, job: Job) -> Reply:
    """`arguments` may name `dicom_files`, the scan's source, to have DICOM SEG and SR as well."""
    dicom = take_dicom_files(scan, job)
    title = default_title(scan, job["title"])
    write_results(scan, assessed(scan, worked_up(scan, job)), Path(job["out"]), title=title, dicom=dicom)
    return {}


def radiomics(scan: Scan, job: Job) -> Reply:
    """`arguments` are keywords of `extract_radiomics`."""
    segments = list(map(segment_from, job["segments"]))
    rows = extract_radiomics(scan, segments, solid_threshold_hu=job["solid_threshold_hu"], **job["arguments"])
    return {"result": [vars(row) for row in rows]}


def take_dicom_files(scan: Scan, job: Job) -> bool:
    """Whether the job asks for DICOM."""
    if (paths := job.get("arguments", {}).get("dicom_files")) is not None:
        scan.files = dicom_files_among(paths)
        check_dicom_source(scan)
    return paths is not None


def dicom_files_among(paths: list[str]) -> list[Path]:
    """A scene's volume may have been saved in another format since it was loaded."""
    return list(dict.fromkeys(one.path for one in read_headers(map(Path, paths))))


def worked_up(scan: Scan, job: Job) -> list[Nodule]:
    """With the predictions of the bundled model, and of the job's `risk_models`."""
    models = resolve_models(job.get("risk_models")).risk
    return [with_predictions(scan, nodule, models) for nodule in examined(scan, job)]


def examined(scan: Scan, job: Job) -> list[Nodule]:
    """The job's segments, measured, and with their pleura and signs."""
    return [with_signs(scan, nodule) for nodule in _with_pleuras(scan, job)]


def _with_pleuras(scan: Scan, job: Job) -> list[Nodule]:
    nodules = _measured(scan, job, map(segment_from, job["segments"]))
    return [_with_pleura(scan, *pair) for pair in zip(nodules, job["segments"], strict=True)]


def _measured(scan: Scan, job: Job, segments: Iterable[Segment]) -> list[Nodule]:
    return [measuring.measure(scan, segment, job["solid_threshold_hu"]) for segment in segments]


def _reply(scan: Scan, nodules: list[Nodule]) -> Reply:
    return {"nodules": [packed_nodule(scan, nodule) for nodule in nodules]}


def _with_pleura(scan: Scan, nodule: Nodule, packed: PackedSegment) -> Nodule:
    check_annotations(packed["annotations"])
    lobes, points = packed.get("lobes", []), packed["annotations"].get("fissure_points")
    inputs = repr([packed["mask"], packed["solid"], nodule["solid_threshold_hu"], lobes, points])
    kept = _proposals.setdefault(scan, {})
    kept[inputs] = kept.pop(inputs) if inputs in kept else propose(scan, nodule.segment, list(map(mask_from, lobes)))
    if len(kept) > MOST_PROPOSALS:
        del kept[next(iter(kept))]
    return with_pleura(nodule, kept[inputs])
