"""the pleural-invasion paper's fused model, from scans, nodules and a label"""

import argparse
from functools import partial
from pathlib import Path

from lungworkup.cli.commands.evaluate import add_cell_arguments, add_label_arguments, keywords, several
from lungworkup.schema.results import REPORT_FILE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("table", type=Path, metavar="COHORT", help="a table with case, ct, the label, and mask or x, y, z")
    add("--label", required=True, metavar="COLUMN", help="the outcome: yes or no, 1 or 0")
    add("--out", type=Path, required=True, metavar="DIR", help="run again with the same DIR to resume")
    add_label_arguments(parser)
    add("--clinical", **several("COLUMN"), help="prespecified variables, such as age, sex and CEA")
    add("--reference", **several("COLUMN=LEVEL"), help="the level that the others are compared with")
    add_cell_arguments(parser)
    add("--test-share", type=float, default=0, metavar="SHARE", help="patients to hold out; default: none")
    add("--repeats", type=int, metavar="N", help="of the cross-validation; default: 5 if it is the only test")
    add("--params", type=Path, metavar="YAML", help="a PyRadiomics parameter file; default: a set of 1,223 features")
    add("--region", dest="regions", **several("REGION"), help="shell adds the radiomics of the lung around the nodule")
    add("--shell-mm", type=float, metavar="MM", help="the shell's thickness; default: 5")
    start = partial(parser.add_mutually_exclusive_group().add_argument, dest="start_from", default=argparse.SUPPRESS)
    start("--from", type=Path, metavar="FILE", help="a fused model whose networks to start from, not the bundled one")
    start("--from-scratch", action="store_const", const=None, help="start from random weights")
    add("--preset", default="small", metavar="NAME", help="the network: small (default), or paper, which needs a GPU")
    add("--protocol", default="calibrated", metavar="NAME", help="calibrated (default), or paper")
    add("--groups", **several("GROUP"), help="of deep, radiomics, findings and pleura; default: all")
    add("--combat", action="store_true", help="harmonise the features across the values of the column site")
    add("--preparation", default="none", metavar="NAME", help="crops, if the scans are clipped at 300 HU and resampled")
    add("--epochs", type=int, metavar="N", help="train the whole network; default: only its last layer")
    add("--folds", type=int, default=3, metavar="N", help="networks to train, with --epochs; default: 3")
    add("--seed", type=int, default=0, help="default: 0")
    add("--meaning", default="", metavar="TEXT", help="shown beside each prediction: what it is the probability of")
    add("--data-note", default="", metavar="TEXT", help="for the card: what the scans are")
    add("--labelled-by", default="", metavar="TEXT", help="for the card: who gave the labels")


def run(options: argparse.Namespace) -> None:
    from lungworkup.risk.fusion.model import MODEL_FILE
    from lungworkup.risk.fusion.training.train import train_fusion

    train_fusion(**keywords(options), say=print)
    print(f"The report is {options.out / REPORT_FILE}\nUse the model with --model {options.out / MODEL_FILE}")
