"""A nodule's features by group, alike for training and for prediction. A feature that is unknown is NaN."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace

from lungworkup.images.files import to_sitk
from lungworkup.images.grids import grid_around, smoothly_painted
from lungworkup.images.masks import crop_to_bbox
from lungworkup.images.resample import resampled
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array, Volume
from lungworkup.nodule.measure import Nodule, measure
from lungworkup.nodule.signs.proposal import read_signs
from lungworkup.nodule.signs.scores import fitted_scores
from lungworkup.radiomics.engine import Engine
from lungworkup.radiomics.region import NotMeasurableError
from lungworkup.radiomics.settings import DEFAULT, Settings
from lungworkup.risk.fusion.attention.presets import Architecture
from lungworkup.risk.fusion.preparation import patch_grid, patch_of, prepared
from lungworkup.schema.measurements import CT_SIGNS, GROUND_GLASS, PART_SOLID, SOLID, SOLID_THRESHOLD_HU
from lungworkup.schema.pleura import ATTACHED, FISSURE, TAG, YES

GROUPS = DEEP, RADIOMICS, FINDINGS, PLEURA = "deep", "radiomics", "findings", "pleura"
SIZES = ("max_3d_diameter_mm", "volume_mm3", "long_axis_mm", "short_axis_mm")
RELATIONS = (ATTACHED, TAG, FISSURE)
DISTANCES = ("pleural_distance_mm", "solid_pleural_distance_mm")
# Where one of these does not apply, there is none of it.
AMOUNTS = (
    *("attachment_distance_mm", "solid_attachment_distance_mm", "contact_area_mm2", "arch_ratio", "jellyfish_sign"),
    *("tag_count", "tag_type", "tag_width_mm", "bridge_tag_sign", "pleural_indentation", "indentation_depth_mm", "pif"),
)
ALL_RADIOMICS = replace(DEFAULT, resampled_pixel_spacing=None)
COLUMNS = {
    RADIOMICS: tuple(ALL_RADIOMICS.columns),
    FINDINGS: ("type", "subsolid_score", *SIZES, *CT_SIGNS),
    PLEURA: (*(f"pleura_{relation}" for relation in RELATIONS), *DISTANCES, *AMOUNTS),
}
RADIOMICS_SPACING_MM, FILTER_MARGIN_MM = (1.0, 0.7, 0.7), 10
FARTHEST_MM = 20


@dataclass(frozen=True, eq=False)
class Case:
    """`patch_affine` takes the patch's indices to LPS."""

    features: dict[str, float]
    patch: Array
    patch_affine: Array


def case_of(
    scan: Scan, nodule: Nodule, preparation: str, architecture: Architecture, wanted: Collection[str] | None = None
) -> Case:
    """Of the radiomics, only the images and families that `wanted` names are computed."""
    seen, segment = prepared(scan, nodule.segment, preparation)
    if seen is not scan or nodule["solid_threshold_hu"] != SOLID_THRESHOLD_HU or nodule.signs is None:
        again = measure(seen, segment, SOLID_THRESHOLD_HU)
        signs = read_signs(seen.hu, again.segment.mask, nodule.pleura, segment.annotations)
        nodule = replace(again, pleura=nodule.pleura, signs=signs)
    mask = nodule.segment.mask
    features = _findings(nodule) | _pleural(nodule) | _radiomics(seen.hu, mask, _settings_for(wanted))
    return Case(features, patch_of(seen.hu, mask, architecture), patch_grid(mask, architecture).affine)


def deep_columns(count: int) -> list[str]:
    return [f"deep_{number:03}" for number in range(count)]


def _findings(nodule: Nodule) -> dict[str, float]:
    values = nodule.values
    features = {name: math.nan if values[name] is None else float(values[name] == YES) for name in CT_SIGNS}
    for name in features.keys() & fitted_scores().keys():
        # A score says more than yes or no, unless it has been overruled.
        fitted, score, is_present = fitted_scores()[name], nodule[f"{name}_score"], bool(features[name])
        features[name] = score if is_present == (score >= fitted.threshold) else fitted.typical[is_present]
    density = (GROUND_GLASS, PART_SOLID, SOLID).index(nodule["type"])
    return features | {"type": density} | {name: nodule[name] for name in ("subsolid_score", *SIZES)}


def _pleural(nodule: Nodule) -> dict[str, float]:
    if (pleura := nodule.pleura) is None or pleura["pleural_relation"] is None:
        return dict.fromkeys(COLUMNS[PLEURA], math.nan)
    return {
        **{f"pleura_{relation}": float(pleura["pleural_relation"] == relation) for relation in RELATIONS},
        **{name: FARTHEST_MM if pleura[name] is None else min(pleura[name], FARTHEST_MM) for name in DISTANCES},
        **{
            name: float(pleura[name] == YES if isinstance(pleura[name], str) else pleura[name] or 0) for name in AMOUNTS
        },
    }


def _settings_for(wanted: Collection[str] | None) -> Settings:
    if wanted is None:
        return ALL_RADIOMICS
    parts = [name.split("_") for name in COLUMNS[RADIOMICS] if name in wanted]
    images = {image for image, family, _ in parts if family != "shape"}
    kinds = {
        kind: own for kind, own in ALL_RADIOMICS.image_types.items() if any(kind[:3].lower() == i[:3] for i in images)
    }
    if "LoG" in kinds:
        sigmas = tuple(sigma for sigma in kinds["LoG"].sigma if f"log-sigma-{sigma:.0f}-0-mm-3D" in images)
        kinds["LoG"] = replace(kinds["LoG"], sigma=sigmas)
    families = {
        family: tuple(name for name in names if any(part[1:] == [family, name] for part in parts))
        for family, names in ALL_RADIOMICS.features.items()
    }
    return replace(
        ALL_RADIOMICS, image_types=kinds, features={family: some for family, some in families.items() if some}
    )


def _radiomics(ct: Volume, mask: Volume, settings: Settings) -> dict[str, float]:
    """On a grid that is centred on the nodule, so that the scan's own origin and axes do not matter."""
    if not settings.columns:
        return {}
    grid = grid_around(mask, RADIOMICS_SPACING_MM, FILTER_MARGIN_MM)
    inside = crop_to_bbox(grid.with_array(smoothly_painted(mask, grid)))
    image = to_sitk(resampled(ct.around(grid, ct.spacing.max()), grid), grid.affine)
    try:
        values = Engine(image, settings).extract(grid.box_around(inside), inside.array).values
    except NotMeasurableError:
        values = [math.nan] * len(settings.columns)
    return {
        name: value if math.isfinite(value) else math.nan for name, value in zip(settings.columns, values, strict=True)
    }
