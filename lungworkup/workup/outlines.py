"""Outlines from a user's prompts, or from a search of the scan."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from lungworkup.anatomy.lobes import lobe_at
from lungworkup.anatomy.lungs import lungs_of
from lungworkup.anatomy.side import side_of
from lungworkup.images.masks import Segment, fingerprint, nodules_in, on_grid
from lungworkup.images.read import read_tumours
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array, Volume
from lungworkup.nodule import outline
from lungworkup.nodule.outline_corrections import corrected_outline
from lungworkup.nodule.search import Detection, find_nodules
from lungworkup.risk.models import ChosenModels
from lungworkup.runtime.loading import quick_import
from lungworkup.schema.errors import InputError, NoNoduleError
from lungworkup.workup.prompts import Click, Correction, Line, Mask, Point, Prompt

ModelFile = str | Path | None


def outlines_of(
    scan: Scan, prompts: Sequence[Prompt], models: ChosenModels, corrections: Sequence[Correction] = ()
) -> list[Segment]:
    """Outline each click and line, and then take each mask's nodules. With no prompt, search the scan.

    Each of `corrections` goes to the outline that is nearest to its point.
    """
    segments = _prompted(scan, prompts, models) if prompts else _searched(scan, models)
    return with_corrections(scan, segments, corrections, models.segmenter)


def _searched(scan: Scan, models: ChosenModels) -> list[Segment]:
    found = find_nodules(scan, detector=models.detector, segmenter=models.segmenter)
    return [segment_of(detection, f"Nodule {number}") for number, detection in enumerate(found, 1)]


def _prompted(scan: Scan, prompts: Sequence[Prompt], models: ChosenModels) -> list[Segment]:
    # Bad masks, and points outside the image, are refused before the network takes its time to load.
    drawn = [prompt for prompt in prompts if not isinstance(prompt, Mask)]
    for prompt in drawn:
        outline.check_inside(scan.hu, _middle(prompt))
    given = [(mask, nodules_of_mask(scan, mask)) for mask in prompts if isinstance(mask, Mask)]
    if drawn:
        _load_beside_the_anatomy(scan, _middle(drawn[0]), models.segmenter)

    segments = []
    for number, prompt in enumerate(drawn, 1):
        outlined = outline_prompt(scan, prompt, f"Nodule {number}", models.segmenter)
        segments += with_corrections(scan, [outlined], prompt.corrections, models.segmenter)
    for mask, nodules in given:
        segments += with_corrections(scan, nodules, mask.corrections, models.segmenter)
    return segments


def _load_beside_the_anatomy(scan: Scan, point: Array, model: ModelFile) -> None:
    """Find the lungs and a point's lobe, which are kept for later, in the second that torch takes to load."""

    def find_anatomy() -> None:
        lungs_of(scan).require_lung(point)
        if side := side_of(scan.hu, point):
            lobe_at(scan, point, side)

    with ThreadPoolExecutor(1) as beside:
        found = beside.submit(find_anatomy)
        segmenter(model)
        found.result()


def outline_prompt(scan: Scan, prompt: Click | Line, name: str = "", model: ModelFile = None) -> Segment:
    """Outline the nodule under a click or along a line, before any correction."""
    _check_in_the_chest(scan, prompt)
    if isinstance(prompt, Line):
        return automatic_segment(name, outline.outline_across(scan.hu, prompt.start, prompt.end, segmenter(model)))
    try:
        return automatic_segment(name, outline.outline_at(scan.hu, prompt.point, segmenter(model)))
    except NoNoduleError as error:
        offer = "if a tumour is there, a line from edge to edge (`across`) always outlines it"
        raise NoNoduleError(f"{str(error).rstrip('.')}; {offer}.") from None


def with_corrections(
    scan: Scan, segments: Sequence[Segment], corrections: Sequence[Correction], model: ModelFile
) -> list[Segment]:
    """Apply each correction in turn to the outline that is nearest to its point."""
    segments = list(segments)
    for correction in corrections:
        if not segments:
            raise InputError("There is no outline to correct, so give a line across the tumour with `across`.")
        nearest = int(np.argmin([distance_mm(segment.mask, correction.point) for segment in segments]))
        segments[nearest] = corrected_segment(scan, segments[nearest], correction, model)
    return segments


def corrected_segment(scan: Scan, segment: Segment, correction: Correction, model: ModelFile = None) -> Segment:
    """Apply one correction. The segment's annotations keep it, so that later ones leave it true."""
    outline.check_inside(scan.hu, correction.point)
    history = [*segment.annotations.get("corrections", []), [*map(float, correction.point), int(correction.include)]]
    mask = corrected_outline(scan.hu, on_grid(segment, scan.hu), history, segmenter(model))
    annotations = segment.annotations | {"corrections": history}
    if is_automatic(segment):
        annotations["outlined_as"] = fingerprint(mask)
    return replace(segment, mask=mask, annotations=annotations)


def nodules_of_mask(scan: Scan, mask: Mask) -> list[Segment]:
    """The mask's chosen segments on the CT's voxels, each split if it covers several nodules."""
    chosen = [mask.source] if isinstance(mask.source, Segment) else read_tumours(mask.source, scan, mask.segment)
    nodules = [nodule for segment in chosen for nodule in nodules_in(segment, scan.hu)]
    for nodule in nodules:
        lungs_of(scan).require_lung(nodule.mask.corners().mean(axis=0))
    return nodules


def automatic_segment(name: str, mask: Volume) -> Segment:
    return Segment(name, mask, annotations={"outlined_as": fingerprint(mask)})


def is_automatic(segment: Segment) -> bool:
    """Whether the segmenter drew the outline, and nobody has painted on it since."""
    return segment.annotations.get("outlined_as") == fingerprint(segment.mask)


def segment_of(detection: Detection, name: str = "") -> Segment:
    segment = automatic_segment(name, detection.mask)
    return replace(segment, annotations=segment.annotations | {"detection_score": detection.score})


def segmenter(model: ModelFile) -> outline.Network:
    with quick_import():  # torch, only when it is needed
        from lungworkup.nodule.segmenter.inference import load_segmenter

    return load_segmenter(model)


def _check_in_the_chest(scan: Scan, prompt: Click | Line) -> None:
    outline.check_inside(scan.hu, _middle(prompt))
    lungs_of(scan).require_lung(_middle(prompt))


def _middle(prompt: Click | Line) -> Array:
    return np.mean([prompt.point] if isinstance(prompt, Click) else [prompt.start, prompt.end], axis=0)


def distance_mm(mask: Volume, point: Point) -> float:
    return float(np.linalg.norm(mask.to_physical(np.argwhere(mask.array)) - point, axis=1).min())
