"""compare a CT with a prior one: new, vanished, grown and stable nodules"""

import argparse
from pathlib import Path
from typing import Any

from lungworkup.cli.commands.nodules import add_case_arguments, add_nodule_arguments, case_options
from lungworkup.cli.prompts import prompts_of
from lungworkup.schema.measurements import DISCLAIMER
from lungworkup.schema.results import REPORT_FILE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("prior", type=Path, metavar="PRIOR", help="the earlier CT")
    parser.add_argument("ct", type=Path, metavar="CT", help="the current one; with no nodule given, both are searched")
    add_nodule_arguments(parser)
    add_prior_arguments(parser.add_argument_group("the prior CT"))
    add_case_arguments(parser)


def add_prior_arguments(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--days", type=float, help="between the scans; default: from their DICOM study dates")
    add_nodule_arguments(parser, "prior-")


def prior_options(options: argparse.Namespace) -> dict[str, Any]:
    prompts = prompts_of(options.prompts, "prior-")
    return {"days": options.days, "prior_at": prompts, "prior_series": options.prior_series}


def run(options: argparse.Namespace) -> None:
    import SimpleITK as sitk

    from lungworkup.follow_up.compare import compare_scans
    from lungworkup.follow_up.page import follow_up_summary
    from lungworkup.report.table import rules_summary

    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    follow_up = compare_scans(options.prior, options.ct, **prior_options(options), **case_options(options))
    print("\n".join([follow_up_summary(follow_up), *rules_summary(follow_up.nodules)]))
    print(f"\nReport: {options.out / REPORT_FILE}\n{DISCLAIMER}")
