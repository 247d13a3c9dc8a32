"""The tables of a reader study's report."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.stats import ttest_rel

from lungworkup.reader_study.measures import Measure, Share
from lungworkup.reader_study.readings import Readings, Series
from lungworkup.report.study import Cell, StudyReport
from lungworkup.stats.estimate import Estimate, PValue

Pairs = Sequence[tuple[Series, Series]]
RANDOM_READERS = "Obuchowski and Rockette's method, which takes both readers and cases as random"


def add_comparison(report: StudyReport, readings: Readings, measures: Sequence[Measure]) -> None:
    pairs = readings.pairs()
    rows: list[list[Cell]] = []
    for measure in measures:
        test = measure.difference(pairs)
        means = [measure.mean([pair[side] for pair in pairs]) for side in (0, 1)]
        rows.append([measure.title, *means, test.estimate, test.f, test.freedom, PValue(test.p)])
    report.table(
        "comparison",
        f"Mean of the {len(pairs)} readers who finished both rounds",
        ["Measure", *map(_title, readings.rounds), "Difference", "F", "df", "P"],
        rows,
        f"Intervals and tests by {RANDOM_READERS}. F has 1 and df degrees of freedom.",
    )


def add_readers(report: StudyReport, readings: Readings, measure: Measure) -> None:
    rows: list[list[Cell]] = []
    for reader in dict.fromkeys(series.reader for series in readings.series):
        own = {series.round: series for series in readings.series if series.reader == reader}
        figures = [measure.of(own[name]) if name in own else Estimate() for name in readings.rounds]
        tests = [PValue(measure.p(*own.values()))] if len(own) == 2 else [None]
        rows.append([reader, *figures, figures[-1].value - figures[0].value, *tests])
    for name, sides in _averages(readings):
        means = [measure.mean(side) if side else Estimate() for side in sides]
        pairs = list(zip(sides[0], sides[-1], strict=False)) if len(sides) == 2 else []
        p = PValue(measure.difference(pairs).p) if pairs else None
        rows.append([name, *means, means[-1].value - means[0].value, p])
    header = ["Reader", *map(_title, readings.rounds), "Difference", "P"]
    width = len(header) if len(readings.rounds) == 2 else 2
    note = f"Means are by {RANDOM_READERS}."
    if width > 2:
        note = f"A reader's P is by {measure.test}. {note}"
    report.table(measure.name, measure.title, header[:width], [row[:width] for row in rows], note)


def add_papers_tests(report: StudyReport, readings: Readings, measures: Sequence[Measure]) -> None:
    rows: list[list[Cell]] = []
    for name, pairs in _groups(readings.pairs()):
        for measure in measures:
            figures = [measure.covariance([pair[side] for pair in pairs])[0] for side in (0, 1)]
            means = [float(side.mean()) for side in figures]
            if isinstance(measure, Share):
                rows.append([name, measure.title, *means, "McNemar", PValue(measure.pooled_p(pairs))])
            elif measure.name == "auc":
                pooled = [mean_rating([pair[side] for pair in pairs]) for side in (0, 1)]
                areas = [measure.of(series).value for series in pooled]
                rows.append([name, "AUC of the mean rating", *areas, "DeLong", PValue(measure.p(*pooled))])
            elif measure.name == "seconds" and np.ptp(figures[1] - figures[0]) > 1e-9:
                p = PValue(ttest_rel(*figures).pvalue)
                rows.append([name, measure.title, *means, "Paired t, over readers", p])
    report.table(
        "papers-tests",
        "The readers pooled, as in the papers",
        ["Readers", "Measure", *map(_title, readings.rounds), "Test", "P"],
        rows,
        "DeLong's and McNemar's tests hold for these readers only, and the t test for these cases only. The AUC of "
        "the mean rating is that of a panel that votes, and is usually above its members'.",
    )


def add_model(report: StudyReport, readings: Readings, model: Series, measures: Sequence[Measure]) -> None:
    shown = [measure for measure in measures if measure.name == "auc" or isinstance(measure, Share)]
    readers = readings.of_round(readings.rounds[0])
    rows: list[list[Cell]] = [["Model", *(cell for measure in shown for cell in (measure.of(model).value, None))]]
    for series in readers:
        cells = [(measure.of(series).value, PValue(measure.p(series, model))) for measure in shown]
        rows.append([series.reader, *(cell for pair in cells for cell in pair)])
    if len(readers) > 1:
        pairs = [(series, model) for series in readers]
        cells = [(measure.mean(readers).value, PValue(measure.difference(pairs).p)) for measure in shown]
        rows.append(["Mean of the readers", *(cell for pair in cells for cell in pair)])
    report.table(
        "model",
        f"The model alone, against the readers' {readings.rounds[0]} round",
        ["Reader", *(title for measure in shown for title in (measure.title, f"P, {measure.title}"))],
        rows,
        f"A reader's P is by DeLong's or McNemar's test, and the mean's by {RANDOM_READERS}.",
    )


def add_long_table(report: StudyReport, readings: Readings) -> None:
    """Add every reading, in the form that `read_long_table` takes, as do R's MRMCaov and others."""
    optional = {"call": "calls", "seconds": "seconds", "lesions_found": "lesions_found", "false_marks": "false_marks"}
    given = {
        title: name for title, name in optional.items() if all(getattr(s, name) is not None for s in readings.series)
    }
    rows: list[list[Cell]] = [
        [
            *(series.reader, series.group, series.round, case, readings.patients[index], int(readings.truth[index])),
            *(getattr(series, name)[index].item() + 0 for name in ("ratings", *given.values())),
        ]
        for series in readings.series
        for index, case in enumerate(readings.cases)
    ]
    report.data("readings", ["reader", "group", "treatment", "case", "patient", "truth", "rating", *given], rows)


def mean_rating(series: Sequence[Series]) -> Series:
    return replace(series[0], ratings=np.mean([one.ratings for one in series], axis=0))


def _averages(readings: Readings) -> Iterator[tuple[str, list[list[Series]]]]:
    """Give each group's name and its series in each round. Rounds stand side by side only for the same readers."""
    pairs = readings.pairs()
    for name, members in _groups(pairs):
        if len(members) > 1:
            yield f"Mean: {name.lower()}", [list(side) for side in zip(*members, strict=True)]
    paired = {first.reader for first, _ in pairs}
    for round_ in readings.rounds:
        for name, members in _groups([(one, one) for one in readings.of_round(round_)]):
            if len(members) > 1 and any(one.reader not in paired for one, _ in members):
                sides = [[one for one, _ in members] if other == round_ else [] for other in readings.rounds]
                yield f"Mean: {name.lower()}{', with readers of one round' if pairs else ''}", sides


def _groups(pairs: Pairs) -> Iterator[tuple[str, Pairs]]:
    yield "All", pairs
    for group in sorted({first.group.casefold() for first, _ in pairs} - {""}):
        if len(members := [pair for pair in pairs if pair[0].group.casefold() == group]) < len(pairs):
            yield _title(group), members


def _title(name: str) -> str:
    return name[:1].upper() + name[1:]
