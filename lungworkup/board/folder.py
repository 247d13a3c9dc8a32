"""The output folder of a patient's work-up, written whole or not at all."""

from pathlib import Path

from lungworkup.board.page import board_html
from lungworkup.board.result import PatientWorkup
from lungworkup.bone.folder import write_lesions
from lungworkup.follow_up.page import write_comparison
from lungworkup.images.scan import Scan
from lungworkup.schema import bone
from lungworkup.schema.results import REPORT_FILE
from lungworkup.workup.folder import staged_results

WRITER = "a patient's work-up"


def write_workup(scan: Scan, workup: PatientWorkup, out: Path, *, title: str, identify: bool, dicom: bool) -> None:
    is_unread = workup.bone_search and len(workup.lesions_with(bone.CANDIDATE)) == len(workup.lesions)
    with staged_results(scan, workup.nodules, out, dicom=dicom, writer=WRITER) as folder:
        write_lesions(scan, workup.lesions, folder, bone.CANDIDATE if is_unread else bone.ACCEPTED)
        if workup.follow_up:
            write_comparison(workup.follow_up, folder)
        (folder / REPORT_FILE).write_text(board_html(scan, workup, title, identify=identify), encoding="utf-8")
