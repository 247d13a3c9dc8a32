"""fine-tune the networks that search a scan for nodules"""

import argparse

from lungworkup.cli.commands import train_segmenter


def add_arguments(parser: argparse.ArgumentParser) -> None:
    train_segmenter.add_training_arguments(parser, "detector", "500, or 6000 from scratch")
    parser.add_argument("--batch", type=int, metavar="WINDOWS", help="default: 24, or 192 from scratch")


def run(options: argparse.Namespace) -> None:
    from lungworkup.nodule.detector.inference import BUNDLED
    from lungworkup.nodule.training.detector import MODEL_FILE, train_detector

    card = train_detector(options.table, options.out, batch=options.batch, **train_segmenter.keywords(options, BUNDLED))
    validation = card["validation"]
    if scans := validation["scans_for_threshold"]:
        rate = validation["false_positives_per_scan"]
        print(f"At its threshold of {card['threshold']:.3f}: {rate:g} false positives per scan, in {scans} whole scans")
    else:
        print(f"The cohort has no whole scan, so the threshold of {card['threshold']:.3f} is untested.")
    if count := validation["nodules"]:
        print(f"Sensitivity on {count} validation nodules: {validation['weighted_sensitivity']:.1%}")
    else:
        print("No nodule was held out for validation, so the sensitivity is untested.")
    print(f"Use it with --model {options.out / MODEL_FILE}")
