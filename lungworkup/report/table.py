"""Nodules as rows: at full precision for a file, and rounded for the terminal."""

import csv
from pathlib import Path

from lungworkup.nodule.measure import Nodule
from lungworkup.schema.measurements import HEADLINE, MEASUREMENTS, Value

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def write_csv(nodules: list[Nodule], path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["nodule", *MEASUREMENTS, "cautions", "not_measured"])
        for nodule in nodules:
            reasons = "; ".join(f"{name}: {reason}" for name, reason in nodule.findings.missing.items())
            cells = [nodule.name, *(nodule[name] for name in MEASUREMENTS), " ".join(nodule.findings.cautions), reasons]
            table.writerow(map(_never_a_formula, cells))


def summary(nodules: list[Nodule]) -> str:
    rows = [["", *(MEASUREMENTS[name].label for name in HEADLINE)]]
    rows += [[nodule.name, *map(nodule.findings.display, HEADLINE)] for nodule in nodules]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join(
        lines + [f"{nodule.name}: {caution}" for nodule in nodules for caution in nodule.findings.cautions]
    )


def _never_a_formula(value: Value) -> Value:
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS) else value
