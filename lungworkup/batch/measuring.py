"""One case of a batch, from its rows and any review to the files in its folder."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from lungworkup.batch.cohort import rows_of
from lungworkup.batch.corrections import named_apart, outlines_in, reviewed_threshold, write_review
from lungworkup.batch.extras import bone_cells, models_of, radiomics_cells
from lungworkup.batch.fingerprints import scan_key, scan_stamp
from lungworkup.batch.outlining import outline_case
from lungworkup.batch.record import (
    NoduleResult,
    Record,
    inputs_of,
    picture_file,
    read_record,
    remove_record,
    write_record,
)
from lungworkup.batch.sheet import caption_of, outline_svg
from lungworkup.cohort import Row
from lungworkup.cohort.cases import read_scan, with_stated_thickness
from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import Nodule
from lungworkup.report.table import columns_of, rows_with_cautions
from lungworkup.risk.models import resolve_models
from lungworkup.runtime.outcome import attempt
from lungworkup.runtime.staging import remove_abandoned_staging, staged
from lungworkup.schema.batch import Case, Settings
from lungworkup.schema.errors import InputError
from lungworkup.schema.prediction import SUSPICION
from lungworkup.schema.results import SEGMENTS_FILE
from lungworkup.workup.folder import write_results
from lungworkup.workup.pipeline import WorkupOptions, work_up
from lungworkup.workup.result import Workup

Reader = Callable[[], Scan]


def measure_cases(cases: list[Case], source: str, settings: Settings, out: Path) -> list[str]:
    """Bring cases that share a scan up to date. Gives each one's failure, which is empty if it had none."""
    first = rows_of(cases[0], source)[0]
    # Read once, unless its files are replaced between two of the cases.
    read_version = cache(lambda _stamp: read_scan(first))

    def update(case: Case) -> None:
        _update(rows_of(case, source), lambda: read_version(scan_stamp(first)), settings, out / case.folder)

    return [attempt(update, case)[1] for case in cases]


def _update(rows: list[Row], read: Reader, settings: Settings, folder: Path) -> None:
    stamp, content = inputs_of(rows, settings), inputs_of(rows, settings, by_content=True)
    earlier = read_record(folder)
    if earlier and earlier.content == content and earlier.is_intact(folder):
        write_record(replace(earlier, stamp=stamp), folder)
        return
    scan = read()
    if earlier and earlier.has_edited_outlines(folder):
        if earlier.scan != scan_key(scan):
            raise InputError(f"{folder / SEGMENTS_FILE} was edited, and the CT has changed since, so move it away.")
        write_review(
            outlines_in(folder / SEGMENTS_FILE), scan, earlier, folder, reviewed_threshold(folder, earlier.scan)
        )
    if earlier and earlier.content == content:
        bone = earlier.bone
    else:
        bone = bone_cells(with_stated_thickness(scan, rows), settings, folder, rows[0]["case"])
    write_case(rows, scan, settings, folder, Record(stamp, content, scan_key(scan), bone))


def write_case(rows: list[Row], scan: Scan, settings: Settings, folder: Path, record: Record) -> None:
    """Work up the case's nodules, write its files, and last write `record` with the results."""
    scan = with_stated_thickness(scan, rows)
    models = resolve_models(models_of(settings, bone=False), predictions=settings.predictions)
    results, outlines = outline_case(rows, scan, models, folder)
    own_settings = settings_of_case(settings, folder, record)
    options = WorkupOptions(
        solid_threshold_hu=own_settings.solid_threshold_hu,
        risk_models=models.risk,
        site=rows[0]["site"],
        cancer=settings.cancer,
    )
    workup = work_up(scan, named_apart([outline.segment for outline in outlines]), options)
    lines = [
        line | radiomics_cells(scan, nodule, own_settings)
        for nodule, line in zip(workup, rows_with_cautions(workup), strict=True)
    ]
    columns = list(dict.fromkeys([*columns_of(workup), *(column for line in lines for column in line)]))
    nodules = [
        _result(outline.row, nodule, [line.get(column) for column in columns])
        for outline, nodule, line in zip(outlines, workup, lines, strict=True)
    ]
    predicted = list(workup[0].predictions) if workup else [SUSPICION] if settings.predictions else []

    _write_files(scan, workup, folder, title=rows[0]["case"])
    record = replace(record, rows=results, columns=columns, predicted=predicted, nodules=nodules)
    if inputs_of(rows, settings) != record.stamp:
        # An input was replaced while it was in use, so the next run must not take these results for its own.
        record = replace(record, stamp="", content="")
    write_record(replace(record, cautions=workup.cautions, cancer=settings.cancer), folder)


def settings_of_case(settings: Settings, folder: Path, record: Record) -> Settings:
    """Give the batch's settings, with any solid threshold that the reader chose for this case."""
    chosen = reviewed_threshold(folder, record.scan)
    return settings if chosen is None else replace(settings, solid_threshold_hu=chosen)


def _write_files(scan: Scan, workup: Workup, folder: Path, title: str) -> None:
    # Without a record, outlines that an interruption leaves are not taken for a reader's edit.
    remove_record(folder)
    remove_abandoned_staging(folder)
    write_results(scan, workup, folder, title=title)
    earlier_pictures = [path for path in folder.glob("outline-*.svg") if path.stem.partition("-")[2].isdecimal()]
    with staged(folder, outdated=earlier_pictures) as staging:
        for number, nodule in enumerate(workup, 1):
            (staging / picture_file(number)).write_text(outline_svg(scan, nodule), encoding="utf-8")


def _result(row: int | None, nodule: Nodule, cells: list[Any]) -> NoduleResult:
    centre, radius = list(nodule.findings.centre), nodule["max_3d_diameter_mm"] / 2
    return NoduleResult(row, nodule.name, centre, radius, caption_of(nodule), list(nodule.cautions), cells)
