"""score a cohort with a frozen model, and validate it there"""

import argparse
from pathlib import Path

from lungworkup.cli.commands.evaluate import add_label_arguments, keywords
from lungworkup.schema.results import REPORT_FILE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("table", type=Path, metavar="TABLE", help="a cohort of scans, or the columns that the model takes")
    add("--model", type=Path, metavar="FILE", help="default: the bundled model of malignancy suspicion")
    add("--out", type=Path, required=True, metavar="DIR", help="for predictions.csv and report.html")
    add("--label", metavar="COLUMN", help="the true outcome; default: the column that the model was trained on")
    add_label_arguments(parser)


def run(options: argparse.Namespace) -> None:
    from lungworkup.risk.validation.predict import predict

    predict(**keywords(options), say=print)
    print(f"The report is {options.out / REPORT_FILE}")
