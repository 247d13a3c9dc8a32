"""From a measured nodule to its signs."""

from lungworkup.images.volume import Volume
from lungworkup.nodule.signs.branches import branches
from lungworkup.nodule.signs.close_up import close_up
from lungworkup.nodule.signs.descriptors import describe
from lungworkup.nodule.signs.lucencies import lucencies
from lungworkup.nodule.signs.scores import fitted_scores
from lungworkup.schema.annotations import Annotations
from lungworkup.schema.ct_signs import CtSigns
from lungworkup.schema.measurements import CT_SIGNS, SIGN_MEASUREMENTS, Value
from lungworkup.schema.pleura import NO, YES, PleuralFindings

CONVERGING_VESSELS = 3
# The score was fitted on scans that seldom resolve single spicules, and is too doubtful where a scan does.
UNMISTAKABLE_SPICULES = 10
IRREGULAR_MISFIT = 0.15
# A mass is examined on coarse voxels, which do not show these.
FINE_SIGNS = ("spiculation", "vacuole", "air_bronchogram", "spinous_process", "vessel_convergence")
LARGEST_FOR_FINE_SIGNS_MM = 60


def read_signs(ct: Volume, mask: Volume, pleura: PleuralFindings | None, annotations: Annotations) -> CtSigns:
    """Propose each CT finding, and put the reader's word over it."""
    view = close_up(ct, mask)
    is_mass = mask.size_mm.max() > LARGEST_FOR_FINE_SIGNS_MM
    descriptors = describe(view)
    air, outgrowths = ([], []) if is_mass else (lucencies(view), branches(view))
    scores = {name: score(descriptors) for name, score in fitted_scores().items()}
    found = {
        **{name: scores[name] >= score.threshold for name, score in fitted_scores().items()},
        "vacuole": any(lucency.is_vacuole for lucency in air),
        "air_bronchogram": any(lucency.is_bronchus for lucency in air),
        "spinous_process": any(branch.is_process for branch in outgrowths),
        "vessel_convergence": sum(branch.is_vessel for branch in outgrowths) >= CONVERGING_VESSELS,
        "irregular_shape": descriptors["misfit"] > IRREGULAR_MISFIT,
    }
    found["spiculation"] |= sum(branch.is_spicule for branch in outgrowths) >= UNMISTAKABLE_SPICULES
    why_not = {}
    if is_mass:
        why_not = dict.fromkeys(FINE_SIGNS, f"it is not proposed for a mass of over {LARGEST_FOR_FINE_SIGNS_MM} mm")
    if pleura is None:
        why_not["pleural_traction"] = "the pleura was not examined"
    elif "pleural_relation" in pleura.missing:
        why_not["pleural_traction"] = pleura.missing["pleural_relation"]
    else:
        found["pleural_traction"] = bool(pleura["tag_count"]) or pleura["pleural_indentation"] == YES
    proposed: dict[str, Value] = {name: None if name in why_not else YES if found[name] else NO for name in CT_SIGNS}
    said = annotations.get("ct_signs", {})
    values = {**proposed, **said, **{f"{name}_score": score for name, score in scores.items()}}
    return CtSigns(
        {name: values[name] for name in SIGN_MEASUREMENTS},
        proposed,
        {name: why_not[name] for name in CT_SIGNS if values[name] is None},
        [name for name in CT_SIGNS if name in said],
    )
