"""fine-tune the network that finds bone lesions"""

import argparse
from pathlib import Path

from lungworkup.schema.bone import ARCHITECTURES
from lungworkup.schema.results import REPORT_FILE

PASSED_ON = "architecture ablation steps learning_rate batch_size seed synthetic data_note labelled_by"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, start = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add("table", type=Path, metavar="COHORT.csv", help="with the columns case, ct and mask; 'none' for no lesion")
    add("--out", type=Path, required=True, metavar="DIR", help="run again with the same DIR to resume")
    start("--from", dest="start_from", type=Path, metavar="FILE", help="a bone model other than the bundled one")
    start("--from-scratch", action="store_true", help="start from random weights")
    add("--architecture", choices=ARCHITECTURES, help="with --from-scratch; default: cascade")
    add("--ablation", action="store_true", help="also train and compare all six architectures, from scratch")
    add("--steps", type=int, help="default: 1500, or 8000 from scratch")
    add("--learning-rate", type=float, metavar="RATE", help="default: 0.0005, or 0.004 from scratch")
    add("--batch-size", type=int, metavar="WINDOWS", help="default: 16 on a GPU, and otherwise 2")
    add("--seed", type=int, default=0, help="default: 0")
    add("--synthetic", action="store_true", help="the lesions are synthetic: say so, and give no case probability")
    add("--data-note", default="", metavar="TEXT", help="for the card: what the scans are")
    add("--labelled-by", default="", metavar="TEXT", help="for the card: who drew the outlines")


def run(options: argparse.Namespace) -> None:
    from lungworkup.bone.network.inference import BUNDLED
    from lungworkup.bone.training.train import MODEL_FILE, train_bone

    start_from = None if options.from_scratch else options.start_from or BUNDLED
    named = {name: getattr(options, name) for name in PASSED_ON.split()}
    test = train_bone(options.table, options.out, start_from=start_from, **named)["test"]
    if test.get("lesions"):
        print(
            f"Found {test['found']} of {test['lesions']} test lesions, "
            f"with {test['false_positives_per_case']:.1f} false positives per case."
        )
    else:
        print("No lesion was held out for testing, so this model's sensitivity is unknown.")
    print(f"Report: {options.out / REPORT_FILE}\nUse it with --model {options.out / MODEL_FILE}")
