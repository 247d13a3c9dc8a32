"""Compares two CTs of one patient. The panel, scripts and the command line all call `work_up_follow_up`."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from lungworkup.anatomy.lungs import lungs_of
from lungworkup.follow_up.page import write_follow_up
from lungworkup.follow_up.pairing import LEAST_DICE, Link, link_nodules
from lungworkup.follow_up.parting import parted, told_apart
from lungworkup.follow_up.registration import register
from lungworkup.follow_up.result import FollowUp, Pair
from lungworkup.images.dicom.source import have_different_patient_ids, study_date
from lungworkup.images.errors import SegmentChoiceError
from lungworkup.images.masks import Segment, dice, fingerprint, on_grid
from lungworkup.images.read import CtSource, MaskSource, read_ct, read_lobes, read_tumours
from lungworkup.images.scan import Scan
from lungworkup.images.segment_choice import SegmentNames
from lungworkup.images.volume import Array, Volume
from lungworkup.nodule.change import change_since
from lungworkup.nodule.measure import Nodule, measure
from lungworkup.risk.models import resolve_models
from lungworkup.schema.change import Prior, check_days, kept, prior_record
from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import SOLID_THRESHOLD_HU
from lungworkup.workup.folder import check_dicom_source, check_writable
from lungworkup.workup.outlines import automatic_segment, is_automatic, outline_prompt, outlines_of, with_corrections
from lungworkup.workup.pipeline import WorkupOptions, work_up
from lungworkup.workup.prompts import (
    Click,
    Correction,
    Mask,
    Masks,
    Point,
    Prompt,
    checked_fissure,
    corrections_from,
    files_of,
    prompts_from,
)

GOOD_AGREEMENT = 0.4
SAME_OUTLINE_DICE = 0.5
UNLIKE_OUTLINES = "A given outline is compared with an automatic one, and the way of drawing alters volume."


@dataclass(frozen=True)
class Linked:
    """Both scans' outlines and their links. Outlines that were made to complete a pair come last."""

    prior: list[Segment]
    current: list[Segment]
    links: list[Link]
    cautions: list[str]


def compare_scans(
    prior: CtSource,
    current: CtSource,
    *,
    days: float | None = None,
    at: Iterable[ArrayLike | Prompt] = (),
    across: Iterable[ArrayLike] = (),
    mask: Masks = (),
    segment: SegmentNames = None,
    include: Iterable[ArrayLike] = (),
    exclude: Iterable[ArrayLike] = (),
    prior_at: Iterable[ArrayLike | Prompt] = (),
    prior_across: Iterable[ArrayLike] = (),
    prior_mask: Masks = (),
    prior_segment: SegmentNames = None,
    prior_include: Iterable[ArrayLike] = (),
    prior_exclude: Iterable[ArrayLike] = (),
    out: str | Path | None = None,
    series: str | None = None,
    prior_series: str | None = None,
    solid_threshold_hu: float = SOLID_THRESHOLD_HU,
    model: str | Path | Iterable[str | Path] | None = None,
    predictions: bool = True,
    site: str = "",
    pleura: bool = True,
    cancer: bool = False,
    lobes: MaskSource | None = None,
    fissure_points: Iterable[ArrayLike] = (),
    facts: Mapping[str, object] | None = None,
    dicom: bool = False,
    title: str = "",
) -> FollowUp:
    """Register the scans, pair their nodules, and measure each one's change.

    A nodule given on one scan is outlined on the other. With none given, both scans are searched. `days` between
    the scans comes from their DICOM dates by default. The rest is as for `measure_nodules`, and so is what `out`
    gets, with follow-up.csv and prior.seg.nrrd as well.
    """
    if not mask and prior_mask and prior_segment is None:
        segment, prior_segment = None, segment
    prompts = prompts_from(at, across, mask, segment)
    prior_prompts = prompts_from(prior_at, prior_across, prior_mask, prior_segment)
    corrections, prior_corrections = corrections_from(include, exclude), corrections_from(prior_include, prior_exclude)
    models = resolve_models(model, predictions=predictions)
    options = WorkupOptions(
        solid_threshold_hu=solid_threshold_hu,
        risk_models=models.risk,
        site=site,
        cancer=cancer,
        facts=facts or {},
        pleura=pleura,
        fissure_points=checked_fissure(fissure_points),
    )
    if out is not None:
        inputs = [Path(path) for path in (prior, current, lobes) if isinstance(path, str | Path)]
        check_writable(Path(out), inputs + files_of([*prior_prompts, *prompts]), dicom=dicom, follow_up=True)

    prior_scan, scan = read_ct(prior, series=prior_series), read_ct(current, series=series)
    if dicom:
        check_dicom_source(scan)
    if lobes is not None:
        options = replace(options, lobes=read_lobes(lobes, scan))
    days = days_between(prior_scan, scan, days)
    is_search = not (prompts or prior_prompts)
    with ThreadPoolExecutor() as pool:  # both are kept for later, and take little longer than one
        list(pool.map(lungs_of, (prior_scan, scan)))

    def outlines(own: Scan, given: list[Prompt], other: list[Prompt], corrected: list[Correction]) -> list[Segment]:
        given = [_with_name_from(other, prompt, own) for prompt in given]
        segments = outlines_of(own, given, models) if given or is_search else []
        return with_corrections(own, segments, corrected, models.segmenter)

    before = outlines(prior_scan, prior_prompts, prompts, prior_corrections)
    after = outlines(scan, prompts, prior_prompts, corrections)
    linked = link_scans(prior_scan, scan, before, after, models.segmenter, prompts=prompts)
    follow_up = work_up_follow_up(prior_scan, scan, linked, days, options)
    if out is not None:
        write_follow_up(scan, follow_up, Path(out), title=title, dicom=dicom)
    return follow_up


def work_up_follow_up(
    prior: Scan,
    current: Scan,
    linked: Linked,
    days: float,
    options: WorkupOptions,
) -> FollowUp:
    """Measure the prior outlines, work up the current ones with what they were before, and pair them."""
    earlier = [measure(prior, segment, options.solid_threshold_hu) for segment in linked.prior]
    segments = list(linked.current)
    for link in linked.links:
        if link.current is not None:
            segment = segments[link.current]
            annotations = segment.annotations | {"prior": _prior(link, earlier, days)}
            segments[link.current] = replace(segment, annotations=annotations)
    workup = work_up(current, segments, options)
    return FollowUp(prior, days, _pairs(linked.links, earlier, workup, days), linked.cautions, workup)


def days_between(prior: Scan, current: Scan, stated: float | None) -> float:
    if stated is not None:
        check_days(stated)
        return float(stated)
    before, after = study_date(prior), study_date(current)
    if not (before and after):
        raise InputError("The scans do not both have a DICOM study date, so give the interval with `days`.")
    if before > after:
        raise InputError("The prior scan is dated after the current one, so swap them.")
    if before == after:
        raise InputError("The scans have the same date, as after anonymising, so give the interval with `days`.")
    return float((after - before).days)


def link_scans(
    prior: Scan,
    current: Scan,
    before: Sequence[Segment],
    after: Sequence[Segment],
    segmenter: str | Path | None,
    *,
    prompts: Sequence[Prompt] | None = None,
) -> Linked:
    """Register the scans and pair their outlines. A nodule without a match is sought on the other scan.

    With the `prompts` that gave `after`, which are none for a search, an automatic outline of two nodules is parted.
    """

    def outline(scan: Scan, point: Array) -> Volume:
        return outline_prompt(scan, Click(point.tolist()), model=segmenter).mask

    registration = register(prior, current)
    prior_masks = [on_grid(segment, prior.hu) for segment in before]
    current_masks = [on_grid(segment, current.hu) for segment in after]
    listed = list(current_masks)
    for clicks in _clicks_in_one_outline(listed, prompts or ()):
        # Where the prior scan shows a nodule for each click, these have since come to touch.
        with suppress(InputError):
            points = registration.to_prior(np.array(list(clicks.values())))
            found = told_apart([outline(prior, point) for point in points], points) or []
            pieces = parted(listed[min(clicks)], found, registration.to_current) if found else None
            for index, piece, earlier_mask in zip(clicks, pieces or (), found, strict=False):
                current_masks[index] = piece
                if all(dice(earlier_mask, known) < LEAST_DICE for known in prior_masks):
                    prior_masks.append(earlier_mask)
    fixed = [index for index, segment in enumerate(after) if prompts is None or not _is_untouched(segment)]
    links = link_nodules((prior, current), (prior_masks, current_masks), registration, outline, fixed)
    after = [
        segment if mask is was else _redrawn(segment, mask)
        for segment, was, mask in zip(after, listed, current_masks, strict=False)
    ]
    pairs = [(link.prior, link.current) for link in links if link.prior is not None and link.current is not None]
    later = _with_counterparts(after, current_masks, {b: before[a].name for a, b in pairs if a < len(before)})
    earlier = _with_counterparts(before, prior_masks, {a: later[b].name for a, b in pairs})
    cautions = []
    if have_different_patient_ids(prior, current):
        cautions.append("The scans have different patient IDs.")
    if registration.agreement < GOOD_AGREEMENT:
        cautions.append(f"Only {registration.agreement:.0%} of the lung matched clearly, so check each pair.")
    if any(is_automatic(earlier[a]) != is_automatic(later[b]) for a, b in pairs):
        cautions.append(UNLIKE_OUTLINES)
    return Linked(earlier, later, links, cautions)


def _clicks_in_one_outline(masks: Sequence[Volume], prompts: Sequence[Prompt]) -> list[dict[int, Point]]:
    """Group the clicks that gave the same outline, each by the index of its mask."""
    groups: list[dict[int, Point]] = []
    for index, prompt in enumerate(prompt for prompt in prompts if not isinstance(prompt, Mask)):
        if isinstance(prompt, Click) and not prompt.corrections:
            same = next((each for each in groups if dice(masks[min(each)], masks[index]) > SAME_OUTLINE_DICE), None)
            if same is None:
                groups.append(same := {})
            same[index] = prompt.point
    return [group for group in groups if len(group) > 1]


def _is_untouched(segment: Segment) -> bool:
    return is_automatic(segment) and not segment.annotations.keys() & {"reviewed", "corrections"}


def _redrawn(segment: Segment, mask: Volume) -> Segment:
    return replace(segment, mask=mask, annotations=segment.annotations | {"outlined_as": fingerprint(mask)})


def _with_name_from(other_scans: Sequence[Prompt], prompt: Prompt, scan: Scan) -> Prompt:
    """Let a segment's name that was given for one scan choose in the other scan's mask too, if that has it."""
    names = next((other.segment for other in other_scans if isinstance(other, Mask) and other.segment), None)
    if not names or not isinstance(prompt, Mask) or prompt.segment or isinstance(prompt.source, Segment):
        return prompt
    try:
        read_tumours(prompt.source, scan, names)
    except SegmentChoiceError:
        return prompt
    return replace(prompt, segment=names)


def _with_counterparts(listed: Sequence[Segment], masks: Sequence[Volume], names: Mapping[int, str]) -> list[Segment]:
    """Add the masks that follow the listed ones, each under its partner's name if that is free."""
    segments = list(listed)
    for index in range(len(listed), len(masks)):
        taken = {segment.name for segment in segments}
        choices = chain([names[index]] if index in names else [], (f"Nodule {number}" for number in count(index + 1)))
        segments.append(automatic_segment(next(name for name in choices if name not in taken), masks[index]))
    return segments


def _pairs(links: Sequence[Link], earlier: Sequence[Nodule], nodules: Sequence[Nodule], days: float) -> list[Pair]:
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
    return prior_record(days, values, link.why_not_compared, link.verdict)
