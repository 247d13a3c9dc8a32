"""The contact sheet: every outline of a batch in three planes, on one page."""

from collections.abc import Iterable, Iterator
from functools import cache
from html import escape
from pathlib import Path
from urllib.parse import quote

from lungworkup.batch.extras import BONE_COUNT, BONE_FOLDER
from lungworkup.batch.record import Record, picture_file
from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import Nodule
from lungworkup.report.pictures import slice_svg
from lungworkup.schema.appearance import CALIPER_COLOUR, OUTLINE_COLOUR, SOLID_COLOUR, css
from lungworkup.schema.batch import FAILED, OUTDATED, REVIEWED, Batch, Case
from lungworkup.schema.measurements import DISCLAIMER
from lungworkup.schema.results import PLANES, REPORT_FILE
from lungworkup.schema.version import __version__
from lungworkup.workup.page import STYLE

BADGES = {REVIEWED: "reviewed", OUTDATED: "changed since its review"}


def outline_svg(scan: Scan, nodule: Nodule) -> str:
    """A file of its own, so that a sheet of thousands loads only what is in sight."""
    views = [slice_svg(scan.hu, nodule, {"long": nodule.findings.calipers[f"{p}_long_axis_mm"]}) for p in PLANES]
    placed = (view.replace("<svg", f'<svg x="{102 * n}" width="100" height="100"', 1) for n, view in enumerate(views))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 304 100"><style>{_picture_style()}</style>'
        f"{''.join(placed)}</svg>"
    )


def caption_of(nodule: Nodule) -> str:
    relation = nodule.pleura["pleural_relation"] if nodule.pleura else None
    return ", ".join(filter(None, [nodule.findings.synopsis, relation and f"pleura: {relation}"]))


def cards_of(case: Case, record: Record) -> Iterator[str]:
    link = f'<a href="{quote(case.folder)}/{REPORT_FILE}"'
    badge = f'<small class="{case.state}">{BADGES[case.state]}</small>' if case.state in BADGES else ""
    if (count := record.bone.get(BONE_COUNT)) is not None:
        badge += f'<small><a href="{quote(case.folder)}/{BONE_FOLDER}/{REPORT_FILE}">bone: {count:d}</a></small>'
    for number, nodule in enumerate(record.nodules, 1):
        cautions = "".join(f'<p class="caution">{escape(caution)}</p>' for caution in nodule.cautions)
        yield (
            f'<figure>{link}><img loading="lazy" src="{quote(case.folder)}/{picture_file(number)}" alt=""></a>'
            f"<figcaption>{badge}<b>{escape(case.name)}</b> {escape(nodule.name)}<br>{escape(nodule.caption)}"
            f"{cautions}</figcaption></figure>\n"
        )
    if not record.nodules and case.state != FAILED:
        yield (
            f'<figure>{link} class="nothing">No nodule</a>'
            f"<figcaption>{badge}<b>{escape(case.name)}</b></figcaption></figure>\n"
        )


def sheet_html(batch: Batch, cards: Iterable[str]) -> str:
    title = escape(Path(batch.source).name)
    failures = "".join(
        f"<tr><th>{escape(case.name)}</th><td>{escape(reason)}</td></tr>"
        for case in batch.cases
        for reason in case.problems
    )
    style = "".join(path.read_text(encoding="utf-8") for path in (STYLE, Path(__file__).with_name("sheet.css")))
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<title>Outlines {title}</title><style>{style}</style></head>
<body><header><h1>Outlines</h1><p>{title} · {batch.summary}</p></header>
{failures and f'<h3>Not measured</h3><table class="failures">{failures}</table>'}
<div class="sheet">{"".join(cards)}</div>
<footer>LungWorkup {__version__}. {DISCLAIMER} Each nodule is shown axial, coronal and sagittal, where it is longest.
Click it for its case's report.</footer></body></html>
"""


@cache
def _picture_style() -> str:
    colours = f"--outline:{css(OUTLINE_COLOUR)};--solid:{css(SOLID_COLOUR)};--caliper:{css(CALIPER_COLOUR)}"
    return f":root{{{colours};font-family:sans-serif}}<![CDATA[{STYLE.read_text(encoding='utf-8')}]]>"
