"""take PyRadiomics' features from the segments of a mask"""

import argparse
from pathlib import Path

from lungworkup.cli.commands.nodules import add_solid_threshold
from lungworkup.schema.measurements import DISCLAIMER
from lungworkup.schema.radiomics import ENGINES, NODULE, OWN_ENGINE, REGIONS, SHELL_MM


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("ct", type=Path, metavar="CT", help="a DICOM folder, NIfTI, NRRD or MetaImage")
    add("mask", type=Path, metavar="MASK", help="a label map, .seg.nrrd, DICOM SEG or RTSTRUCT")
    add("--segment", action="append", metavar="NAME", help="chooses a segment of the mask; repeatable")
    add("--out", type=Path, required=True, metavar="FILE.csv", help="gets a row per segment and region")
    add("--params", type=Path, metavar="YAML", help="a PyRadiomics parameter file; default: a set of 1,223 features")
    add("--region", choices=REGIONS, action="append", help=f"where to take features; repeatable; default: {NODULE}")
    add("--shell-mm", type=float, default=SHELL_MM, metavar="MM", help="the shell's thickness; default: %(default)g")
    add_solid_threshold(parser)
    add("--engine", choices=ENGINES, default=OWN_ENGINE, help="pyradiomics, where installed; default: %(default)s")
    add("--series", metavar="NUMBER", help="which DICOM series, where the folder has several")


def run(options: argparse.Namespace) -> None:
    import SimpleITK as sitk

    from lungworkup.radiomics.extract import extract_radiomics

    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    rows = extract_radiomics(
        options.ct,
        options.mask,
        segment=options.segment,
        params=options.params,
        regions=options.region or NODULE,
        shell_mm=options.shell_mm,
        solid_threshold_hu=options.solid_threshold_hu,
        engine=options.engine,
        series=options.series,
        out=options.out,
    )
    for row in rows:
        measured = sum(value is not None for value in row.values.values())
        gaps = f" of {len(row.values):,} features ({row.not_measured})" if row.missing else " features"
        print(f"{row.segment}, {row.region}: {measured:,}{gaps}")
    print(f"\nTable: {options.out}\n{DISCLAIMER}")
