"""A follow-up as a table, and as the first part of report.html."""

import csv
from collections.abc import Sequence
from html import escape
from pathlib import Path

from lungworkup.follow_up.result import FollowUp, Pair
from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import Nodule
from lungworkup.report.clinical import change_html, grid_html
from lungworkup.report.pictures import place_svg, slice_svg
from lungworkup.report.table import aligned, never_a_formula
from lungworkup.schema.appearance import field_of_view_mm
from lungworkup.schema.change import CHANGE_MEASUREMENTS, COMPARED
from lungworkup.schema.measurements import Value

OF_EACH_SCAN = ("type", *COMPARED.values(), "image_number")
POSITION = ("x_mm", "y_mm", "z_mm")
COLUMNS = (
    "nodule",
    "prior_nodule",
    *CHANGE_MEASUREMENTS,
    *(f"{prefix}{name}" for prefix in ("prior_", "") for name in (*OF_EACH_SCAN, *POSITION)),
    "cautions",
    "not_measured",
)


def write_follow_up_csv(follow_up: FollowUp, path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.DictWriter(file, COLUMNS)
        table.writeheader()
        for pair in follow_up.pairs:
            table.writerow({column: never_a_formula(value) for column, value in _row(pair, follow_up).items()})


def follow_up_summary(follow_up: FollowUp) -> str:
    lines = [f"Since the prior scan, {follow_up.days:g} days earlier:", *aligned(_overview(follow_up))]
    lines += [f"{pair.name}: {caution}" for pair in follow_up.pairs for caution in pair.change.cautions]
    return "\n".join(lines + follow_up.cautions)


def follow_up_html(scan: Scan, follow_up: FollowUp) -> str:
    cautions = "".join(f'<p class="caution">{escape(caution)}</p>' for caution in follow_up.cautions)
    return (
        f"<section><h2>Since the prior scan <span>{follow_up.days:g} days earlier</span></h2>{cautions}"
        f"{grid_html(_overview(follow_up))}</section>"
        + "".join(_pair_html(follow_up.prior_scan, scan, pair) for pair in follow_up.pairs)
    )


def _row(pair: Pair, follow_up: FollowUp) -> dict[str, Value]:
    row = dict(pair.change.values)
    for prefix, nodule, point in (
        ("prior_", pair.prior, pair.link.prior_point),
        ("", pair.current, pair.link.current_point),
    ):
        if centre := nodule.findings.centre if nodule else point:
            row |= {f"{prefix}{name}": value for name, value in zip(POSITION, centre, strict=True)}
        if nodule:
            row |= {f"{prefix}nodule": nodule.name, **{f"{prefix}{name}": nodule[name] for name in OF_EACH_SCAN}}
    row["cautions"] = " ".join([*pair.change.cautions, *follow_up.cautions])
    row["not_measured"] = "; ".join(f"{name}: {reason}" for name, reason in pair.change.missing.items())
    return row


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


def _pair_html(prior: Scan, current: Scan, pair: Pair) -> str:
    side_mm = max(field_of_view_mm(nodule["long_axis_mm"]) for nodule in (pair.prior, pair.current) if nodule)
    figures = (
        _figure("Prior", prior, pair.prior, pair.link.prior_point, side_mm),
        _figure("Current", current, pair.current, pair.link.current_point, side_mm),
    )
    return (
        f"<section><h2>{escape(pair.name)} <span>{pair['change']}</span></h2>"
        f'<div class="pair">{"".join(figures)}<div>{change_html(pair.change)}</div></div></section>'
    )


def _figure(when: str, scan: Scan, nodule: Nodule | None, point: Sequence[float] | None, side_mm: float) -> str:
    if nodule:
        long, short = (nodule.findings.calipers[f"axial_{axis}_axis_mm"] for axis in ("long", "short"))
        picture = slice_svg(scan.hu, nodule, {"long": long, "short": short}, side_mm)
        caption = f"<b>{long.length_mm:.1f} × {short.length_mm:.1f} mm</b>"
    elif point and scan.hu.contains(point):
        picture, caption = place_svg(scan.hu, point, side_mm), "the same place"
    else:
        picture, caption = "", "outside the scan" if point else "not compared"
    return f"<figure>{picture}<figcaption>{when}: {caption}</figcaption></figure>"
