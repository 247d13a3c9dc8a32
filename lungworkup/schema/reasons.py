"""A model's features in a doctor's words."""

import re

from lungworkup.schema.measurements import CT_SIGNS, SIGN_MEASUREMENTS

# What a feature is about, which is all that is said of an unknown value, then a value above and below the usual.
Wording = tuple[str, str, str]

SIZE: Wording = "size", "large size", "small size"
UNEVEN: Wording = "texture", "uneven texture", "even texture"
DENSE: Wording = "density", "high density", "low density"
_NAMED: dict[str, Wording] = {
    "network": ("overall appearance",) * 3,
    "type": ("type",) * 3,
    "subsolid_score": ("solidity", "subsolid look", "solid look"),
    "irregular_shape": ("shape", "irregular shape", "round or oval shape"),
    "ctr": ("solid share", "large solid share", "small solid share"),
    "solid_long_axis_mm": ("solid part", "large solid part", "small solid part"),
    "pleural_distance_mm": ("distance to the pleura", "far from the pleura", "near the pleura"),
    "attachment_distance_mm": ("pleural contact", "long pleural contact", "little pleural contact"),
    "age": ("age", "older age", "younger age"),
    "mean_hu": DENSE,
    **dict.fromkeys(("size", "long_axis_mm", "short_axis_mm", "mean_diameter_mm", "volume_mm3"), SIZE),
}
_PRESENT_OR_NOT = {name: SIGN_MEASUREMENTS[name].label.lower() for name in CT_SIGNS} | {
    "pleura_attached": "pleural attachment",
    "pleura_tag": "pleural tag",
    "pleura_fissure": "contact with a fissure",
    "pleural_indentation": "pleural indentation",
    "jellyfish_sign": "jellyfish sign",
    "bridge_tag_sign": "bridge tag sign",
}
# PyRadiomics' names, of which the first that fits counts. The directions are those of its documentation.
_RADIOMIC: list[tuple[str, Wording]] = [
    (r"_shape_Sphericity", ("shape", "round shape", "irregular shape")),
    (r"_shape_(Elongation|Flatness)", ("proportions", "compact shape", "flat or oblong shape")),
    (r"_shape_SurfaceVolumeRatio", ("size", "small size", "large size")),
    (r"_shape_", SIZE),
    (r"original_firstorder_(Mean|Median|Minimum|Maximum|\d+Percentile)$", DENSE),
    (r"NonUniformity|Entropy|Variance|Deviation|Range|Contrast|Complexity|Busyness|DifferenceAverage", UNEVEN),
    (r"_(Id\w*|Uniformity|JointEnergy|MaximumProbability|Coarseness)$", ("texture", "even texture", "uneven texture")),
    (r"_firstorder_", ("pattern of density",) * 3),
    (r"", ("pattern of texture",) * 3),
]
_IS_RADIOMIC = re.compile(r"_(shape|firstorder|glcm|gldm|glrlm|glszm|ngtdm)_")


def wording_of(name: str, label: str) -> Wording:
    """Word the feature of this column name. One that is not known is called by its `label`."""
    if wording := _NAMED.get(name.lower()):
        return wording
    if sign := _PRESENT_OR_NOT.get(name):
        return f"whether there is {sign}", sign, f"no {sign}"
    if _IS_RADIOMIC.search(name):
        wording = next(
            wording for pattern, wording in _RADIOMIC if re.search(pattern, name.replace("InverseVariance", "Id"))
        )
        topic, above, below = (f"{words} around it" if name.startswith("shell") else words for words in wording)
        return topic, above, below
    noun = label[0].lower() + label[1:] if label[1:2].islower() else label
    return noun, f"high {noun}", f"low {noun}"
