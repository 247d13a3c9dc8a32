"""Refuses, before any case is measured, what would fail every case or harm an input."""

from pathlib import Path

from lungworkup.batch.extras import models_of
from lungworkup.batch.record import REVIEW_FILES
from lungworkup.risk.models import resolve_models
from lungworkup.runtime.output_folder import A_BATCH
from lungworkup.schema.batch import Batch, Settings
from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import check_solid_threshold
from lungworkup.schema.radiomics import check_regions
from lungworkup.schema.results import RESULT_FILES
from lungworkup.workup.folder import check_writable


def check_settings(settings: Settings) -> None:
    check_solid_threshold(settings.solid_threshold_hu)
    resolve_models(models_of(settings, bone=False))
    if len(bone_models := models_of(settings, bone=True)) > 1:
        raise InputError(f"One model can search the bones, and {len(bone_models)} were given.")
    if bone_models and not settings.bone:
        raise InputError(f"{bone_models[0]} is a bone model, so set `bone`.")
    if settings.regions:
        from lungworkup.radiomics.parameters import read_settings

        check_regions(settings.regions, settings.shell_mm)
        read_settings(settings.params)


def check_outputs(batch: Batch, out: Path) -> None:
    check_writable(out, inputs=[Path(batch.source), *batch.settings.files], writer=A_BATCH)
    cells = {row.get(column, "") for case in batch.cases for row in case.cells for column in ("ct", "mask")}
    scans = {form for path in map(Path, cells) if path.is_absolute() for form in (path, path.resolve())}
    inputs = scans | {Path(batch.source).resolve()}
    for folder in (out / case.folder for case in batch.cases):
        if clash := inputs & {folder, *(folder / name for name in (*RESULT_FILES, *REVIEW_FILES))}:
            raise InputError(f"The results would overwrite the input {min(clash)}, so choose another output folder.")
    if around := scans & {out, *out.parents}:
        raise InputError(f"The results would lie within the scan {min(around)}, so choose another output folder.")
    if out == Path(batch.source).resolve():
        raise InputError(f"The results would mix with the patients in {out}, so choose another output folder.")
