"""What the report of `workup` shows. Its layout is report/templates/workup.html, whose first page is for the board."""

from typing import Any

from lungworkup.anatomy.lungs import lungs_of
from lungworkup.board.result import BONE_PREFIX, PatientWorkup
from lungworkup.board.text import board_limits, headline, staging, tumour_facts
from lungworkup.bone import page as bone_page
from lungworkup.bone.projection import Mark, Projection, mark_of, projections
from lungworkup.follow_up.page import comparison_context, pair_figures
from lungworkup.images.dicom.source import header_field, study_date
from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import Nodule
from lungworkup.report import wording
from lungworkup.report.html import render
from lungworkup.report.pictures import mediastinal_svg
from lungworkup.rules.exam import by_importance, is_among, is_benign, key_findings
from lungworkup.rules.primary import CALCIFIED_MEAN_HU
from lungworkup.rules.stage import Stage
from lungworkup.schema import bone
from lungworkup.schema.appearance import css
from lungworkup.schema.change import STABLE
from lungworkup.workup.page import Figure, page_context, plane_figure

# So that the first page prints as one, whatever was found.
MOST_ROWS, MOST_LIMITS = 5, 7
BONE_PICTURES_OF_CANDIDATES = 3
MARK_COLOURS = {"Index tumour": (1.0, 0.4, 0.85), "Nodule": (0.3, 0.8, 1.0)}


def board_html(scan: Scan, workup: PatientWorkup, title: str, *, identify: bool = False) -> str:
    nodules, stage, lesions = workup.nodules, workup.stage, workup.numbered_lesions
    others = [nodule for nodule in by_importance(nodules) if not (stage and nodule is stage.tumour)]
    numbers = {id(nodule): number for number, nodule in enumerate(nodules, 1)}
    candidates = workup.lesions_with(bone.CANDIDATE)
    pictured = [*workup.lesions_with(bone.ACCEPTED), *candidates[:BONE_PICTURES_OF_CANDIDATES]]
    context = page_context(scan, nodules, title) | {
        "heading": "Lung work-up",
        "details": _details(scan, identify),
        "headline": headline(workup),
        "views": _overview(scan, workup),
        "key": _key(workup),
        "tumour": stage and _tumour(scan, workup, stage),
        "staging": staging(workup),
        "others": [_row(nodule, numbers[id(nodule)]) for nodule in others[:MOST_ROWS]],
        "others_left_out": len(others[MOST_ROWS:]),
        "limits": board_limits(workup),
        "most_limits": MOST_LIMITS,
        "lesion_table": bone_page.numbered_overview([lesion for _, lesion in lesions], BONE_PREFIX),
        "lesion_sections": [
            bone_page.section_of(scan, number, lesion, BONE_PREFIX)
            for number, lesion in lesions
            if any(lesion is each for each in pictured)
        ],
        "bone_notes": workup.bone_search.sentences if workup.bone_search else [],
    }
    if follow_up := workup.follow_up:
        key = key_findings(nodules)
        telling = [
            pair
            for pair in follow_up.pairs
            if pair["change"] != STABLE or (pair.current and is_among(pair.current, key))
        ]
        context |= comparison_context(scan, follow_up, telling)
    return render("workup.html", **context)


def _details(scan: Scan, identify: bool) -> list[str]:
    details = []
    if identify:
        name, patient_id = " ".join(header_field(scan, "PatientName").split("^")), header_field(scan, "PatientID")
        details += [name.strip(), patient_id and f"ID {patient_id}"]
    date, series = study_date(scan), header_field(scan, "SeriesNumber")
    contrast = {True: "with contrast", False: "without contrast", None: ""}[scan.header.contrast]
    taken = [f"CT of {date:%Y-%m-%d}" if date else "", series and f"series {series}"]
    kernel = f"kernel {scan.header.kernel}" if scan.header.kernel else ""
    return [*details, *taken, f"{scan.slice_thickness_mm:.3g} mm slices", kernel, contrast]


def _overview(scan: Scan, workup: PatientWorkup) -> list[Projection]:
    marks = [
        Mark(
            str(number), f"n{number}", nodule.segment.mask, nodule["long_axis_mm"], MARK_COLOURS[_kind(nodule, workup)]
        )
        for number, nodule in enumerate(workup.nodules, 1)
    ]
    marks += [mark_of(number, lesion, BONE_PREFIX) for number, lesion in workup.numbered_lesions]
    from_wall = lungs_of(scan).from_wall
    return projections(scan, marks, lungs=from_wall.with_array(from_wall.array > 0), letters_across=20)


def _kind(nodule: Nodule, workup: PatientWorkup) -> str:
    return "Index tumour" if workup.stage and nodule is workup.stage.tumour else "Nodule"


def _key(workup: PatientWorkup) -> dict[str, str]:
    kinds = {_kind(nodule, workup) for nodule in workup.nodules}
    key = {kind: css(colour) for kind, colour in MARK_COLOURS.items() if kind in kinds}
    labels = {bone.CANDIDATE: "B: bone candidate", bone.ACCEPTED: "B: accepted bone lesion"}
    return key | {label: css(bone.COLOURS[status]) for status, label in labels.items() if workup.lesions_with(status)}


def _tumour(scan: Scan, workup: PatientWorkup, stage: Stage) -> dict[str, Any]:
    tumour = stage.tumour
    image = "" if tumour["image_number"] is None else f", image {tumour['image_number']}"
    plane = "coronal" if tumour["long_axis_plane"] == "axial" else tumour["long_axis_plane"]
    figures = [
        plane_figure(scan, tumour, "axial", f"Axial{image}"),
        Figure(mediastinal_svg(scan.hu, tumour, tumour.findings.calipers["axial_long_axis_mm"]), "Mediastinal window"),
        plane_figure(scan, tumour, plane, plane.title()),
    ]
    if follow_up := workup.follow_up:
        (pair,) = (pair for pair in follow_up.pairs if pair.current is tumour)
        before, _ = pair_figures(follow_up.prior_scan, scan, pair)
        figures += [Figure(before.svg, f"{follow_up.days:g} days earlier")] if before.svg else []
    return {"name": tumour.name, "figures": figures, "rows": tumour_facts(tumour, workup.carina_distance_mm)}


def _row(nodule: Nodule, number: int) -> dict[str, Any]:
    image = "" if nodule["image_number"] is None else f"image {nodule['image_number']}"
    place, change = wording.place_of(nodule).removeprefix("in the "), nodule.values.get("change") or ""
    size = "micronodule" if wording.noun_of(nodule) == "micronodule" else wording.size_of(nodule).replace(" x ", " × ")
    is_calcified = nodule["mean_hu"] >= CALCIFIED_MEAN_HU
    remark = ", benign" if is_benign(nodule) else ", appears calcified" if is_calcified else ""
    cells = [nodule["type"] + remark, place, image, size, change]
    return {"number": number, "title": bone_page.titled(str(number), nodule.name), "cells": cells}
