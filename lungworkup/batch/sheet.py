"""The contact sheet: every outline of a batch in three planes, on one page."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from lungworkup.batch.extras import BONE_COUNT
from lungworkup.batch.record import Record, picture_file
from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import Nodule
from lungworkup.report.html import render
from lungworkup.report.pictures import slice_svg
from lungworkup.schema.batch import FAILED, OUTDATED, REVIEWED, Batch, Case
from lungworkup.schema.results import PLANES

BADGES = {REVIEWED: "reviewed", OUTDATED: "changed since its review"}


class Card(NamedTuple):
    """One nodule on the sheet, or a case without any."""

    case: Case
    bone_lesions: int | None
    cautions: Sequence[str]
    picture: str = ""
    nodule: str = ""
    caption: str = ""


def outline_svg(scan: Scan, nodule: Nodule) -> str:
    """Draw a nodule in three planes, side by side, as an SVG file."""
    views = [slice_svg(scan.hu, nodule, {"long": nodule.findings.calipers[f"{p}_long_axis_mm"]}) for p in PLANES]
    placed = (view.replace("<svg", f'<svg x="{102 * n}" width="100" height="100"', 1) for n, view in enumerate(views))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 304 100"><style>{_picture_style()}</style>'
        f"{''.join(placed)}</svg>"
    )


def caption_of(nodule: Nodule) -> str:
    relation = nodule.pleura["pleural_relation"] if nodule.pleura else None
    return f"{nodule.findings.synopsis}, pleura: {relation}" if relation else nodule.findings.synopsis


def cards_of(case: Case, record: Record) -> list[Card]:
    bone_lesions = record.bone.get(BONE_COUNT)
    if not record.nodules and case.state != FAILED:
        return [Card(case, bone_lesions, record.cautions)]
    return [
        Card(case, bone_lesions, nodule.cautions + record.cautions, picture_file(number), nodule.name, nodule.caption)
        for number, nodule in enumerate(record.nodules, 1)
    ]


def sheet_html(batch: Batch, cards: Sequence[Card]) -> str:
    return render(
        "sheet.html",
        heading="Outlines",
        title=Path(batch.source).name,
        details=[batch.summary],
        failures=[(case.name, reason) for case in batch.cases for reason in case.problems],
        cards=cards,
        badges=BADGES,
    )


@cache
def _picture_style() -> str:
    return f"<![CDATA[:root {{ font-family: sans-serif }}{render('colours.css')}{render('page.css')}]]>"
