"""A follow-up on the terminal and in its output folder. Its part of a page is report/templates/follow_up.html."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lungworkup.follow_up.result import COLUMNS, FollowUp, Pair
from lungworkup.images.labelmaps import write_seg_nrrd
from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import Nodule
from lungworkup.report.html import render
from lungworkup.report.pictures import place_svg, side_for
from lungworkup.report.table import aligned
from lungworkup.runtime.csv_file import write_rows
from lungworkup.schema.change import FOLLOW_UP_FILE, PRIOR_SEGMENTS_FILE, ROW_HEADINGS
from lungworkup.schema.results import REPORT_FILE
from lungworkup.workup.folder import staged_results
from lungworkup.workup.page import Figure, page_context, plane_figure


def write_follow_up(scan: Scan, follow_up: FollowUp, out: Path, *, title: str, dicom: bool = False) -> None:
    """Write the current scan's results, with the comparison and the prior scan's outlines."""
    context = page_context(scan, follow_up.nodules, title) | comparison_context(scan, follow_up, follow_up.pairs)
    with staged_results(scan, follow_up.nodules, out, dicom=dicom) as folder:
        write_comparison(follow_up, folder)
        (folder / REPORT_FILE).write_text(render("nodules.html", **context), encoding="utf-8")


def write_comparison(follow_up: FollowUp, folder: Path) -> None:
    earlier = [pair.prior.as_stored for pair in follow_up.pairs if pair.prior]
    write_rows(folder / FOLLOW_UP_FILE, COLUMNS, follow_up.rows())
    write_seg_nrrd(earlier, follow_up.prior_scan.hu, folder / PRIOR_SEGMENTS_FILE)


def follow_up_summary(follow_up: FollowUp) -> str:
    lines = [f"Since the prior scan, {follow_up.days:g} days earlier:", *aligned(_overview(follow_up))]
    lines += [f"{pair.name}: {caution}" for pair in follow_up.pairs for caution in pair.change.cautions]
    return "\n".join(lines + follow_up.cautions + follow_up.nodules.cautions)


def comparison_context(scan: Scan, follow_up: FollowUp, pictured: Sequence[Pair]) -> dict[str, Any]:
    """Gather what a page of the current scan's nodules adds for a comparison."""
    return {
        "paragraph": follow_up.nodules.paragraph(follow_up.only_on_prior),
        "follow_up": follow_up,
        "changes": _overview(follow_up),
        "change_headings": ROW_HEADINGS,
        "pairs": [(pair, pair_figures(follow_up.prior_scan, scan, pair)) for pair in pictured],
    }


def _overview(follow_up: FollowUp) -> list[list[str]]:
    shown = ("diameter_change_mm", "volume_change_percent", "volume_doubling_days")
    rows = [
        [
            pair.name,
            pair["change"],
            *(nodule.findings.display("mean_diameter_mm") if nodule else "–" for nodule in (pair.prior, pair.current)),
            *map(pair.change.display, shown),
        ]
        for pair in follow_up.pairs
    ]
    return [["Nodule", "Change", "Prior", "Current", "Diameter", "Volume", "Doubles in"], *rows]


def pair_figures(prior: Scan, current: Scan, pair: Pair) -> list[Figure]:
    side_mm = max(side_for(nodule) for nodule in (pair.prior, pair.current) if nodule)
    return [
        _figure("Prior", prior, pair.prior, pair.link.prior_point, side_mm),
        _figure("Current", current, pair.current, pair.link.current_point, side_mm),
    ]


def _figure(when: str, scan: Scan, nodule: Nodule | None, point: Sequence[float] | None, side_mm: float) -> Figure:
    if nodule:
        return plane_figure(scan, nodule, "axial", f"{when}:", side_mm)
    if point and scan.hu.contains(point):
        return Figure(place_svg(scan.hu, point, side_mm), f"{when}: the same place")
    return Figure("", f"{when}: {'outside the scan' if point else 'not compared'}")
