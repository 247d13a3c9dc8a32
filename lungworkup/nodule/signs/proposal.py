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


def read_signs(ct: Volume, mask: Volume, pleura: PleuralFindings | None, annotations: Annotations) -> CtSigns:
    view = close_up(ct, mask)
    descriptors, air, outgrowths = describe(view), lucencies(view), branches(view)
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
    why_not = pleura.missing.get("pleural_relation") if pleura else "the pleura was not examined"
    if pleura and not why_not:
        found["pleural_traction"] = bool(pleura["tag_count"]) or pleura["pleural_indentation"] == YES
    proposed: dict[str, Value] = {name: (YES if found[name] else NO) if name in found else None for name in CT_SIGNS}
    said = annotations.get("ct_signs", {})
    values = {**proposed, **said, **{f"{name}_score": score for name, score in scores.items()}}
    return CtSigns(
        {name: values[name] for name in SIGN_MEASUREMENTS},
        proposed,
        {name: why_not or "" for name in CT_SIGNS if values[name] is None},
        [name for name in CT_SIGNS if name in said],
    )
