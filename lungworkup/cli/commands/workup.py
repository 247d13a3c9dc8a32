"""nodules, pleura, growth and bones of a CT in one report, whose first page is for the tumour board"""

import argparse
from pathlib import Path

from lungworkup.cli.commands import follow_up, nodules


def add_arguments(parser: argparse.ArgumentParser) -> None:
    nodules.add_arguments(parser)
    add = parser.add_argument
    add("--lesions", type=Path, metavar="FILE", help="reviewed bone lesions, in place of a search of the bones")
    add("--bone-model", type=Path, metavar="FILE", help="a bone model other than the bundled one")
    add("--identify", action="store_true", help="show the patient's name and ID in the report")
    prior = parser.add_argument_group("a prior CT, for growth")
    prior.add_argument("--prior", type=Path, metavar="CT", help="an earlier CT to compare with")
    follow_up.add_prior_arguments(prior)


def run(options: argparse.Namespace) -> None:
    import SimpleITK as sitk

    from lungworkup.runtime.loading import quick_import

    with quick_import():  # the bone search brings torch
        from lungworkup.board.api import full_workup
        from lungworkup.board.text import staging

    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    named = {name: getattr(options, name) for name in ("lobes", "lesions", "bone_model", "identify", "prior")}
    named |= follow_up.prior_options(options)
    workup = full_workup(options.ct, fissure_points=options.fissure_at, **named, **nodules.case_options(options))
    lines = [f"{heading}: {line}" for heading, lines in staging(workup).items() for line in lines]
    nodules.show(workup.nodules, options.out, lines)
