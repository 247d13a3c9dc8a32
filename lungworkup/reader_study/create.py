"""Makes a study's folder from a cohort table."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from lungworkup.bone.outlines import outlined_lesions
from lungworkup.cohort import Row, TableSource, table_path
from lungworkup.cohort.cases import by_scan, chosen_segments, line_of, mask_of, naming_the_row, point_of, read_scan
from lungworkup.cohort.splits import patient_of
from lungworkup.images.files import write_volume
from lungworkup.images.labelmaps import write_seg_nrrd
from lungworkup.images.masks import Segment, nodules_in
from lungworkup.images.scan import Scan
from lungworkup.nodule.outline import check_inside
from lungworkup.reader_study.assistance import model_output, point_in, was_trained_on
from lungworkup.reader_study.key import Solution, lesions_file, training_cautions, write_key
from lungworkup.reader_study.plan import Plan, check_outcomes
from lungworkup.runtime.pool import map_cases
from lungworkup.runtime.progress import Progress
from lungworkup.runtime.staging import remove_abandoned_staging, staged
from lungworkup.schema import reader_study as stored
from lungworkup.schema.errors import InputError
from lungworkup.schema.results import Point

SECONDS_PER_SCAN = 0.5


@dataclass(frozen=True)
class _Work:
    """A scan, and its rows by their case numbers."""

    plan: Plan
    root: Path
    scan: int
    rows: dict[int, Row]


def create_reader_study(cohort: TableSource, out: str | Path, **options: Any) -> tuple[stored.Study, int]:
    """Make a blinded study in `out` from a cohort's table or DataFrame. The options are the fields of `Plan`.

    Gives the study, and the number of rows left out for lack of the truth.
    """
    plan, out = Plan(**options), Path(out)
    if any((out / name).exists() for name in (stored.READERS_FOLDER, stored.KEY_FOLDER, stored.STUDY_FILE)):
        raise InputError(f"{out} holds a study already, and perhaps answers, so choose another folder.")
    rows, left_out = plan.rows_of(cohort)
    scans = by_scan(rows)
    if plan.task == stored.LESIONS and (repeated := next((group for group in scans if len(group) > 1), None)):
        raise repeated[1].error(f"this scan is also on line {repeated[0].line}, and lesions are marked once a scan.")
    # Cohorts are often sorted by outcome, so neither the numbers nor the files' times follow the table.
    rng = np.random.default_rng(plan.seed)
    numbers = dict(zip((row.line for row in rows), (rng.permutation(len(rows)) + 1).tolist(), strict=True))
    scans.sort(key=lambda group: numbers[group[0].line])
    remove_abandoned_staging(out)
    with staged(out) as root:
        work = [_Work(plan, root, n, {numbers[row.line]: row for row in group}) for n, group in enumerate(scans, 1)]
        cases, solutions = zip(*sorted(_prepare_all(work), key=lambda made: made[0].number), strict=True)
        check_outcomes([solution.truth for solution in solutions], table_path(cohort))
        if plan.model and all(solution.model_score is None for solution in solutions):
            raise InputError(
                "The model can score no case from its scan, so run 'predict' and name its column with `score`."
            )
        content = {
            "id": hashlib.sha256(repr((plan, cases, solutions)).encode()).hexdigest()[:16],
            "task": plan.task,
            "question": plan.question.strip() or stored.QUESTIONS[plan.task],
            "rounds": stored.ROUNDS[: 1 + plan.is_assisted],
            "washout_days": plan.washout_days,
            "cases": list(map(asdict, cases)),
        }
        write_key(root, str(content["id"]), solutions)
        stored.store(root / stored.READERS_FOLDER / stored.STUDY_FILE, content)
    for caution in training_cautions(solutions):
        logging.getLogger(__name__).warning(caution)
    return stored.open_study(out), left_out


def _prepare_all(work: Sequence[_Work]) -> list[tuple[stored.Case, Solution]]:
    made, progress = [], Progress("Preparing scan")
    progress(0, len(work))
    for done, outcome in enumerate(map_cases(_prepare, work, seconds_each=SECONDS_PER_SCAN), 1):
        if outcome.result is None:
            raise InputError(outcome.failure)
        made += outcome.result
        progress(done, len(work))
    return made


def _prepare(work: _Work) -> list[tuple[stored.Case, Solution]]:
    made, scan = [], None
    for number, row in work.rows.items():
        with naming_the_row(row):
            scan = scan or _copy_scan(work, row)
            made.append(_prepare_case(work, number, row, scan))
    return made


def _copy_scan(work: _Work, row: Row) -> Scan:
    """Copy only the voxels and geometry, so that no file name or DICOM header reaches a reader."""
    scan, path = read_scan(row), stored.scan_file(work.root / stored.READERS_FOLDER, work.scan)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_volume(scan.hu, path, compress=True)
    return scan


def _prepare_case(work: _Work, number: int, row: Row, scan: Scan) -> tuple[stored.Case, Solution]:
    plan, folder, truth = work.plan, work.root / stored.READERS_FOLDER, bool(work.plan.truth_of(row))
    target, lesions = _target(row, scan) if plan.task == stored.SCALE else None, None
    if plan.task == stored.LESIONS and (not row.is_missing("mask") or not truth):
        masks = [] if row.is_missing("mask") else outlined_lesions(row, scan)
        if plan.label and truth != bool(masks):
            raise row.error(f"the mask and the column '{plan.label}' disagree on whether there are lesions.")
        truth, lesions = bool(masks), len(masks)
        _write_outlines([Segment("Lesion", mask) for mask in masks], scan, lesions_file(work.root, number))
    solution = Solution(number, row["case"], patient_of(row), truth, lesions, None, None)
    if plan.is_assisted:
        output = model_output(plan, row, scan)
        places = {segment.name: point_in(segment.mask) for segment in output.outlines}
        stored.store(stored.assistance_file(folder, number), asdict(stored.Assistance(tuple(output.lines), places)))
        _write_outlines(output.outlines, scan, stored.outlines_file(folder, number))
        solution = replace(
            solution, model_score=output.score, model_call=output.call, was_in_training=was_trained_on(plan, scan)
        )
    if len(work.rows) > 1:
        if target is None:
            raise row.error("this scan has several cases, so each needs a mask or a point that says which nodule.")
        solution = replace(solution, case=f"{solution.case}, line {row.line}")
    notes = {row.header.spellings[row.header.key(column)]: row[column] for column in plan.show}
    return stored.Case(number, work.scan, target, notes), solution


def _target(row: Row, scan: Scan) -> Point | None:
    parts = [part for one in chosen_segments(row, scan) for part in nodules_in(one, scan.hu)] if mask_of(row) else []
    if len(parts) > 1:
        raise row.error(f"the mask has {len(parts)} nodules, so name the one to be rated in a column 'segment'.")
    if parts:
        return point_in(parts[0].mask)
    line = line_of(row)
    if point := np.mean(line, axis=0).tolist() if line else point_of(row):
        check_inside(scan.hu, point)
        return stored.as_point(point)
    return None


def _write_outlines(segments: Sequence[Segment], scan: Scan, path: Path) -> None:
    if segments:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_seg_nrrd([Segment(segment.name, segment.mask) for segment in segments], scan.hu, path)
