"""One case of a batch, from its rows and any review to the files in its folder."""

import shutil
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from lungworkup.batch.cases import mask_of, outlines_for, point_of, read_scan
from lungworkup.batch.cohort import rows_of
from lungworkup.batch.corrections import named_apart, outlines_in, read_review, write_review
from lungworkup.batch.extras import bone_cells, models_of, radiomics_cells
from lungworkup.batch.facts import facts_of, with_facts
from lungworkup.batch.fingerprints import row_keys, scan_key
from lungworkup.batch.record import (
    RECORD_FILE,
    REVIEWED_OUTLINES_FILE,
    NoduleResult,
    Record,
    RowResult,
    inputs_of,
    picture_file,
    read_record,
    write_record,
)
from lungworkup.batch.sheet import caption_of, outline_svg
from lungworkup.cohort import Row
from lungworkup.images.masks import Segment, dice
from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import Nodule
from lungworkup.report.table import columns_of, row_of
from lungworkup.risk.models import ChosenModels, resolve_models, with_predictions
from lungworkup.runtime.outcome import attempt
from lungworkup.schema.batch import OUTDATED, REVIEWED, UNREVIEWED, Case, Settings
from lungworkup.schema.errors import InputError
from lungworkup.schema.facts import of_the_patient
from lungworkup.schema.prediction import SUSPICION
from lungworkup.schema.results import SEGMENTS_FILE
from lungworkup.workup.api import measure_nodules
from lungworkup.workup.folder import write_results

Found = list[tuple[int | None, Segment]]


def measure_cases(cases: list[Case], source: str, settings: Settings, out: Path) -> list[str]:
    """Cases that share a scan, which is read once at most. Gives each one's failure, which is empty if it had none."""
    scan = cache(partial(read_scan, rows_of(cases[0], source)[0]))
    return [attempt(lambda c: _update(rows_of(c, source), scan, settings, out / c.folder), case)[1] for case in cases]


def _update(rows: list[Row], read: Callable[[], Scan], settings: Settings, folder: Path) -> None:
    stamp, content = inputs_of(rows, settings), inputs_of(rows, settings, by_content=True)
    earlier = read_record(folder)
    if earlier and earlier.content == content and earlier.is_intact(folder):
        write_record(replace(earlier, stamp=stamp), folder)
        return
    scan = read()
    if earlier and earlier.has_edited_outlines(folder):
        if earlier.scan != scan_key(scan):
            raise InputError(f"{folder / SEGMENTS_FILE} was edited, and the CT has changed since, so move it away.")
        write_review(outlines_in(folder / SEGMENTS_FILE), scan, earlier, folder)
    bone = (
        earlier.bone if earlier and earlier.content == content else bone_cells(scan, settings, folder, rows[0]["case"])
    )
    write_case(rows, scan, settings, folder, Record(stamp, content, scan_key(scan), bone))


def write_case(rows: list[Row], scan: Scan, settings: Settings, folder: Path, record: Record) -> None:
    """Measures the nodules, and writes `record` with them."""
    models = resolve_models(models_of(settings, bone=False), predictions=settings.predictions)
    results, found = _outlined(rows, scan, models, folder)
    nodules = []
    if found:
        nodules = measure_nodules(
            scan,
            mask=named_apart([segment for _, segment in found]),
            solid_threshold_hu=settings.solid_threshold_hu,
            cancer=settings.cancer,
            predictions=False,
        )
    nodules = [with_predictions(scan, nodule, models.risk, rows[0]["site"]) for nodule in nodules]
    lines = [row_of(nodule) | radiomics_cells(scan, nodule, settings) for nodule in nodules]
    columns = list(dict.fromkeys([*columns_of(nodules), *(column for line in lines for column in line)]))
    stored = [
        _result(row, nodule, [line.get(column) for column in columns])
        for (row, _), nodule, line in zip(found, nodules, lines, strict=True)
    ]

    # Without a record, outlines that an interruption leaves are not taken for a reader's edit.
    (folder / RECORD_FILE).unlink(missing_ok=True)
    for leftover in folder.glob(".partial-*"):
        shutil.rmtree(leftover)
    for leftover in folder.glob("outline-*.svg"):
        leftover.unlink()
    write_results(scan, nodules, folder, title=rows[0]["case"])
    for number, nodule in enumerate(nodules, 1):
        (folder / picture_file(number)).write_text(outline_svg(scan, nodule), encoding="utf-8")
    predicted = [*(nodules[0].predictions if nodules else [SUSPICION] * settings.predictions)]
    write_record(replace(record, rows=results, columns=columns, predicted=predicted, nodules=stored), folder)


def _outlined(rows: list[Row], scan: Scan, models: ChosenModels, folder: Path) -> tuple[list[RowResult], Found]:
    """A row's outlines are the reader's, for as long as it asks for what the reader saw."""
    review = read_review(folder)
    reviewed = defaultdict(list)
    if review and review.scan == scan_key(scan):
        for segment in outlines_in(folder / REVIEWED_OUTLINES_FILE):
            reviewed[review.nodules.get(segment.name)].append(segment)
    results: list[RowResult] = []
    found: Found = []
    for index, (row, key) in enumerate(zip(rows, row_keys(rows, scan), strict=True)):
        state = UNREVIEWED if review is None else REVIEWED if key in review.rows else OUTDATED
        point, problem, facts = None, "", facts_of(row)
        try:
            point = None if mask_of(row) else point_of(row)
            for segment in reviewed[key] if state == REVIEWED else outlines_for(row, scan, models):
                stored = segment.annotations.get("facts", {})
                found.append((index, with_facts(segment, facts | stored if state == REVIEWED else stored | facts)))
        except InputError as error:
            problem = " ".join(str(error).splitlines())
        searches = not (problem or point or mask_of(row))
        results.append(RowResult(key, point, searches, facts, state, problem))
    for segment in reviewed[None]:
        # Once the cohort has a row for a nodule that the reader added, that row speaks for it.
        if not any(
            results[row].review != REVIEWED and dice(segment.mask, o.mask) for row, o in found if row is not None
        ):
            found.append(
                (None, with_facts(segment, of_the_patient(results[0].facts) | segment.annotations.get("facts", {})))
            )
    return results, found


def _result(row: int | None, nodule: Nodule, cells: list[Any]) -> NoduleResult:
    centre, radius = list(nodule.findings.centre), nodule["max_3d_diameter_mm"] / 2
    return NoduleResult(row, nodule.name, centre, radius, caption_of(nodule), list(nodule.cautions), cells)
