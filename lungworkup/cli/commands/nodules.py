"""outline and measure nodules in a CT"""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lungworkup.cli.prompts import add_prompt_arguments, parse_point, prompts_of
from lungworkup.schema.facts import FACTS, MARKS
from lungworkup.schema.measurements import DISCLAIMER, SOLID_THRESHOLD_HU
from lungworkup.schema.results import REPORT_FILE

if TYPE_CHECKING:
    from lungworkup.workup.result import Workup


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ct", type=Path, metavar="CT", help="a DICOM folder, NIfTI, NRRD or MetaImage")
    add_nodule_arguments(parser)
    add_case_arguments(parser)
    add = parser.add_argument
    add("--lobes", type=Path, metavar="FILE", help="a lobe segmentation, for fissures that the scan does not show")
    add("--fissure-at", **_repeated(parse_point, "X,Y,Z"), help="or three or more points on such a fissure")


def add_nodule_arguments(parser: argparse._ActionsContainer, prefix: str = "") -> None:
    add_prompt_arguments(parser, prefix)
    parser.add_argument(f"--{prefix}series", metavar="NUMBER", help="which DICOM series, where the folder has several")


def add_case_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="for the tables, the outlines and report.html")
    add_solid_threshold(parser)
    add("--model", **_repeated(Path, "FILE"), help="a risk model to add, or a segmenter or detector to use; repeatable")
    add("--no-predictions", action="store_true", help="measurements only, which start faster")
    add("--cancer", action="store_true", help="stage the given nodules, or a search's most suspicious, as cancer")
    facts = ", ".join(
        f"{name}={'|'.join(fact.choices)}" if fact.choices else name for name, fact in (FACTS | MARKS).items()
    )
    about = f"for the published rules, such as age=65, or 2:lobe=RUL for the second nodule; repeatable. {facts}"
    add("--fact", **_repeated(_fact, "NAME=VALUE"), help=about)
    add("--dicom", action="store_true", help="also write DICOM SEG and SR, which carry the CT's patient identifiers")
    add("--title", default="", metavar="TEXT", help="heads the report, which otherwise names no DICOM folder")


def add_solid_threshold(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--solid-threshold",
        dest="solid_threshold_hu",
        type=float,
        default=SOLID_THRESHOLD_HU,
        metavar="HU",
        help="the least density of a solid part; default: %(default)g",
    )


def case_options(options: argparse.Namespace) -> dict[str, Any]:
    as_they_are = {name: getattr(options, name) for name in ("series", "out", "model", "cancer", "dicom")}
    return as_they_are | {
        "at": prompts_of(options.prompts),
        "solid_threshold_hu": options.solid_threshold_hu,
        "predictions": not options.no_predictions,
        "facts": dict(options.fact),
        "title": options.title,
    }


def run(options: argparse.Namespace) -> None:
    import SimpleITK as sitk

    from lungworkup.workup.api import measure_nodules

    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    nodules = measure_nodules(
        options.ct, lobes=options.lobes, fissure_points=options.fissure_at, **case_options(options)
    )
    show(nodules, options.out)


def show(workup: "Workup", out: Path, further_lines: Sequence[str] = ()) -> None:
    from lungworkup.report.impression import conclusion_sentence
    from lungworkup.report.table import summary
    from lungworkup.rules.exam import conclusion_of

    print(summary(workup), *workup.cautions, sep="\n")
    if conclusion := conclusion_of(workup):
        print(f"\nThe exam: {conclusion_sentence(conclusion)}")
    if further_lines:
        print("", *further_lines, sep="\n")
    print(f"\nReport: {out / REPORT_FILE}\n{DISCLAIMER}")


def _fact(text: str) -> tuple[str, str]:
    name, has_value, value = text.partition("=")
    if not has_value and name.strip().lower().endswith(":cancer"):
        value = "yes"
    if not value:
        raise argparse.ArgumentTypeError(f"'{text}' is not a name and a value, such as age=65")
    return name.strip().lower().replace("-", "_"), value


def _repeated(kind: Callable[[str], object], metavar: str) -> dict[str, Any]:
    return {"type": kind, "action": "append", "default": [], "metavar": metavar}
