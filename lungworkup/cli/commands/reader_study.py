"""make a reader study, see how far it is, or analyse it"""

import argparse
from dataclasses import fields
from datetime import UTC, datetime
from pathlib import Path

from lungworkup.schema.reader_answers import answers_in, reader_key, standing
from lungworkup.schema.reader_study import SCALE, TASKS, WASHOUT_DAYS, open_study


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    create = actions.add_parser("create", help="a blinded study from a cohort table, to be read in Slicer")
    create.set_defaults(action=_create)
    add = create.add_argument
    add("table", type=Path, metavar="COHORT", help="with the columns case and ct, and mask or x, y, z")
    add("--out", type=Path, required=True, metavar="DIR")
    add("--label", metavar="COLUMN", help="the truth; for lesions, the column mask will do")
    add("--task", choices=TASKS, default=SCALE, help="rate a nodule 0 to 4, or also mark lesions; default: scale")
    add("--question", default="", metavar="TEXT", help="default: on pleural invasion, or on bone metastases")
    add("--model", metavar="FILE", help="the model of the assisted round, or 'bundled'")
    add("--score", metavar="COLUMN", help="or any model's score for each case")
    add("--threshold", type=float, default=0.5, help="of that score; default: 0.5")
    add("--outlines", metavar="COLUMN", help="and a file with that model's outlines for each case")
    add("--show", nargs="+", action="extend", default=[], metavar="COLUMN", help="told to readers, such as age")
    add("--split", metavar="NAME", help="the rows to read, or 'all'; default: test, if the split column has it")
    add("--washout-days", type=int, default=WASHOUT_DAYS, metavar="DAYS", help="default: %(default)s")
    add("--seed", type=int, default=0, help="default: 0")

    status = actions.add_parser("status", help="how far each reader is")
    status.set_defaults(action=_status)
    status.add_argument("study", type=Path, metavar="DIR")

    analyse = actions.add_parser("analyse", aliases=["analyze"], help="the report of a study, or of a long table")
    analyse.set_defaults(action=_analyse)
    add = analyse.add_argument
    add("source", type=Path, metavar="DIR|TABLE", help="a table has reader, treatment, case, truth and rating")
    add("--out", type=Path, metavar="DIR", help="default for a study: its folder 'report'")
    add("--positive-from", type=float, metavar="RATING", help="the least that means yes; default: 3 of 0 to 4")
    add("--compare", nargs=2, default=(), metavar=("FIRST", "SECOND"), help="two of a table's treatments")


def run(options: argparse.Namespace) -> None:
    options.action(options)


def _create(options: argparse.Namespace) -> None:
    from lungworkup.reader_study.create import create_reader_study
    from lungworkup.reader_study.plan import Plan

    plan = {field.name: getattr(options, field.name) for field in fields(Plan)}
    study, left_out = create_reader_study(options.table, options.out, **plan)
    dropped = f" Rows left out for lack of the truth: {left_out}." if left_out else ""
    print(f"{len(study.cases)} cases, read {' and then '.join(study.rounds)}.{dropped}")
    print(f"Give readers only {study.folder}")


def _status(options: argparse.Namespace) -> None:
    study = open_study(options.study)
    readers = {reader_key(answer.reader): answer.reader for answer in answers_in(study)}
    lines = [f"{name}: {standing(study, name, datetime.now(UTC))}" for _, name in sorted(readers.items())]
    print("\n".join(lines) or "Nobody has started.")


def _analyse(options: argparse.Namespace) -> None:
    from lungworkup.reader_study.analysis import analyse_reader_study

    report, finding = analyse_reader_study(
        options.source, options.out, compare=options.compare, positive_from=options.positive_from
    )
    print(f"{finding}\nReport: {report}")
