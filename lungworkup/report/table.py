"""Nodules as rows: at full precision for a file, and rounded for the terminal."""

import csv
from dataclasses import replace
from pathlib import Path

from lungworkup.nodule.measure import Nodule
from lungworkup.schema.measurements import HEADLINE, MEASUREMENTS, PLEURAL_MEASUREMENTS, Value

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def write_csv(nodules: list[Nodule], path: Path) -> None:
    has_pleura = any(nodule.pleura for nodule in nodules)
    names = [*MEASUREMENTS, *(PLEURAL_MEASUREMENTS if has_pleura else ())]
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["nodule", *names, "set_by_reader", "cautions", "not_measured"])
        for nodule in nodules:
            pleura = nodule.pleura
            missing = {**nodule.findings.missing, **(pleura.missing if pleura else {})}
            by_reader = " ".join(pleura.set_by_reader) if pleura else ""
            reasons = "; ".join(f"{name}: {reason}" for name, reason in missing.items())
            cells = [nodule.name, *(nodule[name] for name in names), by_reader, " ".join(nodule.cautions), reasons]
            table.writerow(map(never_a_formula, cells))


def overview(nodules: list[Nodule]) -> list[list[str]]:
    """A heading and a row per nodule, rounded."""
    shown = [MEASUREMENTS[name] for name in HEADLINE]
    if any(nodule.pleura for nodule in nodules):
        shown.append(replace(PLEURAL_MEASUREMENTS["pleural_relation"], label="Pleura"))
    rows = [
        [nodule.name, *(measurement.display(nodule[measurement.name]) for measurement in shown)] for nodule in nodules
    ]
    return [["Nodule", *(measurement.label for measurement in shown)], *rows]


def summary(nodules: list[Nodule]) -> str:
    rows = overview(nodules)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join(lines + [f"{nodule.name}: {caution}" for nodule in nodules for caution in nodule.cautions])


def never_a_formula(value: Value) -> Value:
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS) else value
