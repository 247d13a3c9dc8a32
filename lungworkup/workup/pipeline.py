"""The one work-up of a scan's outlines. The panel, scripts, the command line and batches all call `work_up`."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import SimpleITK as sitk

from lungworkup.anatomy.lungs import lungs_of
from lungworkup.images.masks import Segment, fingerprint
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume
from lungworkup.nodule.change import change_since
from lungworkup.nodule.measure import Nodule, measure
from lungworkup.nodule.signs.proposal import read_signs
from lungworkup.pleura.corrections import corrected
from lungworkup.pleura.proposal import propose
from lungworkup.pleura.single_tags import rejected_feet
from lungworkup.risk.models import with_predictions
from lungworkup.rules.assess import with_rules
from lungworkup.rules.exam import Reading, is_unreviewed
from lungworkup.rules.primary import with_most_suspicious_marked
from lungworkup.schema.annotations import OF_THE_MEASUREMENTS, Annotations, check_annotations, with_facts
from lungworkup.schema.change import kept
from lungworkup.schema.facts import (
    PATIENT_FACTS,
    check_facts,
    check_lobe,
    checked_facts,
    facts_by_nodule,
    of_the_patient,
)
from lungworkup.schema.measurements import SOLID_THRESHOLD_HU, check_solid_threshold
from lungworkup.schema.pleura import PleuralFindings
from lungworkup.workup.memo import Memo, identity
from lungworkup.workup.prompts import Point
from lungworkup.workup.result import Workup


@dataclass(frozen=True, kw_only=True)
class WorkupOptions:
    """What is said of all of a scan's nodules. What is said of one is in its segment's annotations.

    `lobes_near`, with an entry for each segment, stands in for `lobes`. `memo` may hold results of earlier calls.
    """

    solid_threshold_hu: float = SOLID_THRESHOLD_HU
    risk_models: Sequence[Path] = ()
    site: str = ""
    cancer: bool = False
    facts: Mapping[str, object] = field(default_factory=dict)
    pleura: bool = True
    lobes: Sequence[Volume] = ()
    lobes_near: Sequence[Sequence[Volume]] = ()
    fissure_points: Sequence[Point] = ()
    is_reviewed: bool = False
    undecided_mm: Sequence[float] = ()
    memo: Memo = field(default_factory=Memo)

    def __post_init__(self) -> None:
        check_solid_threshold(self.solid_threshold_hu)
        check_facts(self.facts)


def work_up(scan: Scan, segments: Sequence[Segment], options: WorkupOptions) -> Workup:
    """Measure each outline, examine its pleura and CT signs, and apply the risk models and the published rules."""
    facts = facts_by_nodule(options.facts, len(segments))
    lobes_near = options.lobes_near or [options.lobes] * len(segments)
    # Whoever gives an outline means that nodule. A search also lists granulomas and lymph nodes.
    is_search = any("detection_score" in segment.annotations for segment in segments)
    by_default: Annotations = {"cancer": True} if options.cancer and not is_search else {}
    fissure: Annotations = {"fissure_points": options.fissure_points} if options.fissure_points else {}

    nodules: list[Nodule] = []
    proposals: list[PleuralFindings] = []

    def examined(nodule: Nodule, lobes: Sequence[Volume]) -> Nodule:
        if options.pleura:
            proposals.append(proposed_pleura(scan, nodule.segment, lobes, options.memo))
            nodule = with_pleura(nodule, proposals[-1])
        return with_signs(scan, nodule, options.memo)

    for segment, own_facts, lobes in zip(segments, facts, lobes_near, strict=True):
        check_annotations(segment.annotations)
        annotated = replace(segment, annotations=with_facts(by_default | segment.annotations | fissure, own_facts))
        nodule = measured(scan, annotated, options)
        # A lobe that came with the outline or from a table is only set aside, so that its scan can still be read.
        if own_facts.get("lobe") != segment.annotations.get("facts", {}).get("lobe"):
            check_lobe(own_facts.get("lobe"), nodule["side"], nodule.name)
        with ThreadPoolExecutor(1) as beside:  # numpy, scipy and torch let threads run at once
            pending = beside.submit(examined, nodule, lobes)
            # A batch allows each of its processes one thread, since together they fill the cores.
            if sitk.ProcessObject.GetGlobalDefaultNumberOfThreads() == 1:
                pending.result()
            nodule = with_predictions(scan, nodule, pending.result, options.risk_models, options.site)
        if options.is_reviewed and is_unreviewed(nodule):
            nodule = _marked_as_reviewed(nodule)
        nodules.append(_noting_repeat(nodule, nodules))

    if options.cancer and is_search:
        nodules = with_most_suspicious_marked(nodules)
        if options.pleura:  # which has more to say of a cancer
            nodules = list(map(with_pleura, nodules, proposals))
    return Workup(assessed(scan, nodules), scan_cautions(scan), _reading(scan, nodules, options))


def scan_cautions(scan: Scan) -> list[str]:
    """Sentences about the whole scan: where a nodule could be without being seen."""
    return list(filter(None, [lungs_of(scan).coverage_caution, scan.interpolation_caution(scan.hu)]))


def measured(scan: Scan, segment: Segment, options: WorkupOptions) -> Nodule:
    check_annotations(segment.annotations)
    edited = segment.solid if segment.solid and fingerprint(segment.solid) != segment.solid_found_as else None
    said = [segment.annotations.get(name) for name in OF_THE_MEASUREMENTS]
    inputs = "measure", identity(segment.mask), identity(edited), options.solid_threshold_hu, said
    nodule = options.memo.get(inputs, partial(measure, scan, segment, options.solid_threshold_hu))
    return replace(nodule, segment=replace(nodule.segment, name=segment.name, annotations=segment.annotations))


def proposed_pleura(scan: Scan, segment: Segment, lobes: Sequence[Volume], memo: Memo) -> PleuralFindings:
    """Propose the pleural findings of a measured segment."""
    annotations, masks = segment.annotations, [segment.mask, segment.solid, *lobes]
    said = annotations.get("fissure_points"), annotations.get("lobe_boundary"), rejected_feet(annotations)
    return memo.get(("pleura", list(map(identity, masks)), said), partial(propose, scan, segment, lobes))


def with_pleura(nodule: Nodule, proposed: PleuralFindings) -> Nodule:
    return replace(nodule, pleura=corrected(proposed, nodule.findings, nodule.segment.annotations))


def with_signs(scan: Scan, nodule: Nodule, memo: Memo | None = None) -> Nodule:
    mask, pleura, annotations = nodule.segment.mask, nodule.pleura, nodule.segment.annotations
    inputs = "signs", identity(mask), pleura and pleura.values, annotations.get("ct_signs")
    return replace(nodule, signs=(memo or Memo()).get(inputs, partial(read_signs, scan.hu, mask, pleura, annotations)))


def assessed(scan: Scan, nodules: Sequence[Nodule]) -> list[Nodule]:
    """Add each nodule's lobe and the published rules, and its change if its annotations tell of a prior scan."""
    priors = [(nodule.segment.annotations.get("prior"), kept(nodule.findings)) for nodule in nodules]
    return with_rules(scan, nodules, [change_since(prior, now) if prior else None for prior, now in priors])


def _reading(scan: Scan, nodules: Sequence[Nodule], options: WorkupOptions) -> Reading:
    facts = checked_facts({name: value for name, value in options.facts.items() if name in PATIENT_FACTS})
    for nodule in nodules:
        facts |= of_the_patient(checked_facts(nodule.segment.annotations.get("facts", {})))
    covers_the_lungs = not lungs_of(scan).coverage_caution
    return Reading(facts, options.is_reviewed, covers_the_lungs, scan.slice_thickness_mm, options.undecided_mm)


def _marked_as_reviewed(nodule: Nodule) -> Nodule:
    return replace(nodule, segment=replace(nodule.segment, annotations=nodule.segment.annotations | {"reviewed": True}))


def _noting_repeat(nodule: Nodule, earlier: list[Nodule]) -> Nodule:
    for other in earlier:
        if nodule.findings.is_same_nodule(other.findings):
            return nodule.with_caution(f"This is the same nodule as '{other.name}'.")
    return nodule
