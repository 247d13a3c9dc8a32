"""report.html: one file, with no script and nothing to fetch."""

from collections.abc import Iterable
from html import escape
from pathlib import Path

from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import Nodule
from lungworkup.report.pictures import slice_svg
from lungworkup.schema.appearance import CALIPER_COLOUR, LUNG_LEVEL_HU, LUNG_WIDTH_HU, OUTLINE_COLOUR, SOLID_COLOUR, css
from lungworkup.schema.measurements import (
    CTRV_THRESHOLDS_HU,
    DISCLAIMER,
    GROUPS,
    HEADLINE,
    MEASUREMENTS,
    PART_SOLID,
    ctrv_name,
    vsc_name,
)
from lungworkup.schema.results import PLANES, Findings
from lungworkup.schema.version import __version__

STYLE = Path(__file__).with_name("page.css")


def report_html(scan: Scan, nodules: list[Nodule], title: str) -> str:
    colours = f"--outline:{css(OUTLINE_COLOUR)};--solid:{css(SOLID_COLOUR)};--caliper:{css(CALIPER_COLOUR)}"
    count = f"{len(nodules)} nodule{'' if len(nodules) == 1 else 's'}"
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<title>Lung nodules {escape(title)}</title><style>:root{{{colours}}}{STYLE.read_text(encoding="utf-8")}</style></head>
<body><header><h1>Lung nodules</h1><p>{" · ".join(filter(None, [escape(title), count]))}</p></header>
{_overview(nodules)}
{"".join(_section(scan, nodule, number) for number, nodule in enumerate(nodules, 1))}
<footer>LungWorkup {__version__}. {DISCLAIMER}
Pictures are in a lung window (width {LUNG_WIDTH_HU}, level {LUNG_LEVEL_HU} HU),
each on the slice where the nodule is longest in that plane. Positions are LPS.</footer></body></html>
"""


def _row(heading: str, cells: Iterable[str], tag: str = "td") -> str:
    return f"<tr><th>{heading}</th>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"


def _overview(nodules: list[Nodule]) -> str:
    head = _row("Nodule", (MEASUREMENTS[name].label for name in HEADLINE), "th")
    rows = (
        _row(f'<a href="#n{number}">{escape(nodule.name)}</a>', map(nodule.findings.display, HEADLINE))
        for number, nodule in enumerate(nodules, 1)
    )
    return f'<table class="grid"><thead>{head}</thead>{"".join(rows)}</table>'


def _section(scan: Scan, nodule: Nodule, number: int) -> str:
    findings = nodule.findings
    cautions = "".join(f'<p class="caution">{escape(caution)}</p>' for caution in findings.cautions)
    lists = [_list(findings, group) for group in ("Size", "Density", "Position", "Scan")]
    return (
        f'<section id="n{number}"><h2>{escape(nodule.name)} <span>{escape(findings.synopsis)}</span></h2>{cautions}'
        f'<div class="figures">{_figures(scan, nodule)}</div>'
        f'<div class="lists"><div>{lists[0]}</div><div>{lists[1]}</div><div>{lists[2]}{lists[3]}</div></div>'
        f"{_thresholds(findings)}</section>"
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


def _list(findings: Findings, group: str) -> str:
    rows = []
    for measurement in GROUPS[group]:
        reason = findings.missing.get(measurement.name)
        value = f"<i>{escape(reason)}</i>" if reason else escape(findings.display(measurement.name))
        rows.append(f'<tr title="{escape(measurement.meaning)}"><th>{measurement.label}</th><td>{value}</td></tr>')
    return f"<h3>{group}</h3><table>{''.join(rows)}</table>"


def _thresholds(findings: Findings) -> str:
    head = _row("From HU", (f"−{-hu}" for hu in CTRV_THRESHOLDS_HU), "th")
    volumes = _row("VSC, mm³", (findings.display(vsc_name(hu), with_unit=False) for hu in CTRV_THRESHOLDS_HU))
    shares = _row("CTRV", (findings.display(ctrv_name(hu)) for hu in CTRV_THRESHOLDS_HU))
    return f'<h3>Volume above each threshold</h3><table class="grid"><thead>{head}</thead>{volumes}{shares}</table>'
