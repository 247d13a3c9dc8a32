"""Cautions for a nodule that is unlike those that a model was trained on."""

import math
from collections.abc import Mapping

from lungworkup.model_file import Card
from lungworkup.risk.fusion.head import Head
from lungworkup.schema.prediction import feature_label
from lungworkup.schema.reasons import wording_of

# Of many features, one or two are a little outside the training range by chance.
RANGE_TOLERANCE = 0.1
NAMED = 3


def cautions_for(
    card: Card, head: Head, features: Mapping[str, float], slice_thickness_mm: float, *, is_site_known: bool
) -> list[str]:
    cautions = []
    # Its own figure for the size is not quoted, since a model may measure a prepared image and differ from the table.
    least, greatest = card["long_axis_mm"]
    if not least <= (size := round(features["long_axis_mm"], 1)) <= greatest:
        side = "shorter" if size < least else "longer"
        cautions.append(f"The long axis is {side} than the {least:g} to {greatest:g} mm that the model was trained on.")
    if round(slice_thickness_mm, 1) > (thickest := card["slice_thickness_mm"][1]):
        cautions.append(
            f"The slices are {slice_thickness_mm:.1f} mm, and the model was trained on at most {thickest:g} mm."
        )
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
    topics = list(dict.fromkeys(wording_of(name, feature_label(name))[0] for name in names))
    listed = ", ".join(topics[:NAMED])
    return f"{listed} and {len(topics) - NAMED} more" if len(topics) > NAMED else listed
