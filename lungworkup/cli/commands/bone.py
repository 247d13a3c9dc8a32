"""find and outline candidate bone lesions in a CT"""

import argparse
from pathlib import Path

from lungworkup.schema.measurements import DISCLAIMER
from lungworkup.schema.results import REPORT_FILE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("ct", type=Path, metavar="CT", help="a DICOM folder, NIfTI, NRRD or MetaImage")
    add("--out", type=Path, required=True, metavar="DIR", help="for lesions.csv, lesions.seg.nrrd and report.html")
    add("--series", metavar="NUMBER", help="which DICOM series, where the folder has several")
    add("--model", type=Path, metavar="FILE", help="a bone model other than the bundled one")
    add("--skeleton", type=Path, metavar="FILE", help="for the sites: named bones, or TotalSegmentator's output")
    add("--threshold", type=float, metavar="SCORE", help="the lowest score to list; default: the model's own")
    add("--title", default="", metavar="TEXT", help="heads the report")


def run(options: argparse.Namespace) -> None:
    import SimpleITK as sitk

    from lungworkup.bone.page import overview
    from lungworkup.bone.search import find_bone_lesions
    from lungworkup.report.table import aligned
    from lungworkup.schema.bone import Search

    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    named = {name: getattr(options, name) for name in ("out", "series", "model", "skeleton", "threshold", "title")}
    found = find_bone_lesions(options.ct, **named)
    print(*(aligned(overview(found.lesions)) if found.lesions else ["No candidate was found."]), "", sep="\n")
    print(*Search(found.note, found.case_probability).sentences, sep="\n")
    print(f"Report: {options.out / REPORT_FILE}\n{DISCLAIMER}")
