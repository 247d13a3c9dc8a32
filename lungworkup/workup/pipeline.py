"""The one work-up of a scan's outlines. The panel, scripts, the command line and batches all call `work_up`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from lungworkup.anatomy.lungs import lungs_of
from lungworkup.images.masks import Segment
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume
from lungworkup.nodule.change import change_since
from lungworkup.nodule.measure import Nodule, measure
from lungworkup.nodule.signs.proposal import read_signs
from lungworkup.pleura.corrections import corrected
from lungworkup.pleura.proposal import propose
from lungworkup.risk.models import with_predictions
from lungworkup.rules.assess import with_rules
from lungworkup.rules.exam import Reading, is_unreviewed
from lungworkup.rules.primary import with_most_suspicious_marked
from lungworkup.schema.annotations import Annotations, check_annotations, with_facts
from lungworkup.schema.change import kept
from lungworkup.schema.facts import PATIENT_FACTS, check_facts, checked_facts, facts_by_nodule, of_the_patient
from lungworkup.schema.measurements import SOLID_THRESHOLD_HU, check_solid_threshold
from lungworkup.schema.pleura import PleuralFindings
from lungworkup.workup.prompts import Point
from lungworkup.workup.result import Workup

PleuraProposer = Callable[[Segment], PleuralFindings]


@dataclass(frozen=True, kw_only=True)
class WorkupOptions:
    """What is said of all of a scan's nodules. What is said of one is in its segment's annotations."""

    solid_threshold_hu: float = SOLID_THRESHOLD_HU
    risk_models: Sequence[Path] = ()
    site: str = ""
    cancer: bool = False
    facts: Mapping[str, object] = field(default_factory=dict)
    pleura: bool = True
    lobes: Sequence[Volume] = ()
    fissure_points: Sequence[Point] = ()
    is_reviewed: bool = False

    def __post_init__(self) -> None:
        check_solid_threshold(self.solid_threshold_hu)
        check_facts(self.facts)


def work_up(
    scan: Scan, segments: Sequence[Segment], options: WorkupOptions, proposers: Sequence[PleuraProposer] = ()
) -> Workup:
    """Measure each outline, examine its pleura and CT signs, and apply the risk models and the published rules.

    `proposers`, one for each segment, let a caller reuse pleural proposals that it already has.
    """
    facts = facts_by_nodule(options.facts, len(segments))
    afresh: PleuraProposer = partial(propose, scan, lobes=options.lobes)
    pleura_proposers: Sequence[PleuraProposer] = proposers or [afresh] * len(segments)
    # Whoever gives an outline means that nodule. A search also lists granulomas and lymph nodes.
    is_search = any("detection_score" in segment.annotations for segment in segments)
    by_default: Annotations = {"cancer": True} if options.cancer and not is_search else {}
    fissure: Annotations = {"fissure_points": options.fissure_points} if options.fissure_points else {}

    nodules: list[Nodule] = []
    proposals: list[PleuralFindings] = []
    for segment, own_facts, proposer in zip(segments, facts, pleura_proposers, strict=True):
        check_annotations(segment.annotations)
        annotated = replace(segment, annotations=with_facts(by_default | segment.annotations | fissure, own_facts))
        nodule = measure(scan, annotated, options.solid_threshold_hu)
        if options.pleura:
            proposals.append(proposer(nodule.segment))
            nodule = with_pleura(nodule, proposals[-1])
        nodule = with_predictions(scan, with_signs(scan, nodule), options.risk_models, options.site)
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


def with_pleura(nodule: Nodule, proposed: PleuralFindings) -> Nodule:
    return replace(nodule, pleura=corrected(proposed, nodule.findings, nodule.segment.annotations))


def with_signs(scan: Scan, nodule: Nodule) -> Nodule:
    return replace(nodule, signs=read_signs(scan.hu, nodule.segment.mask, nodule.pleura, nodule.segment.annotations))


def assessed(scan: Scan, nodules: Sequence[Nodule]) -> list[Nodule]:
    """Add each nodule's lobe and the published rules, and its change if its annotations tell of a prior scan."""
    priors = [(nodule.segment.annotations.get("prior"), kept(nodule.findings)) for nodule in nodules]
    return with_rules(scan, nodules, [change_since(prior, now) if prior else None for prior, now in priors])


def _reading(scan: Scan, nodules: Sequence[Nodule], options: WorkupOptions) -> Reading:
    facts = checked_facts({name: value for name, value in options.facts.items() if name in PATIENT_FACTS})
    for nodule in nodules:
        facts |= of_the_patient(checked_facts(nodule.segment.annotations.get("facts", {})))
    return Reading(facts, options.is_reviewed, not lungs_of(scan).coverage_caution, scan.slice_thickness_mm)


def _marked_as_reviewed(nodule: Nodule) -> Nodule:
    return replace(nodule, segment=replace(nodule.segment, annotations=nodule.segment.annotations | {"reviewed": True}))


def _noting_repeat(nodule: Nodule, earlier: list[Nodule]) -> Nodule:
    for other in earlier:
        if nodule.findings.is_same_nodule(other.findings):
            cautions = (*nodule.findings.cautions, f"This is the same nodule as '{other.name}'.")
            return replace(nodule, findings=replace(nodule.findings, cautions=cautions))
    return nodule
