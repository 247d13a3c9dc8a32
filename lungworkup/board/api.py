"""`full_workup`: nodules, pleura, growth and bones of one CT in one run, with one report."""

from pathlib import Path
from typing import Any

from lungworkup.board.folder import WRITER, write_workup
from lungworkup.board.result import PatientWorkup, patient_workup
from lungworkup.bone.measure import Lesion, measure_lesion
from lungworkup.bone.network.inference import load_bone_model
from lungworkup.bone.search import searched
from lungworkup.follow_up.compare import compare_scans
from lungworkup.follow_up.result import FollowUp
from lungworkup.images.dicom.source import default_title
from lungworkup.images.masks import nodules_in
from lungworkup.images.read import CtSource, MaskSource, read_ct, read_segments
from lungworkup.images.scan import Scan
from lungworkup.images.segment_choice import Role, role_of_name
from lungworkup.runtime.output_folder import check_targets
from lungworkup.schema import bone
from lungworkup.schema.errors import InputError
from lungworkup.workup.api import measure_nodules
from lungworkup.workup.folder import check_dicom_source, check_writable
from lungworkup.workup.prompts import Prompt, files_of, prompts_from
from lungworkup.workup.result import Workup


def full_workup(
    ct: CtSource,
    *,
    out: str | Path | None = None,
    series: str | None = None,
    prior: CtSource | None = None,
    lesions: MaskSource | None = None,
    bone_model: str | Path | None = None,
    identify: bool = False,
    dicom: bool = False,
    title: str = "",
    **options: Any,
) -> PatientWorkup:
    """Work up a CT's nodules and bones, and stage its index tumour. `options` are keywords of `measure_nodules`.

    With `prior`, an earlier CT, the nodules are compared with it, and `options` are keywords of `compare_scans`.
    The bones are searched, with `bone_model` if one is given. `lesions`, such as the outlines that BoneMetSeg saves
    after a review, replaces that search. With `out`, the tables, the outlines and report.html are written there.
    The report shows the patient's name and ID only with `identify`.

    Bad input raises InputError, before anything is written.
    """
    prompts, prior_prompts = (_take_prompts(options, prefix) for prefix in ("", "prior_"))
    if prior is None:
        of_a_prior = [options.pop(name) for name in list(options) if name == "days" or name.startswith("prior_")]
        if prior_prompts or any(value is not None for value in of_a_prior):
            raise InputError("An interval, series or nodule is given for a prior CT, so give `prior` too.")
    if out is not None:
        given = (ct, prior, lesions, bone_model, options.get("lobes"))
        inputs = [Path(path) for path in given if isinstance(path, str | Path)] + files_of(prompts + prior_prompts)
        check_writable(Path(out), inputs, dicom=dicom, follow_up=prior is not None, writer=WRITER)
        check_targets((Path(out) / name for name in bone.RESULT_FILES), inputs)
    network = load_bone_model(bone_model) if lesions is None else None
    scan = read_ct(ct, series=series)
    if dicom:
        check_dicom_source(scan)
    found, search = [] if lesions is None else _given_lesions(scan, lesions), None
    if prior is None:
        lungs: Workup | FollowUp = measure_nodules(scan, at=prompts, **options)
    else:
        lungs = compare_scans(prior, scan, at=prompts, prior_at=prior_prompts, **options)
    if network is not None:
        candidates, search = searched(scan, network)
        found = [measure_lesion(scan, candidate) for candidate in candidates]
    workup = patient_workup(scan, lungs, found, search, is_lung_searched=not (prompts or prior_prompts))
    if out is not None:
        title = title or default_title(scan, Path(ct).resolve().name if isinstance(ct, str | Path) else "")
        write_workup(scan, workup, Path(out), title=title, identify=identify, dicom=dicom)
    return workup


def _take_prompts(options: dict[str, Any], prefix: str) -> list[Prompt]:
    at, across, mask = (options.pop(prefix + name, ()) for name in ("at", "across", "mask"))
    return prompts_from(at, across, mask, options.pop(f"{prefix}segment", None))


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
