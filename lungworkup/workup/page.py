"""report.html: one file, with no script and nothing to fetch."""

from collections.abc import Iterable
from html import escape
from pathlib import Path

from lungworkup.follow_up.page import follow_up_html
from lungworkup.follow_up.result import FollowUp
from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import Nodule
from lungworkup.report.clinical import paragraph_html, row_html, rules_html
from lungworkup.report.paragraph import paragraph
from lungworkup.report.pictures import pleura_svg, slice_svg
from lungworkup.report.table import overview
from lungworkup.schema.appearance import (
    CALIPER_COLOUR,
    LUNG_LEVEL_HU,
    LUNG_WIDTH_HU,
    OUTLINE_COLOUR,
    SOLID_COLOUR,
    css,
    trace_colour,
)
from lungworkup.schema.ct_signs import CtSigns
from lungworkup.schema.measurements import (
    CTRV_THRESHOLDS_HU,
    DISCLAIMER,
    GROUPS,
    PART_SOLID,
    PLEURAL_GROUPS,
    SIGN_GROUPS,
    Measurement,
    ctrv_name,
    vsc_name,
)
from lungworkup.schema.pleura import NONE, OTHER_TAG, PleuralFindings, trace_label
from lungworkup.schema.results import PLANES, Findings
from lungworkup.schema.version import __version__
from lungworkup.workup.risk_section import predictions_html

STYLE = Path(__file__).parents[1] / "report" / "page.css"


def report_html(scan: Scan, nodules: list[Nodule], title: str, follow_up: FollowUp | None = None) -> str:
    colours = f"--outline:{css(OUTLINE_COLOUR)};--solid:{css(SOLID_COLOUR)};--caliper:{css(CALIPER_COLOUR)}"
    count = f"{len(nodules)} nodule{'' if len(nodules) == 1 else 's'}"
    # A nodule may hide where slices are missing, and then none of the nodules' own cautions tells of it.
    gaps = scan.interpolation_caution(scan.hu)
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<title>Lung nodules {escape(title)}</title><style>:root{{{colours}}}{STYLE.read_text(encoding="utf-8")}</style></head>
<body><header><h1>Lung nodules</h1><p>{" · ".join(filter(None, [escape(title), count]))}</p></header>
{f'<p class="caution">{escape(gaps)}</p>' if gaps else ""}
{_overview(nodules)}
{paragraph_html(paragraph(nodules, follow_up.only_on_prior if follow_up else ()))}
{follow_up_html(scan, follow_up) if follow_up else ""}
{"".join(_section(scan, nodule, number) for number, nodule in enumerate(nodules, 1))}
<footer>LungWorkup {__version__}. {DISCLAIMER}
Pictures are in a lung window (width {LUNG_WIDTH_HU}, level {LUNG_LEVEL_HU} HU),
each on the slice where the nodule is longest in that plane. Positions are LPS.</footer></body></html>
"""


def _overview(nodules: list[Nodule]) -> str:
    heading, *rows = overview(nodules)
    body = (row_html(f'<a href="#n{number}">{escape(row[0])}</a>', row[1:]) for number, row in enumerate(rows, 1))
    return f'<table class="grid"><thead>{row_html(heading[0], heading[1:], "th")}</thead>{"".join(body)}</table>'


def _section(scan: Scan, nodule: Nodule, number: int) -> str:
    findings = nodule.findings
    cautions = "".join(f'<p class="caution">{escape(caution)}</p>' for caution in nodule.cautions)
    lists = [_list(findings, group, GROUPS[group]) for group in ("Size", "Density", "Position", "Scan")]
    signs = _list(nodule.signs, "CT findings", SIGN_GROUPS["CT findings"]) if nodule.signs else ""
    return (
        f'<section id="n{number}"><h2>{escape(nodule.name)} <span>{escape(findings.synopsis)}</span></h2>{cautions}'
        f'<div class="figures">{_figures(scan, nodule)}</div>'
        f'<div class="lists"><div>{lists[0]}{lists[2]}</div><div>{lists[1]}{lists[3]}</div><div>{signs}</div></div>'
        f"{_thresholds(findings)}</section>{rules_html(nodule)}{predictions_html(scan, nodule)}{_pleura(scan, nodule)}"
    )


def _figures(scan: Scan, nodule: Nodule) -> str:
    calipers, figures = nodule.findings.calipers, []
    for plane in PLANES:
        long, short = calipers[f"{plane}_long_axis_mm"], calipers[f"{plane}_short_axis_mm"]
        caption = f"{plane.title()} <b>{long.length_mm:.1f} × {short.length_mm:.1f} mm</b>"
        figures.append((slice_svg(scan.hu, nodule, {"long": long, "short": short}), caption))
    if nodule["type"] == PART_SOLID and (solid := calipers.get("solid_long_axis_mm")):
        caption = f"Solid part, {solid.plane} <b>{solid.length_mm:.1f} mm</b>"
        figures.append((slice_svg(scan.hu, nodule, {"long": solid}), caption))
    return "".join(f"<figure>{svg}<figcaption>{caption}</figcaption></figure>" for svg, caption in figures)


def _pleura(scan: Scan, nodule: Nodule) -> str:
    if (pleura := nodule.pleura) is None:
        return ""
    figure = ""
    if pleura.main_trace:
        keys = (
            f'<nobr><span style="color:{css(trace_colour(name))}">━</span> {trace_label(name)}</nobr>'
            for name in pleura.traces
            if not name.startswith(OTHER_TAG)
        )
        caption = f"In the measuring plane<br>{' '.join(keys)}"
        figure = f"<figure>{pleura_svg(scan.hu, nodule, pleura)}<figcaption>{caption}</figcaption></figure>"
    # A nodule that is apart from the pleura has only its distances to tell.
    groups = (
        ["Relation"] if pleura["pleural_relation"] in (NONE, None) else ["Relation", "Contact", "Tags and indentation"]
    )
    lists = [_list(pleura, group, PLEURAL_GROUPS[group]) for group in groups]
    evidence = "".join(f"<li>{escape(sentence)}</li>" for sentence in pleura.evidence)
    return (
        f"<section><h2>{escape(nodule.name)} <span>pleura</span></h2>"
        f'<div class="lists">{figure}<div>{"".join(lists[:2])}</div><div>{"".join(lists[2:])}</div></div>'
        + (f"<h3>As a known or presumed cancer</h3><ul>{evidence}</ul>" if evidence else "")
        + "</section>"
    )


def _list(findings: Findings | PleuralFindings | CtSigns, title: str, measurements: Iterable[Measurement]) -> str:
    rows = []
    for measurement in measurements:
        name = measurement.name
        value = (
            f"<i>{escape(findings.missing[name])}</i>" if name in findings.missing else escape(findings.display(name))
        )
        if not isinstance(findings, Findings) and name not in findings.missing and findings.source(name) != "automatic":
            value += f" <small>{findings.source(name)}</small>"
        rows.append(f'<tr title="{escape(measurement.meaning)}"><th>{measurement.label}</th><td>{value}</td></tr>')
    return f"<h3>{title}</h3><table>{''.join(rows)}</table>"


def _thresholds(findings: Findings) -> str:
    head = row_html("From HU", (f"−{-hu}" for hu in CTRV_THRESHOLDS_HU), "th")
    volumes = row_html("VSC, mm³", (findings.display(vsc_name(hu), with_unit=False) for hu in CTRV_THRESHOLDS_HU))
    shares = row_html("CTRV", (findings.display(ctrv_name(hu)) for hu in CTRV_THRESHOLDS_HU))
    return f'<h3>Volume above each threshold</h3><table class="grid"><thead>{head}</thead>{volumes}{shares}</table>'
