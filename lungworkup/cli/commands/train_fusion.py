"""the pleural-invasion paper's fused model, from scans, nodules and a label"""

import argparse
from pathlib import Path

from lungworkup.cli.commands.evaluate import add_label_arguments, keywords, several
from lungworkup.schema.results import REPORT_FILE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("table", type=Path, metavar="COHORT", help="a table with case, ct, the label, and mask or x, y, z")
    add("--label", required=True, metavar="COLUMN", help="the outcome: yes or no, 1 or 0")
    add("--out", type=Path, required=True, metavar="DIR", help="run again with the same DIR to resume")
    add_label_arguments(parser)
    add("--preset", default="small", metavar="NAME", help="the network: small (default), or paper, which needs a GPU")
    add("--protocol", default="calibrated", metavar="NAME", help="calibrated (default), or paper")
    add("--groups", **several("GROUP"), help="of deep, radiomics, findings and pleura; default: all")
    add("--combat", action="store_true", help="harmonise the features across the values of the column site")
    add("--preparation", default="none", metavar="NAME", help="crops, if the scans are clipped at 300 HU and resampled")
    add("--epochs", type=int, metavar="N", help="default: the preset's")
    add("--folds", type=int, default=3, metavar="N", help="networks of the calibrated protocol; default: 3")
    add("--seed", type=int, default=0, help="default: 0")
    add("--meaning", default="", metavar="TEXT", help="shown beside each prediction: what it is the probability of")
    add("--data-note", default="", metavar="TEXT", help="for the card: what the scans are")
    add("--labelled-by", default="", metavar="TEXT", help="for the card: who gave the labels")


def run(options: argparse.Namespace) -> None:
    from lungworkup.risk.fusion.model import MODEL_FILE
    from lungworkup.risk.fusion.training.train import train_fusion

    train_fusion(**keywords(options), say=print)
    print(f"The report is {options.out / REPORT_FILE}\nUse the model with --model {options.out / MODEL_FILE}")
