"""carry a fused model to another site's prevalence and scanners"""

import argparse
from pathlib import Path

from lungworkup.cli.commands.evaluate import keywords


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", type=Path, required=True, metavar="FILE", help="a fused model")
    add("--prevalence", type=float, metavar="SHARE", help="how common the outcome is there, such as 0.15")
    add("--site", default="", metavar="NAME", help="the site to harmonise for when a scan does not name one")
    add("--cohort", type=Path, metavar="TABLE", help="25 or more of a new site's nodules; they need no label")
    add("--out", type=Path, required=True, metavar="DIR", help="for the new model file")


def run(options: argparse.Namespace) -> None:
    from lungworkup.risk.fusion.model import MODEL_FILE
    from lungworkup.risk.fusion.training.recalibrate import recalibrate

    card = recalibrate(**keywords(options))
    print(f"The threshold is now {card['threshold']:.3f}. Use the model with --model {options.out / MODEL_FILE}")
