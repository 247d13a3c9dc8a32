"""Cautions for a nodule that is unlike those that a model was trained on."""

import math
from collections.abc import Mapping

from lungworkup.model_file import Card
from lungworkup.risk.fusion.head import Head
from lungworkup.schema.prediction import feature_label

# Of many features, one or two are a little outside the training range by chance.
RANGE_TOLERANCE = 0.1
NAMED = 3


def cautions_for(
    card: Card, head: Head, features: Mapping[str, float], slice_thickness_mm: float, *, is_site_known: bool
) -> list[str]:
    cautions = []
    for words, value, (least, greatest) in (
        ("The long axis is", features["long_axis_mm"], card["long_axis_mm"]),
        ("The slices are", slice_thickness_mm, (0, card["slice_thickness_mm"][1])),
    ):
        if not least <= round(value, 1) <= greatest:
            seen = f"{least:g} to {greatest:g}" if least else f"at most {greatest:g}"
            cautions.append(f"{words} {value:.1f} mm, and the model was trained on {seen} mm.")
    unknown = [name for name in head.columns if math.isnan(features[name])]
    outside = [
        name
        for name, (least, greatest) in zip(head.columns, head.ranges, strict=True)
        if max(least - features[name], features[name] - greatest) > RANGE_TOLERANCE * (greatest - least)
    ]
    if outside:
        cautions.append(f"Outside the range of the training nodules: {_listed(outside)}.")
    if unknown:
        cautions.append(f"Not measured, so taken as typical: {_listed(unknown)}.")
    if card["sites"] and not is_site_known:
        cautions.append("The model harmonises its training sites, and this scan is from none that it knows.")
    return cautions


def _listed(names: list[str]) -> str:
    listed = ", ".join(map(feature_label, names[:NAMED]))
    return f"{listed} and {len(names) - NAMED} more" if len(names) > NAMED else listed
