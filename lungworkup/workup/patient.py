"""`full_workup`: nodules, pleura and bones of one CT in one run, with one report."""

from pathlib import Path
from typing import Any

from lungworkup.bone.folder import write_lesions
from lungworkup.bone.measure import Lesion, measure_lesion
from lungworkup.bone.network.inference import load_bone_model
from lungworkup.bone.search import searched
from lungworkup.images.dicom.source import default_title
from lungworkup.images.masks import nodules_in
from lungworkup.images.read import CtSource, MaskSource, read_ct, read_segments
from lungworkup.images.scan import Scan
from lungworkup.images.segment_choice import Role, role_of_name
from lungworkup.runtime.output_folder import check_targets
from lungworkup.schema import bone
from lungworkup.schema.errors import InputError
from lungworkup.schema.results import REPORT_FILE
from lungworkup.workup.api import measure_nodules
from lungworkup.workup.board import PatientWorkup, patient_workup
from lungworkup.workup.board_page import board_html
from lungworkup.workup.folder import check_dicom_source, check_writable, staged_results
from lungworkup.workup.prompts import files_of, prompts_from

WRITER = "a patient's work-up"


def full_workup(
    ct: CtSource,
    *,
    out: str | Path | None = None,
    series: str | None = None,
    lesions: MaskSource | None = None,
    bone_model: str | Path | None = None,
    identify: bool = False,
    dicom: bool = False,
    title: str = "",
    **options: Any,
) -> PatientWorkup:
    """Work up a CT's nodules and bones, and stage its index tumour. `options` are keywords of `measure_nodules`.

    The bones are searched, with `bone_model` if one is given. `lesions`, such as the outlines that BoneMetSeg saves
    after a review, replaces that search. With `out`, the tables, the outlines and report.html are written there.
    The report shows the patient's name and ID only with `identify`.

    Bad input raises InputError, before anything is written.
    """
    at, across, mask = (options.pop(name, ()) for name in ("at", "across", "mask"))
    prompts = prompts_from(at, across, mask, options.pop("segment", None))
    if out is not None:
        given = (ct, lesions, bone_model, options.get("lobes"))
        inputs = [Path(path) for path in given if isinstance(path, str | Path)] + files_of(prompts)
        check_writable(Path(out), inputs, dicom=dicom, writer=WRITER)
        check_targets((Path(out) / name for name in bone.RESULT_FILES), inputs)
    network = load_bone_model(bone_model) if lesions is None else None
    scan = read_ct(ct, series=series)
    if dicom:
        check_dicom_source(scan)
    found, search = [] if lesions is None else _given_lesions(scan, lesions), None
    nodules = measure_nodules(scan, at=prompts, **options)
    if network is not None:
        candidates, search = searched(scan, network)
        found = [measure_lesion(scan, candidate) for candidate in candidates]
    workup = patient_workup(scan, nodules, found, search, is_lung_searched=not prompts)
    if out is not None:
        title = title or default_title(scan, Path(ct).resolve().name if isinstance(ct, str | Path) else "")
        with staged_results(scan, nodules, Path(out), dicom=dicom, writer=WRITER) as folder:
            write_lesions(scan, found, folder, bone.CANDIDATE if search else bone.ACCEPTED)
            (folder / REPORT_FILE).write_text(board_html(scan, workup, title, identify=identify), encoding="utf-8")
    return workup


def _given_lesions(scan: Scan, source: MaskSource) -> list[Lesion]:
    """Measure each outline. One that BoneMetSeg did not save is the reader's own, and is split into its pieces."""
    segments = [segment for segment in read_segments(source, scan, may_be_empty=True) if segment.mask.array.size]
    for segment in segments:
        is_nodule = segment.annotations.keys() & {"outlined_as", "detection_score"}
        is_organ = role_of_name(segment.name) is Role.OTHER and not bone.site_named(segment.name)
        if "bone" not in segment.annotations and (is_nodule or is_organ):
            raise InputError(f"'{segment.name}' is no bone lesion, and `lesions` must hold nothing else.")
    return [
        measure_lesion(scan, piece)
        for segment in segments
        for piece in ([segment] if "bone" in segment.annotations else nodules_in(segment, scan.hu))
    ]
