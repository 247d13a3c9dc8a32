"""measure three nodules in a generated chest"""

import argparse
from pathlib import Path

from lungworkup.cli.commands.nodules import show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("lungworkup-demo"), metavar="DIR", help="default: %(default)s")


def run(options: argparse.Namespace) -> None:
    from lungworkup.workup.demo import run_demo

    show(run_demo(options.out), options.out)
