"""The columns that a batch adds on request: radiomics, and the search for bone lesions."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from lungworkup.images.scan import Scan
from lungworkup.model_file import read_card
from lungworkup.nodule.measure import Nodule
from lungworkup.schema.batch import Settings
from lungworkup.schema.errors import InputError
from lungworkup.schema.radiomics import NODULE

BONE_KIND = BONE_FOLDER = "bone"
BONE_COUNT = "bone_lesion_count"


def models_of(settings: Settings, *, bone: bool) -> list[str]:
    return [path for path in settings.models if (read_card(path)["kind"] == BONE_KIND) == bone]


def radiomics_cells(scan: Scan, nodule: Nodule, settings: Settings) -> dict[str, Any]:
    """Extract a nodule's features, under PyRadiomics' names, with the region in front unless it is the nodule."""
    if not settings.regions:
        return {}
    from lungworkup.radiomics.extract import extract_radiomics
    from lungworkup.radiomics.parameters import read_settings

    regions = extract_radiomics(
        scan,
        [replace(nodule.segment, label=read_settings(settings.params).label or 1)],
        params=settings.params,
        regions=settings.regions,
        shell_mm=settings.shell_mm,
        solid_threshold_hu=settings.solid_threshold_hu,
    )
    cells: dict[str, Any] = {}
    for found in regions:
        prefix = "" if found.region == NODULE else f"{found.region}_"
        cells[f"{prefix}radiomics_not_measured"] = found.not_measured
        cells |= {f"{prefix}{column}": value for column, value in found.values.items()}
    return cells


def bone_cells(scan: Scan, settings: Settings, folder: Path, title: str) -> dict[str, Any]:
    """Search the bones, and give the case's summary. Its lesions, outlines and report go to a folder of their own."""
    if not settings.bone:
        return {}
    from lungworkup.bone.search import find_bone_lesions

    model = next(iter(models_of(settings, bone=True)), None)
    try:
        found = find_bone_lesions(scan, out=folder / BONE_FOLDER, model=model, title=title)
    except InputError as error:
        return {BONE_COUNT: None, "bone_highest_score": None, "bone_note": str(error)}
    return {
        BONE_COUNT: len(found.lesions),
        "bone_highest_score": max((lesion["score"] for lesion in found.lesions), default=None),
        **({} if found.case_probability is None else {"bone_case_probability": found.case_probability}),
        "bone_note": found.note,
    }
