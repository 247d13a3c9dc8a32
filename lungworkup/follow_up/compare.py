"""Two CTs of one patient from end to end. The panel, scripts and the command line all arrive here."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path

import SimpleITK as sitk
from numpy.typing import ArrayLike

from lungworkup.follow_up.pairing import Link, link_nodules
from lungworkup.follow_up.registration import register
from lungworkup.follow_up.result import FollowUp, Pair
from lungworkup.images.dicom.source import have_different_patient_ids, study_date
from lungworkup.images.masks import Segment, on_grid
from lungworkup.images.scan import Scan
from lungworkup.nodule.change import change_since
from lungworkup.nodule.measure import Nodule, measure
from lungworkup.risk.models import resolve_models
from lungworkup.schema.change import Prior, check_days, kept
from lungworkup.schema.errors import InputError
from lungworkup.schema.facts import check_facts
from lungworkup.schema.measurements import SOLID_THRESHOLD_HU, check_solid_threshold
from lungworkup.workup.folder import check_dicom_source, check_writable, write_results
from lungworkup.workup.pipeline import Masks, as_scan, clicked_segment, listed, outlines_of, with_all_findings

GOOD_AGREEMENT = 0.4


@dataclass(frozen=True)
class Linked:
    """Each scan's outlines, with those at the end that were made to complete a pair."""

    prior: list[Segment]
    current: list[Segment]
    links: list[Link]
    cautions: list[str]


def compare_scans(
    prior: str | Path | Scan | sitk.Image,
    current: str | Path | Scan | sitk.Image,
    *,
    days: float | None = None,
    at: Iterable[ArrayLike] = (),
    mask: Masks = (),
    prior_at: Iterable[ArrayLike] = (),
    prior_mask: Masks = (),
    out: str | Path | None = None,
    series: str | None = None,
    prior_series: str | None = None,
    solid_threshold_hu: float = SOLID_THRESHOLD_HU,
    model: str | Path | Iterable[str | Path] | None = None,
    predictions: bool = True,
    cancer: bool = False,
    facts: Mapping[str, object] | None = None,
    dicom: bool = False,
    title: str = "",
) -> FollowUp:
    """Register the scans, pair their nodules, and measure each one's change.

    A nodule given on one scan is outlined on the other. With none given, both scans are searched. `days` between
    the scans comes from their DICOM dates by default. The rest is as for `measure_nodules`, and so is what `out`
    gets, with follow-up.csv and prior.seg.nrrd as well.
    """
    given = (list(prior_at), listed(prior_mask)), (list(at), listed(mask))
    check_solid_threshold(solid_threshold_hu)
    check_facts(facts or {})
    models = resolve_models(model, predictions=predictions)
    if out is not None:
        inputs = [path for path in (prior, current, *given[0][1], *given[1][1]) if isinstance(path, str | Path)]
        check_writable(Path(out), map(Path, inputs), dicom=dicom, follow_up=True)
    scans = as_scan(prior, prior_series), as_scan(current, series)
    if dicom:
        check_dicom_source(scans[1])
    days = days_between(*scans, days)
    is_search = not any(points or masks for points, masks in given)
    before, after = (
        outlines_of(scan, points, masks, models) if points or masks or is_search else []
        for scan, (points, masks) in zip(scans, given, strict=True)
    )
    linked = link_scans(*scans, before, after, models.segmenter)
    cautions = list(linked.cautions)
    if (given[0][1] and len(linked.current) > len(after)) or (given[1][1] and len(linked.prior) > len(before)):
        cautions.append("A given outline is compared with an automatic one, and the way of drawing alters volume.")
    earlier = [measure(scans[0], segment, solid_threshold_hu) for segment in linked.prior]
    segments = [
        replace(segment, annotations=segment.annotations | {"prior": _prior(link, earlier, days)})
        for segment, link in zip(linked.current, linked.links, strict=False)
    ]
    nodules = with_all_findings(
        scans[1], segments, solid_threshold_hu, models, said={"cancer": True} if cancer else {}, facts=facts
    )
    follow_up = FollowUp(scans[0], days, pairs_of(linked.links, earlier, nodules, days), cautions)
    if out is not None:
        write_results(scans[1], nodules, Path(out), title=title, dicom=dicom, follow_up=follow_up)
    return follow_up


def days_between(prior: Scan, current: Scan, stated: float | None) -> float:
    if stated is not None:
        check_days(stated)
        return float(stated)
    before, after = study_date(prior), study_date(current)
    if not (before and after):
        raise InputError("The scans do not both have a DICOM study date, so give the days between them (--days).")
    if before > after:
        raise InputError("The prior scan is dated after the current one, so swap them.")
    if before == after:
        raise InputError("The scans have the same date, as after anonymising, so give the days between them (--days).")
    return float((after - before).days)


def link_scans(
    prior: Scan, current: Scan, before: Sequence[Segment], after: Sequence[Segment], segmenter: str | Path | None
) -> Linked:
    registration = register(prior, current)
    masks = [on_grid(segment, prior.hu) for segment in before], [on_grid(segment, current.hu) for segment in after]
    links = link_nodules(
        (prior, current), masks, registration, lambda scan, at: clicked_segment(scan, at.tolist(), "", segmenter).mask
    )
    segments = list(before), list(after)
    partners = {link.prior: link.current for link in links}, {link.current: link.prior for link in links}
    for own, other, outlines, partner in zip(segments, (after, before), masks, partners, strict=True):
        for index in range(len(own), len(outlines)):
            names = chain([other[partner[index] or 0].name], (f"Nodule {number}" for number in count(index + 1)))
            own.append(Segment(next(name for name in names if all(s.name != name for s in own)), outlines[index]))
    cautions = []
    if have_different_patient_ids(prior, current):
        cautions.append("The scans have different patient IDs.")
    if registration.agreement < GOOD_AGREEMENT:
        cautions.append(f"Only {registration.agreement:.0%} of the lung matched clearly, so check each pair.")
    return Linked(*segments, links, cautions)


def pairs_of(links: Sequence[Link], earlier: Sequence[Nodule], nodules: Sequence[Nodule], days: float) -> list[Pair]:
    pairs = []
    for link in links:
        prior = None if link.prior is None else earlier[link.prior]
        current = None if link.current is None else nodules[link.current]
        change = change_since(_prior(link, earlier, days), kept(current.findings) if current else None)
        name = current.name if current else f"Prior {prior.name if prior else ''}"
        pairs.append(Pair(name, prior, current, change, link))
    return pairs


def _prior(link: Link, earlier: Sequence[Nodule], days: float) -> Prior:
    values = None if link.prior is None else kept(earlier[link.prior].findings)
    return {"days": days, "values": values, "why_not_compared": link.why_not_compared}
