"""The bone report: one file, with no script and nothing to fetch."""

from collections.abc import Sequence
from html import escape
from pathlib import Path

import numpy as np

from lungworkup.bone.measure import Lesion
from lungworkup.bone.projection import projections_html
from lungworkup.images.scan import Scan
from lungworkup.report.clinical import row_html
from lungworkup.report.pictures import outline_svg
from lungworkup.schema import bone
from lungworkup.schema.appearance import CALIPER_COLOUR, css
from lungworkup.schema.measurements import DISCLAIMER
from lungworkup.schema.results import PLANES
from lungworkup.schema.version import __version__

LISTED = ("status", "score", "site", "type", "longest_diameter_mm", "volume_mm3", "mean_hu", "image_number")
FROM_A_FILE = f"The candidates are from an earlier search, whose report describes the model. {bone.NOT_EXCLUDED}"


def overview(lesions: Sequence[Lesion]) -> list[list[str]]:
    columns = [bone.COLUMNS[name] for name in LISTED]
    rows = [[lesion.name, *(column.display(lesion[column.name]) for column in columns)] for lesion in lesions]
    return [["Finding", *(column.label for column in columns)], *rows]


def report_html(scan: Scan, lesions: Sequence[Lesion], search: bone.Search | None, title: str, counted: str) -> str:
    """`counted` is the status of the lesions in the totals."""
    numbered = list(enumerate((lesion for lesion in lesions if lesion["status"] != bone.REJECTED), 1))
    statuses = [lesion["status"] for lesion in lesions]
    counts = [bone.counted_as(statuses.count(each), each) for each in bone.STATUSES if each in (counted, *statuses)]
    style = "".join(
        (Path(__file__).parents[1] / "report" / name).read_text("utf-8") for name in ("page.css", "bone.css")
    )
    is_scored = any(lesion["score"] is not None for lesion in lesions)
    cautions = search.sentences if search else [FROM_A_FILE if is_scored else "No model has searched this scan."]
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<title>Bone lesions {escape(title)}</title><style>:root{{--caliper:{css(CALIPER_COLOUR)}}}{style}</style></head>
<body><header><h1>Bone lesions</h1><p>{" · ".join(filter(None, [escape(title), *counts]))}</p></header>
<p class="caution">{escape(" ".join(cautions))}</p>
{projections_html(scan, numbered)}
{_table(numbered)}{_totals(lesions, counted)}
{"".join(_section(scan, number, lesion) for number, lesion in numbered)}
<footer>LungWorkup {__version__}. {DISCLAIMER} A score ranks the candidates, and is no probability of metastasis.
Slices are in a bone window (width {bone.BONE_WIDTH_HU}, level {bone.BONE_LEVEL_HU} HU).</footer></body></html>
"""


def _titled(number: int, name: str) -> str:
    """With its number on the skeleton, unless the name says that already."""
    return escape(name if name.endswith(f" {number}") else f"{number}. {name}")


def _table(numbered: Sequence[tuple[int, Lesion]]) -> str:
    if not numbered:
        return ""
    heading, *rows = overview([lesion for _, lesion in numbered])
    body = (row_html(f'<a href="#l{n}">{_titled(n, row[0])}</a>', row[1:]) for n, row in enumerate(rows, 1))
    head = row_html(heading[0], heading[1:], "th")
    return f'<h3>Findings</h3><table class="grid"><thead>{head}</thead>{"".join(body)}</table>'


def _totals(lesions: Sequence[Lesion], counted: str) -> str:
    volume, totals = bone.COLUMNS["volume_mm3"], bone.totals((lesion.values for lesion in lesions), counted)
    rows = (row_html(total.site, [str(total.count), volume.display(total.volume_mm3)]) for total in totals)
    return (
        f"<h3>{'Accepted lesions' if counted == bone.ACCEPTED else 'Unreviewed candidates'} by site</h3>"
        f'<table class="grid totals"><thead>{row_html("Site", ["Count", "Volume"], "th")}</thead>'
        f"{''.join(rows)}</table>"
    )


def _section(scan: Scan, number: int, lesion: Lesion) -> str:
    # The centroid of a curved lesion may lie outside it.
    points = lesion.mask.to_physical(np.argwhere(lesion.mask.array))
    through = points[np.linalg.norm(points - lesion.centre, axis=1).argmin()].tolist()
    side = bone.field_of_view_mm(lesion["longest_diameter_mm"])
    figures = "".join(
        f"<figure>{outline_svg(scan.hu, lesion.mask, plane, through, side, bone.BONE_LEVEL_HU)}"
        f"<figcaption>{plane.title()}</figcaption></figure>"
        for plane in PLANES
    )
    size = bone.COLUMNS["longest_diameter_mm"].display(lesion["longest_diameter_mm"])
    caution = f'<p class="caution">{escape(lesion.caution)}</p>' if lesion.caution else ""
    return (
        f'<section class="lesion" id="l{number}" style="--outline:{css(bone.COLOURS[lesion["status"]])}">'
        f"<h2>{_titled(number, lesion.name)} <span>{lesion['site']}, {lesion['type']}, {size}</span></h2>"
        f'{caution}<div class="figures">{figures}</div></section>'
    )
