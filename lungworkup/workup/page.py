"""What report.html shows of a scan's nodules. Its layout is report/templates/nodules.html."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import Nodule
from lungworkup.report.html import render
from lungworkup.report.pictures import attention_svg, pleura_svg, slice_svg
from lungworkup.report.table import overview
from lungworkup.schema.appearance import css, trace_colour
from lungworkup.schema.facts import LOBES
from lungworkup.schema.measurements import (
    CTRV_THRESHOLDS_HU,
    GROUPS,
    PART_SOLID,
    PLEURAL_GROUPS,
    SIGN_GROUPS,
    ctrv_name,
    vsc_name,
)
from lungworkup.schema.pleura import OTHER_TAG, trace_label
from lungworkup.schema.results import PLANES, Findings
from lungworkup.schema.rules import RULES
from lungworkup.workup.result import Workup

STYLE = Path(__file__).parents[1] / "report" / "page.css"


@dataclass(frozen=True)
class Figure:
    svg: str
    caption: str
    size: str = ""


def report_html(scan: Scan, workup: Workup, title: str) -> str:
    return render("nodules.html", **page_context(scan, workup, title))


def page_context(scan: Scan, workup: Workup, title: str) -> dict[str, Any]:
    """The values that nodules.html needs, and so also a page that extends it."""
    return {
        "heading": "Lung nodules",
        "title": title,
        "details": ["1 nodule" if len(workup) == 1 else f"{len(workup)} nodules"],
        "workup": workup,
        "overview": overview(workup),
        "paragraph": workup.paragraph(),
        "sections": [_section(scan, nodule) for nodule in workup],
        "groups": GROUPS | SIGN_GROUPS | PLEURAL_GROUPS,
        "lobes": LOBES,
        "rules": RULES,
    }


def plane_figure(scan: Scan, nodule: Nodule, plane: str, caption: str, side_mm: float | None = None) -> Figure:
    """The slice where the nodule is longest in a plane, with both its diameters there."""
    long, short = (nodule.findings.calipers[f"{plane}_{axis}_axis_mm"] for axis in ("long", "short"))
    picture = slice_svg(scan.hu, nodule, {"long": long, "short": short}, side_mm)
    return Figure(picture, caption, f"{long.length_mm:.1f} × {short.length_mm:.1f} mm")


def _section(scan: Scan, nodule: Nodule) -> dict[str, Any]:
    pleura = nodule.pleura
    traces = [name for name in pleura.traces if not name.startswith(OTHER_TAG)] if pleura else []
    return {
        "nodule": nodule,
        "figure_rows": [_figures(scan, nodule)],
        "thresholds": _thresholds(nodule.findings),
        "predictions": [
            (prediction, prediction.attention and attention_svg(scan.hu, nodule, prediction.attention))
            for prediction in nodule.predictions.values()
        ],
        "pleura_svg": pleura_svg(scan.hu, nodule, pleura) if pleura and pleura.main_trace else "",
        "pleura_key": [(trace_label(name), css(trace_colour(name))) for name in traces],
    }


def _figures(scan: Scan, nodule: Nodule) -> list[Figure]:
    figures = [plane_figure(scan, nodule, plane, plane.title()) for plane in PLANES]
    if nodule["type"] == PART_SOLID and (solid := nodule.findings.calipers.get("solid_long_axis_mm")):
        picture = slice_svg(scan.hu, nodule, {"long": solid})
        figures.append(Figure(picture, f"Solid part, {solid.plane}", f"{solid.length_mm:.1f} mm"))
    return figures


def _thresholds(findings: Findings) -> list[list[str]]:
    return [
        ["From HU", *(f"−{-hu}" for hu in CTRV_THRESHOLDS_HU)],
        ["VSC, mm³", *(findings.display(vsc_name(hu), with_unit=False) for hu in CTRV_THRESHOLDS_HU)],
        ["CTRV", *(findings.display(ctrv_name(hu)) for hu in CTRV_THRESHOLDS_HU)],
    ]
