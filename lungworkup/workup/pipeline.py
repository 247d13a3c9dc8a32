"""One CT from end to end. The panel, scripts and the command line all arrive here."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike

from lungworkup.images.dicom.source import default_title
from lungworkup.images.files import from_sitk
from lungworkup.images.masks import Segment, nodules_in
from lungworkup.images.read import read_ct, read_lobes, read_segments
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume
from lungworkup.nodule.change import change_since
from lungworkup.nodule.measure import Nodule, measure
from lungworkup.nodule.outline import VIEWS, Network, check_inside, outline_at
from lungworkup.nodule.search import find_nodules
from lungworkup.nodule.signs.proposal import read_signs
from lungworkup.pleura.corrections import corrected
from lungworkup.pleura.proposal import propose
from lungworkup.risk.models import ChosenModels, resolve_models, with_predictions
from lungworkup.rules.assess import with_rules
from lungworkup.runtime.loading import quick_import
from lungworkup.schema.annotations import Annotations, check_annotations
from lungworkup.schema.change import kept
from lungworkup.schema.errors import InputError
from lungworkup.schema.facts import Facts, check_facts, facts_by_nodule
from lungworkup.schema.measurements import SOLID_THRESHOLD_HU, check_solid_threshold
from lungworkup.schema.pleura import PleuralFindings
from lungworkup.workup.folder import check_dicom_source, check_writable, write_results

Masks = str | Path | Iterable[str | Path | Segment]


def measure_nodules(
    ct: str | Path | Scan | sitk.Image,
    *,
    at: Iterable[ArrayLike] = (),
    mask: Masks = (),
    out: str | Path | None = None,
    series: str | None = None,
    solid_threshold_hu: float = SOLID_THRESHOLD_HU,
    model: str | Path | Iterable[str | Path] | None = None,
    predictions: bool = True,
    pleura: bool = True,
    cancer: bool = False,
    lobes: str | Path | None = None,
    fissure_points: Iterable[ArrayLike] = (),
    facts: Mapping[str, object] | None = None,
    dicom: bool = False,
    title: str = "",
) -> list[Nodule]:
    """Measure the nodule at each LPS point of `at`, and then each nodule in `mask`. With neither, search the scan.

    With `out`, also write nodules.csv, nodules.seg.nrrd and report.html there. `model` names model files: a
    segmenter or detector replaces the bundled one, and a risk model adds its prediction. `cancer` marks the nodules as
    known or presumed cancer. `lobes`, or three or more `fissure_points`, give fissures that the scan does not show.
    `facts` are for the published rules, such as {"age": 65, "2:lobe": "RUL"}. `dicom` adds DICOM SEG and SR to `out`,
    and `title` heads the report. Raises InputError, before writing anything.
    """
    points = [_point(point) for point in at]
    masks = listed(mask)
    said = _said(cancer, [_point(point) for point in fissure_points])
    check_solid_threshold(solid_threshold_hu)
    check_facts(facts or {})
    models = resolve_models(model, predictions=predictions)
    source = Path(ct) if isinstance(ct, str | Path) else None
    if out is not None:
        inputs = [Path(path) for path in (*masks, source, lobes) if isinstance(path, str | Path)]
        check_writable(Path(out), inputs, dicom=dicom)

    scan = as_scan(ct, series)
    if dicom:
        check_dicom_source(scan)
    lobe_masks = read_lobes(lobes, scan) if lobes else []
    segments = outlines_of(scan, points, masks, models)
    nodules = with_all_findings(
        scan, segments, solid_threshold_hu, models, said=said, facts=facts, pleura=pleura, lobes=lobe_masks
    )
    if out is not None:
        title = title or default_title(scan, source.resolve().name if source else "")
        write_results(scan, nodules, Path(out), title=title, dicom=dicom)
    return nodules


def outlines_of(
    scan: Scan, at: Sequence[ArrayLike], masks: Sequence[str | Path | Segment], models: ChosenModels
) -> list[Segment]:
    points = [_point(point) for point in at]
    for point in points:
        check_inside(scan.hu, point)
    given = [nodule for source_mask in masks for nodule in _nodules_in(source_mask, scan)]
    clicked = [
        clicked_segment(scan, point, f"Nodule {number}", models.segmenter) for number, point in enumerate(points, 1)
    ]
    return clicked + given if points or masks else _searched(scan, models)


def with_all_findings(
    scan: Scan,
    segments: Sequence[Segment],
    solid_threshold_hu: float,
    models: ChosenModels,
    *,
    said: Annotations,
    facts: Mapping[str, object] | None,
    pleura: bool = True,
    lobes: Sequence[Volume] = (),
) -> list[Nodule]:
    nodules = [
        measure(scan, replace(segment, annotations=_merged(segment.annotations, said, own)), solid_threshold_hu)
        for segment, own in zip(segments, facts_by_nodule(facts or {}, len(segments)), strict=True)
    ]
    if pleura:
        nodules = [with_pleura(nodule, propose(scan, nodule.segment, lobes)) for nodule in nodules]
    nodules = [with_predictions(scan, with_signs(scan, nodule), models.risk) for nodule in nodules]
    return assessed(scan, [_noting_repeat(nodule, nodules[:index]) for index, nodule in enumerate(nodules)])


def assessed(scan: Scan, nodules: Sequence[Nodule]) -> list[Nodule]:
    """With their lobes, the published rules, and the change of those whose readings tell of a prior scan."""
    priors = [(nodule.segment.annotations.get("prior"), kept(nodule.findings)) for nodule in nodules]
    return with_rules(scan, nodules, [change_since(prior, now) if prior else None for prior, now in priors])


def listed(mask: Masks) -> list[str | Path | Segment]:
    return [mask] if isinstance(mask, str | Path) else list(mask)


def clicked_segment(scan: Scan, point: Sequence[float], name: str, model: str | Path | None) -> Segment:
    return Segment(name, outline_at(scan.hu, point, _segmenter(model)))


def with_pleura(nodule: Nodule, proposed: PleuralFindings) -> Nodule:
    return replace(nodule, pleura=corrected(proposed, nodule.findings, nodule.segment.annotations))


def with_signs(scan: Scan, nodule: Nodule) -> Nodule:
    return replace(nodule, signs=read_signs(scan.hu, nodule.segment.mask, nodule.pleura, nodule.segment.annotations))


def warm_up(model: str | Path | None) -> None:
    """Loads the network and lets it choose its kernels, so that the first click is like the rest."""
    _warm_up_once(_segmenter(model))  # type: ignore[arg-type]


@lru_cache(maxsize=1)
def _warm_up_once(network: Network) -> None:
    for size, views in VIEWS.items():
        network.logits(np.zeros((size,) * 3), np.zeros(3), views=views)


def _segmenter(model: str | Path | None) -> Network:
    with quick_import():  # torch, only when it is needed
        from lungworkup.nodule.segmenter.inference import load_segmenter

    return load_segmenter(model)


def _nodules_in(mask: str | Path | Segment, scan: Scan) -> list[Segment]:
    segments = [mask] if isinstance(mask, Segment) else read_segments(mask, scan)
    return [nodule for segment in segments for nodule in nodules_in(segment, scan.hu)]


def _searched(scan: Scan, models: ChosenModels) -> list[Segment]:
    found = find_nodules(scan, detector=models.detector, segmenter=models.segmenter)
    return [
        Segment(f"Nodule {number}", detection.mask, annotations={"detection_score": detection.score})
        for number, detection in enumerate(found, 1)
    ]


def as_scan(ct: str | Path | Scan | sitk.Image, series: str | None) -> Scan:
    if isinstance(ct, sitk.Image):
        return Scan(from_sitk(ct))
    return ct if isinstance(ct, Scan) else read_ct(ct, series=series)


def _point(point: ArrayLike) -> list[float]:
    if np.shape(point) != (3,) or not np.isfinite(point).all():
        raise InputError(f"Each point must be three finite numbers, and {point!r} is not.")
    return np.asarray(point, float).tolist()


def _said(cancer: bool, fissure_points: list[list[float]]) -> Annotations:
    annotations: Annotations = {"cancer": True} if cancer else {}
    if fissure_points:
        if np.linalg.matrix_rank(np.subtract(fissure_points, fissure_points[0]), tol=1) < 2:
            raise InputError("A fissure needs at least three points that are not in one line.")
        annotations["fissure_points"] = fissure_points
    return annotations


def _merged(stored: Annotations, said: Annotations, facts: Facts) -> Annotations:
    check_annotations(stored)
    merged = stored | said
    if facts:
        merged["facts"] = stored.get("facts", {}) | facts
    return merged


def _noting_repeat(nodule: Nodule, earlier: list[Nodule]) -> Nodule:
    for other in earlier:
        if nodule.findings.is_same_nodule(other.findings):
            cautions = (*nodule.findings.cautions, f"This is the same nodule as '{other.name}'.")
            return replace(nodule, findings=replace(nodule.findings, cautions=cautions))
    return nodule
