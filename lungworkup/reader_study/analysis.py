"""From a study's answers, or a long table of them, to its report."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lungworkup.cohort import TableSource, read_table, table_path
from lungworkup.reader_study import tables
from lungworkup.reader_study.charts import readers_chart
from lungworkup.reader_study.collect import collect
from lungworkup.reader_study.long_table import read_long_table
from lungworkup.reader_study.measures import Measure, measures_of
from lungworkup.reader_study.readings import Readings
from lungworkup.report.charts import roc_chart
from lungworkup.report.study import StudyReport
from lungworkup.runtime.output_folder import READER_STUDY
from lungworkup.schema.errors import InputError
from lungworkup.schema.reader_study import KEY_FOLDER, REPORT_FOLDER, open_study
from lungworkup.stats.estimate import PValue

if TYPE_CHECKING:
    from pandas import DataFrame


class Analysis(NamedTuple):
    """The path of a study's report, and its main finding in a sentence."""

    report: Path
    finding: str

    def to_dataframe(self, table: str = "auc") -> "DataFrame":
        """Read one of the report's tables, by the name of its CSV file, such as "comparison" or "sensitivity"."""
        return read_table(self.report.with_name(f"{table}.csv")).to_dataframe()


def analyse_reader_study(
    source: TableSource,
    out: str | Path | None = None,
    *,
    compare: Sequence[str] = (),
    positive_from: float | None = None,
) -> Analysis:
    """Write the report of a study's folder, or of a table or DataFrame with a row for each reader, round and case."""
    path = table_path(source)
    if path.is_dir():
        study = open_study(path)
        if compare:
            raise InputError("`compare` is for a table: a study's assisted round is compared with its unassisted one.")
        readings, root = collect(study, positive_from=positive_from), study.folder.resolve().parent
        out = Path(out or root / REPORT_FOLDER)
        if any(out.resolve().is_relative_to(folder) for folder in (study.folder.resolve(), root / KEY_FOLDER)):
            raise InputError("The report holds the truth, so it cannot go in the folder for readers, or in the key.")
    elif out is None:
        raise InputError("A table's report needs a folder: give `out`.")
    else:
        readings = read_long_table(source, compare=compare, positive_from=positive_from)
    report = _report(readings, path.resolve().name).write(Path(out), READER_STUDY, [path])
    return Analysis(report, _finding(readings))


def _report(readings: Readings, name: str) -> StudyReport:
    report, measures = StudyReport("Reader study", name), measures_of(readings)
    readers, patients = len({series.reader for series in readings.series}), len(set(readings.patients))
    report.text(
        f"{readers} reader{'s' if readers > 1 else ''}, and {len(readings.cases)} cases of {patients} patients, "
        f"{readings.truth.sum()} of them with the outcome.",
        *readings.notes,
        "Intervals are 95%.",
    )
    for caution in readings.cautions:
        report.caution(caution)
    report.text(_finding(readings))
    if len(readings.pairs()) > 1:
        tables.add_comparison(report, readings, measures)
    paired = [
        [pair[n] for pair in readings.pairs()] or readings.of_round(name) for n, name in enumerate(readings.rounds)
    ]
    curves = {name: tables.mean_rating(side).ratings for name, side in zip(readings.rounds, paired, strict=True)}
    curves |= {"model alone": readings.model.ratings} if readings.model else {}
    report.figure("auc-by-reader", "AUC of each reader, and their mean", readers_chart(readings, measures[0]))
    report.figure("roc", "ROC curves of the readers' mean rating", roc_chart(readings.truth, curves))
    if measures[-1].name == "seconds":
        report.figure("seconds-by-reader", "Reading time", readers_chart(readings, measures[-1]))
    report.heading("Each reader")
    for measure in measures:
        tables.add_readers(report, readings, measure)
    if len(readings.pairs()) > 1:
        report.heading("The papers' tests")
        tables.add_papers_tests(report, readings, measures)
    if readings.model:
        report.heading("The model")
        tables.add_model(report, readings, readings.model, measures)
    tables.add_long_table(report, readings)
    return report


def _finding(readings: Readings) -> str:
    auc, pairs = Measure(readings), readings.pairs()
    if len(pairs) < 2:
        sides = {name: readings.of_round(name) for name in readings.rounds}
        figures = {name: auc.mean(side) if len(side) > 1 else auc.of(side[0]) for name, side in sides.items()}
        return f"Mean AUC: {'; '.join(f'{name} {figure}' for name, figure in figures.items())}."
    first, second = (auc.mean(side).value for side in zip(*pairs, strict=True))
    test = auc.difference(pairs)
    p = f", P {shown if shown[0] in '<>' else f'= {shown}'}" if (shown := str(PValue(test.p))) else ""
    return (
        f"Mean AUC: {readings.rounds[0]} {first:.3f}, {readings.rounds[1]} {second:.3f}; difference {test.estimate}{p}."
    )
