"""A cohort from end to end. The panel, scripts and the command line all arrive here."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from lungworkup.batch.checks import check_outputs, check_settings
from lungworkup.batch.cohort import cases_of, notes_on, read_cohort, rows_of
from lungworkup.batch.corrections import migrate_review
from lungworkup.batch.folder import holding, write_batch, write_overview
from lungworkup.batch.measuring import measure_cases
from lungworkup.batch.record import inputs_of, read_record
from lungworkup.batch.result import FinishedBatch
from lungworkup.cohort import TableSource, table_path
from lungworkup.runtime.cluster import connect, map_on_cluster
from lungworkup.runtime.outcome import Outcome, attempt
from lungworkup.runtime.pool import check_limits, map_cases
from lungworkup.runtime.progress import Progress
from lungworkup.schema.batch import Batch, Case, DamagedError, Settings, read_batch
from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import SOLID_THRESHOLD_HU
from lungworkup.schema.radiomics import NODULE, SHELL_MM

Mapper = Callable[[Any, list[list[Case]]], Iterator[Outcome[list[Case], list[str]]]]


def run_batch(
    cohort: TableSource,
    *,
    out: str | Path,
    model: str | Path | Iterable[str | Path] = (),
    predictions: bool = True,
    solid_threshold_hu: float = SOLID_THRESHOLD_HU,
    cancer: bool = False,
    radiomics: bool = False,
    params: str | Path | None = None,
    regions: Sequence[str] = (),
    shell_mm: float = SHELL_MM,
    bone: bool = False,
    workers: int | None = None,
    memory_gb: float | None = None,
    scheduler: str | None = None,
) -> FinishedBatch:
    """Measure every case of a table, a DataFrame or a folder of patients, except those that `out` has up to date.

    Writes nodules.csv, report.html and a folder for each case there. `params` or `regions` imply `radiomics`. A case
    that fails has the reason in its `problems`. Raises InputError only before any case is measured, if the results
    cannot be written, or if the cluster at `scheduler` is lost.
    """
    out = Path(out).resolve()
    settings = Settings(
        [str(Path(path).resolve()) for path in ([model] if isinstance(model, str | Path) else model)],
        predictions,
        float(solid_threshold_hu),
        cancer,
        list(dict.fromkeys(regions)) or ([NODULE] if radiomics or params else []),
        str(Path(params).resolve()) if params else None,
        float(shell_mm),
        bone,
    )
    check_settings(settings)
    check_limits(workers, memory_gb)
    if scheduler and (workers or memory_gb):
        raise InputError("A cluster has its own limits, so give neither `workers` nor `memory_gb`.")
    table = read_cohort(cohort, out)
    batch = FinishedBatch(str(table_path(cohort).absolute()), settings, cases_of(table), out=out)
    check_outputs(batch, out)
    with ExitStack() as stack:
        mapper: Mapper = partial(map_cases, workers=workers, memory_gb=memory_gb)
        if scheduler:
            mapper = partial(map_on_cluster, client=stack.enter_context(closing(connect(scheduler))))
        stack.enter_context(holding(out))
        _migrate_reviews(out)
        write_batch(batch, out)
        _measure(batch, out, mapper)
        write_overview(batch, out, notes_on(table))
    return batch


def _migrate_reviews(out: Path) -> None:
    """Update reviews of format 1, while the settings that they were made under are still in the folder."""
    with suppress(DamagedError):
        if earlier := read_batch(out):
            for case in earlier.cases:
                with suppress(InputError):  # measuring that case will say what is wrong
                    migrate_review(out / case.folder, cancer=earlier.settings.cancer)


def _measure(batch: Batch, out: Path, mapper: Mapper) -> None:
    by_scan = defaultdict(list)
    for case in batch.cases:
        if not attempt(partial(_is_current, batch=batch, out=out), case)[0]:
            by_scan[case.cells[0]["ct"] or case.name, case.cells[0].get("series")].append(case)
    groups = list(by_scan.values())
    total, failed = len(batch.cases), 0
    progress = Progress("Cases")
    progress(done := total - sum(map(len, groups)), total, "")
    work = partial(measure_cases, source=batch.source, settings=batch.settings, out=out)
    while groups:
        outcomes, groups = mapper(work, groups), []
        with closing(outcomes):  # type: ignore[type-var]
            for outcome in outcomes:
                if outcome.result is None and len(outcome.item) > 1:
                    # One of them killed the process, and must not take the others of its scan along.
                    groups += ([case] for case in outcome.item)
                    continue
                for case, failure in zip(outcome.item, outcome.result or [outcome.failure], strict=True):
                    case.failure = failure
                    done, failed = done + 1, failed + bool(failure)
                progress(done, total, f"{failed} failed" if failed else "")


def _is_current(case: Case, batch: Batch, out: Path) -> bool:
    record = read_record(folder := out / case.folder)
    return bool(
        record and record.stamp == inputs_of(rows_of(case, batch.source), batch.settings) and record.is_intact(folder)
    )
