"""What report.html shows of a scan's nodules. Its layout is report/templates/nodules.html."""

from dataclasses import dataclass
from typing import Any

from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import Nodule
from lungworkup.report.html import render
from lungworkup.report.pictures import MEDIASTINAL_WINDOW, attention_svg, mediastinal_svg, pleura_svg, slice_svg
from lungworkup.report.table import overview
from lungworkup.report.wording import noun_of
from lungworkup.rules.exam import by_importance, is_among, is_small, key_findings
from lungworkup.schema.appearance import css, trace_colour
from lungworkup.schema.measurements import (
    CTRV_THRESHOLDS_HU,
    GROUPS,
    PART_SOLID,
    PLEURAL_GROUPS,
    SIGN_GROUPS,
    ctrv_name,
    vsc_name,
)
from lungworkup.schema.pleura import ARC, CHORD, trace_label
from lungworkup.schema.results import PLANES, Findings
from lungworkup.schema.rules import RULES
from lungworkup.workup.result import Workup

MEDIASTINAL_FROM_MM = 15
MOST_DETAILED = 3


@dataclass(frozen=True)
class Figure:
    svg: str
    caption: str
    size: str = ""


def report_html(scan: Scan, workup: Workup, title: str) -> str:
    return render("nodules.html", **page_context(scan, workup, title))


def page_context(scan: Scan, workup: Workup, title: str) -> dict[str, Any]:
    """Gather the values that nodules.html needs, and so also a page that extends it."""
    numbered, detailed = list(enumerate(workup, 1)), _detailed(workup)
    return {
        "heading": "Lung nodules",
        "title": title,
        "details": _counts(workup),
        "workup": workup,
        "overview": overview(workup),
        "paragraph": workup.paragraph(),
        "sections": [_section(scan, nodule, number) for number, nodule in numbered if is_among(nodule, detailed)],
        "thumbnails": [
            (number, plane_figure(scan, nodule, "axial", nodule.name))
            for number, nodule in numbered
            if not is_among(nodule, detailed)
        ],
        "groups": GROUPS | SIGN_GROUPS | PLEURAL_GROUPS,
        "mediastinal_window": MEDIASTINAL_WINDOW,
    }


def plane_figure(scan: Scan, nodule: Nodule, plane: str, caption: str, side_mm: float | None = None) -> Figure:
    """Draw the slice where the nodule is longest in a plane, with both its diameters there."""
    long, short = (nodule.findings.calipers[f"{plane}_{axis}_axis_mm"] for axis in ("long", "short"))
    picture = slice_svg(scan.hu, nodule, {"long": long, "short": short}, side_mm)
    return Figure(picture, caption, f"{long.length_mm:.1f} × {short.length_mm:.1f} mm")


def _counts(workup: Workup) -> list[str]:
    masses = sum(noun_of(nodule) == "mass" for nodule in workup)
    nodules = len(workup) - masses
    counts = [f"{masses} {'mass' if masses == 1 else 'masses'}"] if masses else []
    if nodules or not masses:
        counts.append(f"{nodules} {'nodule' if nodules == 1 else 'nodules'}")
    return counts


def _detailed(workup: Workup) -> list[Nodule]:
    """Choose the findings that get every value: all of a few, and of many the key ones and the largest others."""
    if len(workup) <= MOST_DETAILED:
        return workup
    return key_findings(workup) + [nodule for nodule in by_importance(workup)[:MOST_DETAILED] if not is_small(nodule)]


def _section(scan: Scan, nodule: Nodule, number: int) -> dict[str, Any]:
    assessment = nodule.assessment
    answers = [(RULES[name], answer) for name, answer in (assessment.answers if assessment else {}).items()]
    # Whoever has stated a fact wants the rules, and is told what they still need.
    waiting = [
        f"{rule.label} {answer.text}." for rule, answer in answers if answer.needs and "prior" not in answer.needs
    ]
    # A model's cautions stand beside its prediction.
    of_models = {f"{found.label}: {text}" for found in nodule.predictions.values() for text in found.cautions}
    return {
        "nodule": nodule,
        "number": number,
        "lobe": f"{assessment.lobe} ({assessment.lobe_note})" if assessment and assessment.lobe else "",
        "answers": [(rule, answer) for rule, answer in answers if answer.value is not None],
        "waiting": " ".join(waiting) if nodule.segment.annotations.get("facts") else "",
        "cautions": [caution for caution in nodule.cautions if caution not in of_models],
        "figure_rows": list(filter(None, [_figures(scan, nodule), _mediastinal_figures(scan, nodule)])),
        "thresholds": _thresholds(nodule.findings),
        "predictions": [
            (prediction, prediction.attention and attention_svg(scan.hu, nodule, prediction.attention))
            for prediction in nodule.predictions.values()
        ],
        "pleura_figures": _pleura_figures(scan, nodule),
    }


def _figures(scan: Scan, nodule: Nodule) -> list[Figure]:
    figures = [plane_figure(scan, nodule, plane, plane.title()) for plane in PLANES]
    if nodule["type"] == PART_SOLID and (solid := nodule.findings.calipers.get("solid_long_axis_mm")):
        picture = slice_svg(scan.hu, nodule, {"long": solid})
        figures.append(Figure(picture, f"Solid part, {solid.plane}", f"{solid.length_mm:.1f} mm"))
    return figures


def _mediastinal_figures(scan: Scan, nodule: Nodule) -> list[Figure]:
    """Show a mass, or a large solid part, again: a lung window cannot tell it from the tissue that it touches."""
    if nodule["solid_long_axis_mm"] < MEDIASTINAL_FROM_MM:
        return []
    calipers = [nodule.findings.calipers[f"{plane}_long_axis_mm"] for plane in PLANES]
    return [
        Figure(mediastinal_svg(scan.hu, nodule, caliper), f"{caliper.plane.title()}, mediastinal window")
        for caliper in calipers
    ]


def _pleura_figures(scan: Scan, nodule: Nodule) -> list[tuple[str, dict[str, str]]]:
    """Draw the contact and the indentation, or else the main trace. Each comes with its key: a colour by label."""
    if not (pleura := nodule.pleura) or not pleura.main_trace:
        return []
    figures = []
    for name in [name for name in (ARC, CHORD) if name in pleura.traces] or [pleura.main_trace]:
        svg, drawn = pleura_svg(scan.hu, nodule, pleura, name)
        figures.append((svg, {trace_label(trace): css(trace_colour(trace)) for trace in drawn}))
    return figures


def _thresholds(findings: Findings) -> list[list[str]]:
    return [
        ["From HU", *(f"−{-hu}" for hu in CTRV_THRESHOLDS_HU)],
        ["VSC, mm³", *(findings.display(vsc_name(hu), with_unit=False) for hu in CTRV_THRESHOLDS_HU)],
        ["CTRV", *(findings.display(ctrv_name(hu)) for hu in CTRV_THRESHOLDS_HU)],
    ]
