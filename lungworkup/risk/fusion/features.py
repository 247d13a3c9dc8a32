"""A nodule's features by group, alike for training and for prediction. A feature that is unknown is NaN."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array
from lungworkup.nodule.measure import Nodule, measure
from lungworkup.nodule.signs.proposal import read_signs
from lungworkup.nodule.signs.scores import fitted_scores
from lungworkup.risk.fusion.attention.presets import Architecture
from lungworkup.risk.fusion.preparation import patch_grid, patch_of, prepared
from lungworkup.risk.fusion.radiomics import DEFAULT_RADIOMICS, RadiomicsChoice
from lungworkup.schema.measurements import CT_SIGNS, GROUND_GLASS, PART_SOLID, SOLID, SOLID_THRESHOLD_HU
from lungworkup.schema.pleura import ATTACHED, FISSURE, TAG, YES
from lungworkup.schema.prediction import Attention

GROUPS = DEEP, RADIOMICS, FINDINGS, PLEURA = "deep", "radiomics", "findings", "pleura"
SIZE = "long_axis_mm"
SIZES = ("max_3d_diameter_mm", "volume_mm3", SIZE, "short_axis_mm")
RELATIONS = (ATTACHED, TAG, FISSURE)
DISTANCES = ("pleural_distance_mm", "solid_pleural_distance_mm")
# Where one of these does not apply, there is none of it.
AMOUNTS = (
    *("attachment_distance_mm", "solid_attachment_distance_mm", "contact_area_mm2", "arch_ratio", "jellyfish_sign"),
    *("tag_count", "tag_type", "tag_width_mm", "bridge_tag_sign", "pleural_indentation", "indentation_depth_mm", "pif"),
)
COLUMNS = {
    FINDINGS: ("type", "subsolid_score", *SIZES, *CT_SIGNS),
    PLEURA: (*(f"pleura_{relation}" for relation in RELATIONS), *DISTANCES, *AMOUNTS),
}
FARTHEST_MM = 20
# The one CT sign that is read from the pleura.
TRACTION = "pleural_traction"


@dataclass(frozen=True, eq=False)
class Case:
    """A nodule's features and the network's patch. `patch_affine` takes the patch's indices to LPS."""

    features: dict[str, float]
    patch: Array
    patch_affine: Array
    attention: Attention | None = None


def case_of(
    scan: Scan,
    nodule: Nodule,
    preparation: str,
    architecture: Architecture,
    wanted: Collection[str] | None = None,
    radiomics: RadiomicsChoice = DEFAULT_RADIOMICS,
) -> Case:
    """Describe a nodule as a model sees it. Of the radiomics, only what `wanted` needs is computed."""
    seen, segment = prepared(scan, nodule.segment, preparation)
    if seen is not scan or nodule["solid_threshold_hu"] != SOLID_THRESHOLD_HU or nodule.signs is None:
        again = measure(seen, segment, SOLID_THRESHOLD_HU)
        signs = read_signs(seen.hu, again.segment.mask, nodule.pleura, segment.annotations)
        nodule = replace(again, pleura=nodule.pleura, signs=signs)
    mask = nodule.segment.mask
    features = _findings(nodule) | _pleural(nodule) | radiomics.features(seen, mask, wanted)
    return Case(features, patch_of(seen.hu, mask, architecture), patch_grid(mask, architecture).affine)


def with_pleural_features(case: Case, nodule: Nodule) -> Case:
    """Complete a case that was made before the nodule's pleura was examined."""
    return replace(case, features=case.features | _pleural(nodule) | {TRACTION: _findings(nodule)[TRACTION]})


def columns_by_group(radiomics: RadiomicsChoice) -> dict[str, Sequence[str]]:
    """Name the features that are measured without a network."""
    return {RADIOMICS: radiomics.nodule_columns + radiomics.shell_columns, **COLUMNS}


def deep_columns(count: int) -> list[str]:
    return [f"deep_{number:03}" for number in range(count)]


def _findings(nodule: Nodule) -> dict[str, float]:
    values = nodule.values
    features = {name: math.nan if values[name] is None else float(values[name] == YES) for name in CT_SIGNS}
    for name in features.keys() & fitted_scores().keys():
        # A score says more than yes or no, unless it has been overruled.
        fitted, score, is_present = fitted_scores()[name], nodule[f"{name}_score"], bool(features[name])
        is_as_scored = values[name] is None or is_present == (score >= fitted.threshold)
        features[name] = score if is_as_scored else fitted.typical[is_present]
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
