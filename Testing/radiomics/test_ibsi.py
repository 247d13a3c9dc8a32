"""The IBSI digital phantom. docs/guides/radiomics.md lists the differences that are allowed for here."""

import csv

import pytest

from lungworkup import extract_radiomics
from lungworkup.radiomics.names import FEATURES, ON_REQUEST

# Each class's IBSI tags, in the order of its features. A dash is a feature that IBSI does not have.
TAGS = {
    "shape": "morph_{}: pca_elongation pca_flatness pca_least_axis pca_maj_axis - - - diam volume pca_min_axis "
    "sphericity area_mesh av vol_approx comp_1 comp_2 sph_dispr",
    "firstorder": "{}: stat_p10 stat_p90 stat_energy ih_entropy stat_iqr stat_kurt stat_max stat_mad stat_mean "
    "stat_median stat_min stat_range stat_rmad stat_rms stat_skew - ih_uniformity stat_var -",
    "glcm": "cm_{}_3D_avg: auto_corr clust_prom clust_shade clust_tend contrast corr diff_avg diff_entr diff_var "
    "inv_diff inv_diff_mom inv_diff_mom_norm inv_diff_norm info_corr1 info_corr2 inv_var joint_avg energy joint_entr "
    "- joint_max sum_avg sum_entr joint_var",
    "gldm": "ngl_{}_3D: dc_entr dcnu dcnu_norm dc_var glnu gl_var hgce hde hdhge hdlge lgce lde ldhge ldlge",
    "glrlm": "rlm_{}_3D_avg: glnu glnu_norm gl_var hgre lre lrhge lrlge lgre rl_entr rlnu rlnu_norm r_perc rl_var sre "
    "srhge srlge",
    "glszm": "szm_{}_3D: glnu glnu_norm gl_var hgze lze lzhge lzlge lgze zsnu zsnu_norm sze szhge szlge zs_entr z_perc "
    "zs_var",
    "ngtdm": "ngt_{}_3D: busyness coarseness complexity contrast strength",
}
VOXELS = 74


def by_ibsis_convention(name, value):
    if name.endswith("AxisLength"):
        return value * (VOXELS / (VOXELS - 1)) ** 0.5
    return value - 3 if name == "Kurtosis" else value


def test_the_digital_phantom_is_within_the_tolerances(data):
    with (data / "ibsi" / "reference-values.csv").open(encoding="utf-8-sig", newline="") as file:
        reference = {line["tag"]: line for line in csv.DictReader(file) if line["dataset"] == "digital phantom"}
    features = {family: [*names, *ON_REQUEST.get(family, ())] for family, names in FEATURES.items()}
    parameters = {"setting": {"binWidth": 1}, "featureClass": features}
    (row,) = extract_radiomics(data / "ibsi" / "phantom.nii.gz", data / "ibsi" / "mask.nii.gz", params=parameters)

    found, expected = {}, {}
    for family, text in TAGS.items():
        pattern, tags = text.split(": ")
        for name, tag in zip(features[family], tags.split(), strict=True):
            if tag != "-":
                line = reference[pattern.format(tag)]
                value = by_ibsis_convention(name, row[f"original_{family}_{name}"])
                # The reference has three significant digits, and a tolerance of 0 applies to those.
                found[family, name] = float(f"{value:.3g}")
                expected[family, name] = pytest.approx(float(line["reference value"]), abs=float(line["tolerance"]))
    assert len(found) == 105
    assert found == expected
