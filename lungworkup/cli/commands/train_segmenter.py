"""fine-tune the network that outlines a clicked nodule"""

import argparse
from pathlib import Path
from typing import Any


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_training_arguments(parser, "segmenter", "1000, or 7000 from scratch")


def add_training_arguments(parser: argparse.ArgumentParser, kind: str, default_steps: str) -> None:
    """Those of every network that learns from outlined nodules."""
    add, start = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add("table", type=Path, metavar="TABLE", help="CSV or xlsx, with the columns case, ct and mask")
    add("--out", type=Path, required=True, metavar="DIR", help="run again with the same DIR to resume")
    start("--from", dest="start_from", type=Path, metavar="FILE", help=f"a {kind} other than the bundled one")
    start("--from-scratch", action="store_true", help="start from random weights")
    add("--steps", type=int, help=f"default: {default_steps}")
    add("--learning-rate", type=float, metavar="RATE", help="default: 0.0003, or 0.004 from scratch")
    add("--seed", type=int, default=0, help="default: 0")
    add("--data-note", default="", metavar="TEXT", help="for the card: what the scans are")
    add("--labelled-by", default="", metavar="TEXT", help="for the card: who drew the outlines")


def keywords(options: argparse.Namespace, bundled: Path) -> dict[str, Any]:
    as_given = {name: getattr(options, name) for name in ("steps", "learning_rate", "seed", "data_note", "labelled_by")}
    return {"start_from": None if options.from_scratch else options.start_from or bundled, **as_given}


def run(options: argparse.Namespace) -> None:
    from lungworkup.nodule.segmenter.inference import BUNDLED
    from lungworkup.nodule.training.segmenter import MODEL_FILE, train_segmenter

    validation = train_segmenter(options.table, options.out, **keywords(options, BUNDLED))["validation"]
    if validation["nodules"]:
        before = f" ({validation['mean_dice_at_start']:.3f} at the start)" if "mean_dice_at_start" in validation else ""
        print(f"Mean Dice on {validation['nodules']} validation nodules: {validation['mean_dice']:.3f}{before}")
    else:
        print("No nodule was held out for validation, so this model is untested.")
    print(f"Use it with --model {options.out / MODEL_FILE}")
