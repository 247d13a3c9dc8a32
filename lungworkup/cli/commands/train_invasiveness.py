"""the subsolid paper's models, from a table of measurements and a label"""

import argparse

from lungworkup.cli.commands.evaluate import add_table_arguments, keywords, several


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_arguments(parser)
    add = parser.add_argument
    add(
        "--columns",
        **several("COLUMN"),
        help="your own predictors, instead of the paper's; 'name*' is all that start so",
    )
    add("--2d", dest="set_2d", **several("COLUMN"), help="your own 2D set, which --columns join")
    add("--3d", dest="set_3d", **several("COLUMN"), help="your own 3D set, which --columns join")
    add("--also", **several("COLUMN"), help="predictors to add to the paper's, such as age")
    add("--algorithms", **several("NAME"), help="of lr, svm, rf, xgb and lgbm; default: all")
    add("--test-share", type=float, metavar="SHARE", help="patients to hold out; default: none, or 0.25 if sealed")
    add("--repeats", type=int, metavar="N", help="of the cross-validation; default: 3 if it is the only test")
    add("--sealed", action="store_true", help="leave the test set unseen, while you still try settings")
    add("--screen-first", action="store_true", help="screen before cross-validating, as the paper does; optimistic")
    add("--jobs", type=int, metavar="N", help="processes; default: one a core")
    add("--data-note", default="", metavar="TEXT", help="for the card: what the nodules are")
    add("--labelled-by", default="", metavar="TEXT", help="for the card: who gave the labels")


def run(options: argparse.Namespace) -> None:
    from lungworkup.risk.invasiveness.model import MODEL_FILE
    from lungworkup.risk.invasiveness.training.train import train_invasiveness
    from lungworkup.schema.results import REPORT_FILE

    train_invasiveness(**keywords(options), say=print)
    print(f"The report is {options.out / REPORT_FILE}")
    print(f"Use the model with --model {options.out / MODEL_FILE}")
