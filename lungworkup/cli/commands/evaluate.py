"""the statistics of a table's scores and variables against a label"""

import argparse
from pathlib import Path
from typing import Any


def add_table_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that `evaluate` and `train invasiveness` share."""
    add = parser.add_argument
    add("table", type=Path, metavar="TABLE", help="CSV or xlsx, with a row per nodule or patient")
    add("--label", required=True, metavar="COLUMN", help="the outcome: yes or no, 1 or 0")
    add("--out", type=Path, required=True, metavar="DIR", help="for report.html, with its tables and figures")
    add_label_arguments(parser)
    add_cell_arguments(parser)
    add("--resamples", type=int, default=30_000, metavar="N", help="of the bootstrap; default: 30000")
    add("--seed", type=int, default=0, help="default: 0")


def add_cell_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--categorical", **several("COLUMN"), help="columns whose numbers are codes")
    parser.add_argument("--missing", **several("TEXT"), help="further texts that mean an empty cell")


def add_label_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--by", **several("COLUMN"), help="also report each of this column's subgroups")
    add("--where", **several("COLUMN=VALUE"), help="use only such rows; also !=, <, <=, > and >=")
    add("--positive", **several("VALUE"), help="the label's values that mean yes; all others mean no")
    add(
        "--patient", metavar="COLUMN", help="default: patient, Patient ID, case or the like; 'none' for a patient a row"
    )


def keywords(options: argparse.Namespace) -> dict[str, Any]:
    """Give the parsed options as the keywords of the command's Python function."""
    return {name: value for name, value in vars(options).items() if name not in ("run", "command_parser")}


def several(metavar: str, action: str = "extend") -> dict[str, Any]:
    return {"nargs": "+", "action": action, "default": [], "metavar": metavar}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_arguments(parser)
    add = parser.add_argument
    add("--score", dest="scores", **several("COLUMN"), help="probabilities, measurements or readers' calls")
    add("--threshold", dest="thresholds", type=float, **several("T"), help="one for all scores, or one for each")
    add("--split", metavar="NAME", help="the rows to evaluate, or 'all'; default: test, if the split column has it")
    add("--variables", **several("COLUMN"), help="for the baseline table, Spearman and logistic regression")
    add("--group", metavar="COLUMN", help="also compare the variables between these groups, such as sites")
    add("--agreement", **several("COLUMN", "append"), help="one measurement or sign by each reader: ICC or kappa")
    add("--regression", **several("COLUMN"), help="the variables of a prespecified model, with no selection")
    add("--reference", **several("COLUMN=LEVEL"), help="the level that the others are compared with")
    add("--time", metavar="COLUMN", help="time to the event or to the last follow-up, for survival analysis")


def run(options: argparse.Namespace) -> None:
    from lungworkup.evaluation.evaluate import evaluate
    from lungworkup.schema.results import REPORT_FILE
    from lungworkup.stats.estimate import Estimate

    for score, figures in evaluate(**keywords(options), say=print).items():
        title, key = ("C-index", "c_index") if options.time else ("AUC", "auc")
        print(f"{score}: {title} {Estimate.from_json(figures[key])}")
    print(f"The report is {options.out / REPORT_FILE}")
