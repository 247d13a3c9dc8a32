"""The part of a study's report that says which rows it rests on."""

from collections.abc import Mapping, Sequence

from lungworkup.cohort import Row
from lungworkup.cohort.splits import patient_of
from lungworkup.report.diagrams import flow_chart
from lungworkup.report.study import Cell, StudyReport
from lungworkup.stats.labelled_table import LabelledTable
from lungworkup.stats.sample_size import sample_size


def add_rows_used(report: StudyReport, study: LabelledTable, sets: Mapping[str, Sequence[Row]]) -> None:
    report.text(*study.account())
    counts: list[list[Cell]] = []
    for name, rows in sets.items():
        truth = study.outcomes(rows)
        counts.append([name, len(set(map(patient_of, rows))), len(rows), int(truth.sum()), int((~truth).sum())])
    report.table("rows", f"Rows by '{study.label}'", ["Set", "Patients", "Rows", "Yes", "No"], counts)
    dropped = sorted((line, reason) for reason, lines in study.left_out.items() for line in lines)
    report.data("left-out", ["Line", "Reason"], dropped)
    exclusions = [f"{len(lines)} {reason}" for reason, lines in study.left_out.items()]
    boxes = [
        f"{name}\n{rows} rows, {patients} patients\n{yes} yes, {no} no" for name, patients, rows, yes, no in counts
    ]
    used = (
        f"{sum(map(len, sets.values()))} rows used"
        if len(boxes) > 1
        else boxes.pop().replace("\n", ": ", 1).replace("\n", "; ")
    )
    chart = flow_chart(
        f"{len(study.table)} rows in the table", ["Left out:", *exclusions] if exclusions else [], used, boxes
    )
    report.figure("flow-chart", "Flow chart", chart)


def add_sample_size(report: StudyReport, study: LabelledTable, rows: Sequence[Row]) -> None:
    share, patients = float(study.outcomes(rows).mean()), len(set(map(patient_of, rows)))
    needed = sample_size(share)
    say = report.text if patients >= needed else report.caution
    say(f"To know a proportion of {share:.0%} to within 0.05 takes {needed} patients, and there are {patients}.")
