"""The command line. Each command imports what it needs, so that --help and mistakes are instant."""

import argparse
import io
import math
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from lungworkup.radiomics_command import add_radiomics
from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import DISCLAIMER, SOLID_THRESHOLD_HU
from lungworkup.schema.results import REPORT_FILE
from lungworkup.schema.version import __version__

if TYPE_CHECKING:
    from lungworkup.nodule.measure import Nodule


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        options = _parser().parse_args(_with_points_attached(sys.argv[1:] if arguments is None else arguments))
        options.run(options)
    except (InputError, OSError) as error:
        print(f"lungworkup: {' '.join(str(error).splitlines())}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("lungworkup: Interrupted.", file=sys.stderr)
        return 130
    return 0


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see '{self.prog} --help').")


def _with_points_attached(arguments: Sequence[str]) -> list[str]:
    """argparse would take the -47.5,-30.4,-169.8 after --at for an option."""
    attached: list[str] = []
    for argument in arguments:
        if attached[-1:] in (["--at"], ["--fissure-at"]) and re.match(r"-[\d.]", argument):
            attached[-1] = f"{attached[-1]}={argument}"
        else:
            attached.append(argument)
    return attached


def _point(text: str) -> tuple[float, ...]:
    try:
        point = tuple(map(float, text.strip("()[] ").replace("−", "-").split(",")))
    except ValueError:
        point = ()
    if len(point) != 3 or not all(map(math.isfinite, point)):
        raise argparse.ArgumentTypeError(f"'{text}' is not three numbers, such as 56.2,86.3,-116.1")
    return point


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="lungworkup", description=f"The CT work-up of lung cancer. {DISCLAIMER}")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    _add_demo(commands.add_parser("demo", help="measure three nodules in a generated chest"))
    _add_nodules(commands.add_parser("nodules", help="outline and measure nodules in a CT"))
    add_radiomics(commands.add_parser("radiomics", help="take PyRadiomics' features from the segments of a mask"))
    train = commands.add_parser("train", help="train a model on your cohort")
    models = train.add_subparsers(required=True, metavar="MODEL")
    _add_train_segmenter(models.add_parser("segmenter", help="fine-tune the network that outlines a clicked nodule"))
    return parser


def _add_demo(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("lungworkup-demo"), metavar="DIR", help="default: %(default)s")
    parser.set_defaults(run=_demo)


def _add_nodules(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("ct", type=Path, metavar="CT", help="a DICOM folder, NIfTI, NRRD or MetaImage")
    points: dict[str, Any] = {"type": _point, "action": "append", "default": [], "metavar": "X,Y,Z"}
    files: dict[str, Any] = {"type": Path, "action": "append", "default": [], "metavar": "FILE"}
    add("--at", **points, help="a point in a nodule, in LPS mm; repeatable")
    add("--mask", **files, help="a label map, .seg.nrrd or DICOM SEG; repeatable")
    add("--out", type=Path, required=True, metavar="DIR", help="for nodules.csv, nodules.seg.nrrd and report.html")
    add("--series", metavar="NUMBER", help="which DICOM series, where the folder has several")
    add("--solid-threshold", type=float, default=SOLID_THRESHOLD_HU, metavar="HU", help="default: %(default)g")
    add("--model", **files, help="a segmenter other than the bundled one")
    add("--cancer", action="store_true", help="known or presumed cancer: add what the papers say of pleural invasion")
    add("--lobes", type=Path, metavar="FILE", help="a lobe segmentation, for fissures that the scan does not show")
    add("--fissure-at", **points, help="or three or more points on such a fissure")
    add("--no-predictions", action="store_true", help="measurements only, which is all that this version gives")
    parser.set_defaults(run=_nodules)


def _add_train_segmenter(parser: argparse.ArgumentParser) -> None:
    add, start = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add("table", type=Path, metavar="TABLE", help="CSV with the columns case, ct and mask")
    add("--out", type=Path, required=True, metavar="DIR", help="run again with the same DIR to resume")
    start("--from", dest="start_from", type=Path, metavar="FILE", help="a segmenter other than the bundled one")
    start("--from-scratch", action="store_true", help="start from random weights")
    add("--steps", type=int, help="default: 1000, or 7000 from scratch")
    add("--learning-rate", type=float, metavar="RATE", help="default: 0.0003, or 0.004 from scratch")
    add("--seed", type=int, default=0, help="default: 0")
    add("--data-note", default="", metavar="TEXT", help="for the card: what the scans are")
    add("--labelled-by", default="", metavar="TEXT", help="for the card: who drew the outlines")
    parser.set_defaults(run=_train_segmenter)


def _demo(options: argparse.Namespace) -> None:
    from lungworkup.demo import run_demo

    _show(run_demo(options.out), options.out)


def _nodules(options: argparse.Namespace) -> None:
    if len(options.model) > 1:
        raise InputError(f"One segmenter can outline the nodules, and --model names {len(options.model)}.")
    import SimpleITK as sitk

    from lungworkup.case import measure_nodules

    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    nodules = measure_nodules(
        options.ct,
        at=options.at,
        mask=options.mask,
        out=options.out,
        series=options.series,
        solid_threshold_hu=options.solid_threshold,
        model=next(iter(options.model), None),
        cancer=options.cancer,
        lobes=options.lobes,
        fissure_points=options.fissure_at,
    )
    _show(nodules, options.out)


def _show(nodules: "list[Nodule]", out: Path) -> None:
    from lungworkup.report.table import summary

    print(f"{summary(nodules)}\n\nReport: {out / REPORT_FILE}\n{DISCLAIMER}")


def _train_segmenter(options: argparse.Namespace) -> None:
    from lungworkup.networks.segmenter.inference import BUNDLED
    from lungworkup.training.segmenter import MODEL_FILE, train_segmenter

    validation = train_segmenter(
        options.table,
        options.out,
        start_from=None if options.from_scratch else options.start_from or BUNDLED,
        steps=options.steps,
        learning_rate=options.learning_rate,
        seed=options.seed,
        data_note=options.data_note,
        labelled_by=options.labelled_by,
    )["validation"]
    if validation["nodules"]:
        before = f" ({validation['mean_dice_at_start']:.3f} at the start)" if "mean_dice_at_start" in validation else ""
        print(f"Mean Dice on {validation['nodules']} validation nodules: {validation['mean_dice']:.3f}{before}")
    else:
        print("No nodule was held out for validation, so this model is untested.")
    print(f"Use it with --model {options.out / MODEL_FILE}")
