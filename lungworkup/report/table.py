"""Nodules as rows: at full precision for a file, and rounded for the terminal."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lungworkup.nodule.measure import Nodule
from lungworkup.runtime.csv_file import write_rows
from lungworkup.schema.measurements import HEADLINE, MEASUREMENTS, PLEURAL_MEASUREMENTS, Measurement, Value
from lungworkup.schema.prediction import DECLARED, SUSPICION
from lungworkup.schema.rules import RULES


def write_csv(nodules: list[Nodule], path: Path) -> None:
    columns = columns_of(nodules)
    write_rows(path, columns, (map(row.get, columns) for row in rows_with_cautions(nodules)))


def rows_with_cautions(nodules: Sequence[Nodule]) -> list[dict[str, Value]]:
    """Give each nodule's row. Those of a `Workup` also have its cautions about the whole scan."""
    of_the_scan = getattr(nodules, "cautions", [])
    return [row_of(nodule) | {"cautions": " ".join([*nodule.cautions, *of_the_scan])} for nodule in nodules]


def row_of(nodule: Nodule) -> dict[str, Value]:
    return {
        "nodule": nodule.name,
        **nodule.values,
        "set_by_reader": " ".join(nodule.set_by_reader),
        "cautions": " ".join(nodule.cautions),
        "not_measured": "; ".join(f"{name}: {reason}" for name, reason in nodule.missing.items()),
    }


def columns_of(nodules: list[Nodule]) -> list[str]:
    """List the table's columns. Without a nodule, they are those that a search would have filled."""
    found = [name for nodule in nodules for name in nodule.values] or [
        *DECLARED,
        "lobe",
        *RULES,
        "advice",
        SUSPICION,
        "detection_score",
    ]
    return list(dict.fromkeys(["nodule", *MEASUREMENTS, *found, "set_by_reader", "cautions", "not_measured"]))


def overview(nodules: list[Nodule]) -> list[list[str]]:
    """Give a heading and a rounded row for each nodule."""
    shown = [MEASUREMENTS[name] for name in HEADLINE]
    if any(nodule.values.get("lobe") for nodule in nodules):
        shown.insert(HEADLINE.index("side") + 1, Measurement("lobe", "Lobe", "", 0, ""))
    if any(nodule.pleura for nodule in nodules):
        shown.append(replace(PLEURAL_MEASUREMENTS["pleural_relation"], label="Pleura"))
    if any(nodule.detection_score for nodule in nodules):
        shown.append(Measurement("detection_score", "Score", "", 2, ""))
    rows = [
        [
            nodule.name,
            *(measurement.display(nodule.values.get(measurement.name)) for measurement in shown),
            *(prediction.display for prediction in nodule.predictions.values()),
        ]
        for nodule in nodules
    ]
    outcomes = [prediction.label for nodule in nodules[:1] for prediction in nodule.predictions.values()]
    return [["Nodule", *(measurement.label for measurement in shown), *outcomes], *rows]


def summary(nodules: list[Nodule]) -> str:
    if not nodules:
        return "No nodule was found."
    names: dict[str, list[str]] = {}
    for nodule in nodules:
        for caution in nodule.cautions:
            names.setdefault(caution, []).append(nodule.name)
    cautions = [f"{', '.join(of_nodules)}: {caution}" for caution, of_nodules in names.items()]
    return "\n".join(aligned(overview(nodules)) + cautions + rules_summary(nodules))


def rules_summary(nodules: list[Nodule]) -> list[str]:
    """List the rules that gave a result and, once the user has stated any fact, the facts that others wait for."""
    lines = []
    for nodule in nodules:
        for name, answer in nodule.assessment.in_order() if nodule.assessment else ():
            if answer.value is not None:
                lines.append(f"{nodule.name}: {RULES[name].label}: {answer.text}.")
            elif answer.needs and "prior" not in answer.needs and nodule.segment.annotations.get("facts"):
                lines.append(f"{nodule.name}: {RULES[name].label} needs {', '.join(answer.needs)}.")
    return lines


def aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
