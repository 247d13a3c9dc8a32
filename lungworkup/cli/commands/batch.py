"""measure every case of a cohort, into one table"""

import argparse
from pathlib import Path

from lungworkup.schema.batch import FAILED
from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import DISCLAIMER, SOLID_THRESHOLD_HU
from lungworkup.schema.radiomics import REGIONS, SHELL_MM
from lungworkup.schema.results import REPORT_FILE, TABLE_FILE

PROBLEMS_SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("cohort", type=Path, metavar="COHORT", help="a table with the columns case and ct, or a folder of patients")
    add("--out", type=Path, required=True, metavar="DIR", help="run again with the same folder to resume or update")
    add("--model", type=Path, action="append", default=[], metavar="FILE", help="a model of your own; repeatable")
    add("--no-predictions", action="store_true", help="measurements only")
    add("--solid-threshold", type=float, default=SOLID_THRESHOLD_HU, metavar="HU", help="default: %(default)g")
    add("--cancer", action="store_true", help="the nodules are known or presumed cancers")
    add("--radiomics", action="store_true", help="add radiomic features")
    add("--params", type=Path, metavar="YAML", help="radiomics with this PyRadiomics parameter file")
    add("--region", choices=REGIONS, action="append", default=[], help="radiomics of this region; repeatable")
    add("--shell-mm", type=float, default=SHELL_MM, metavar="MM", help="the shell's thickness; default: %(default)g")
    add("--bone", action="store_true", help="also search each scan for bone lesions")
    add("--workers", type=int, metavar="N", help="how many cases at once; default: one for each core")
    add(
        "--memory",
        dest="memory_gb",
        type=float,
        metavar="GB",
        help="for all workers together; default: 80%% of what is free",
    )
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster, whose workers see the same files")


def run(options: argparse.Namespace) -> None:
    from lungworkup.batch.run import run_batch

    batch = run_batch(
        options.cohort,
        out=options.out,
        model=options.model,
        predictions=not options.no_predictions,
        solid_threshold_hu=options.solid_threshold,
        cancer=options.cancer,
        radiomics=options.radiomics,
        params=options.params,
        regions=options.region,
        shell_mm=options.shell_mm,
        bone=options.bone,
        workers=options.workers,
        memory_gb=options.memory_gb,
        scheduler=options.scheduler,
    )
    problems = [f"{case.name}: {problem}" for case in batch.cases for problem in case.problems]
    if len(problems) > PROBLEMS_SHOWN:
        problems[PROBLEMS_SHOWN:] = [f"… and {len(problems) - PROBLEMS_SHOWN:,} more, which the table lists."]
    print("\n".join([*problems, *batch.notes, f"{batch.summary}."]))
    print(f"\nTable: {options.out / TABLE_FILE}\nContact sheet: {options.out / REPORT_FILE}\n{DISCLAIMER}")
    if all(case.state == FAILED for case in batch.cases):
        raise InputError(f"No case could be measured; {problems[0]}")
