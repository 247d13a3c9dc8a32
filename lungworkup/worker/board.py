"""The worker's action for the tumour board's report, from what the reader has in the scene."""

from pathlib import Path

from lungworkup.board.folder import write_workup
from lungworkup.board.result import patient_workup
from lungworkup.bone.measure import measure_lesion
from lungworkup.images.dicom.source import default_title
from lungworkup.images.scan import Scan
from lungworkup.schema.bone import Search
from lungworkup.schema.jobs import Job, Reply
from lungworkup.worker.follow_up import follow_up_of
from lungworkup.worker.nodules import dicom_files_among, take_dicom_files, worked_up
from lungworkup.worker.packing import segment_from


def write(scan: Scan, job: Job) -> Reply:
    """Write what `lungworkup workup` writes. Each of the argument `lesions` comes with the named bones around it."""
    arguments = job["arguments"]
    if not (dicom := take_dicom_files(scan, job)):  # for the date, the series and the patient
        scan.files = dicom_files_among(arguments["source_files"])
    lungs = follow_up_of(scan, job) if "prior_scan" in arguments else worked_up(scan, job)
    lesions = [
        measure_lesion(scan, segment_from(lesion), list(map(segment_from, bones)))
        for lesion, bones in arguments["lesions"]
    ]
    search = Search(**arguments["bone_search"]) if arguments["bone_search"] else None
    workup = patient_workup(scan, lungs, lesions, search, is_lung_searched=arguments["is_lung_searched"])
    title = default_title(scan, job["title"])
    write_workup(scan, workup, Path(job["out"]), title=title, identify=arguments["identify"], dicom=dicom)
    return {}
