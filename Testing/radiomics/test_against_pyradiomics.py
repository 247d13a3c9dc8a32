"""The live oracle, on a sample. benchmarks/radiomics_parity.py gives it everything."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from ruamel.yaml import YAML
from scipy import ndimage

from benchmarks.radiomics_oracle import DEFAULT_SET, boxes, mismatches, oracle, outlines, resected_tumours
from lungworkup import InputError, extract_radiomics
from lungworkup.radiomics.names import FEATURES, ON_REQUEST, REMOVED
from lungworkup.radiomics.parameters import NAME_OF
from lungworkup.radiomics.settings import IMAGE_TYPES
from Testing.radiomics.made_up import (
    blob,
    case_of,
    nodule,
    random_case,
    random_filters_and_texture,
    random_parameters,
    textured,
)

pytest.importorskip("radiomics.featureextractor", reason="PyRadiomics is not installed; .ci/run shows how")
pytestmark = pytest.mark.filterwarnings("ignore:::radiomics", "error::RuntimeWarning:lungworkup")
SHAPE = (14, 26, 27)
SOURCE = Path(os.environ.get("PYRADIOMICS_SOURCE", "none"))
needs_source = pytest.mark.skipif(not SOURCE.is_dir(), reason="PYRADIOMICS_SOURCE does not name its source folder")


def assert_matches(case, parameters=DEFAULT_SET):
    (row,) = extract_radiomics(case.image, case.mask, params=parameters)
    assert mismatches(row.values, oracle(case, parameters)) == {}, case.name
    return row


def test_the_default_set_has_pyradiomics_1223_columns_in_its_order():
    case = nodule()
    (row,), expected = extract_radiomics(case.image, case.mask), oracle(case)
    assert list(row.values) == list(expected)
    assert len(expected) == 1223
    assert mismatches(row.values, expected) == {}


def test_the_comparison_sees_a_small_error_a_gap_and_an_extra_value():
    assert list(mismatches({"a": 1.000002, "b": None, "c": 0, "d": 1e-10}, {"a": 1, "b": 1, "d": 0})) == ["a", "b", "c"]


@pytest.mark.parametrize("seed", range(80))
def test_random_images_and_settings(seed):
    rng = np.random.default_rng(seed)
    choose = [lambda _: DEFAULT_SET, random_parameters, random_filters_and_texture, random_filters_and_texture][
        seed % 4
    ]
    case, parameters = random_case(rng), choose(rng)
    (row,) = extract_radiomics(case.image, case.mask, params=parameters)
    if "" in row.missing:
        with pytest.raises(ValueError, match=r"Resegmentation excluded|too few dimensions|ROI is too small"):
            oracle(case, parameters)
    else:
        expected = oracle(case, parameters)
        assert mismatches(row.values, expected) == {}
        assert [column for column in row.values if column in expected] == list(expected)


@pytest.mark.parametrize("seed", range(10))
def test_the_shape_of_a_ragged_slice(seed):
    rng = np.random.default_rng(seed)
    axis, inside = 2 * (seed % 2), np.zeros(SHAPE, bool)
    inside.swapaxes(0, axis)[5, 2:12, 3:13] = rng.random((10, 10)) < rng.uniform(0.3, 0.9)
    case = case_of(textured(rng, SHAPE), inside, (0.6, 0.9, 2))
    parameters = {"setting": {"force2D": True, "force2Ddimension": axis}}
    assert assert_matches(case, parameters)["original_shape2D_Perimeter"] > 0
    assert_matches(case, parameters | {"featureClass": {"shape2D": ["SphericalDisproportion"]}})


@pytest.mark.parametrize("length", [5, 256, 300])
def test_a_row_of_voxels_with_long_runs_and_many_levels(length):
    hu, inside = np.zeros((3, 3, length), np.int16), np.zeros((3, 3, length), bool)
    inside[1, 1], hu[1, 1, :3] = True, (7000, 30, 60)
    families = dict.fromkeys(["shape", "gldm", "glrlm", "glszm", "ngtdm"])
    assert_matches(case_of(hu, inside), {"setting": {"minimumROIDimensions": 1}, "featureClass": families})


@pytest.mark.parametrize("axis", range(3))
def test_a_region_so_long_that_it_is_filtered_in_blocks(axis):
    shape, radii = np.roll([150, 9, 10], axis), np.roll([66, 4, 4], axis)
    hu = textured(np.random.default_rng(axis), shape).astype(np.int16)
    parameters = {
        "imageType": {"LoG": {"sigma": [0.3, 1, 4]}, "Wavelet": {}},
        "featureClass": {"firstorder": None, "glrlm": None},
    }
    assert_matches(case_of(hu, blob(shape, shape / 2, radii)), parameters)


def test_local_binary_patterns_of_an_image_in_double_precision():
    case = case_of(textured(np.random.default_rng(0), SHAPE), blob(SHAPE, (7, 13, 13), (3, 5, 5)))
    assert_matches(case, {"imageType": {"LBP2D": {"binWidth": 1}}})


def test_a_resected_tumour(data):
    (case,) = resected_tumours(1)
    assert_matches(case, DEFAULT_SET | {"imageType": {"LoG": {"sigma": [2.0]}}})


def test_removed_features_and_empty_settings_are_taken_as_pyradiomics_takes_them():
    parameters = {
        "setting": {"symmetricalGLCM": None, "normalize": None, "binCount": 9, "resegmentRange": [-300, np.inf]},
        "imageType": {"Original": {"binCount": None, "label": 1}, "LoG": {}, "Square": {}},
        "featureClass": {"glcm": ["Homogeneity1", "JointEnergy"], "gldm": ["DependencePercentage"], "shape2D": None},
    }
    assert list(assert_matches(nodule(), parameters).values) == ["original_glcm_JointEnergy", "square_glcm_JointEnergy"]


def test_a_layer_of_the_mask_is_chosen():
    case = nodule()
    layers = replace(case, mask=sitk.Compose(sitk.BinaryDilate(case.mask), case.mask))
    rows = [assert_matches(layers, {"setting": {"label_channel": layer}}) for layer in (0, 1)]
    assert rows[0]["original_shape_VoxelVolume"] > rows[1]["original_shape_VoxelVolume"]


@pytest.mark.parametrize("spacing", [(0.8, 0.8, 1.25), (0.7, 0.7, 1.0), (0.7, 0.7, 3.0)])
@pytest.mark.parametrize(
    ("inner", "outer", "kind"), [(0, 0, "i2"), (40, 40, "i2"), (-1000, -1000, "f4"), (40, -850, "i2")]
)
def test_flat_regions(inner, outer, kind, spacing):
    inside = blob(SHAPE, (7, 13, 13), (5, 9, 9))
    assert_matches(case_of(np.where(inside, inner, outer).astype(kind), inside, spacing))


def test_a_flat_region_in_a_fixed_number_of_bins():
    flat = case_of(np.full(SHAPE, 40, np.int16), blob(SHAPE, (7, 13, 13), (3, 5, 5)))
    assert_matches(flat, {"setting": {"binCount": 16}})


@pytest.mark.parametrize("centre", [(0, 0, 0), (13, 25, 26), (13, 0, 13)])
def test_masks_at_the_images_edge(centre):
    hu = textured(np.random.default_rng(0), SHAPE).astype(np.int16)
    assert_matches(case_of(hu, blob(SHAPE, centre, (4, 7, 7)), (0.83, 0.83, 2.5)))


@pytest.mark.parametrize("seed", range(12))
def test_a_few_scattered_voxels(seed):
    rng = np.random.default_rng(seed)
    inside, size = np.zeros(SHAPE, bool), rng.integers([1, 3, 3], 5)
    inside[: size[0], : size[1], : size[2]] = rng.random(size) < 0.5
    inside[0, 0, :2] = inside[0, 2, 0] = True
    assert_matches(case_of(textured(rng, SHAPE).astype(np.int16), inside, (0.7, 0.7, 1)))


def test_every_kind_of_cube_and_the_features_that_are_given_on_request():
    inside = np.random.default_rng(0).random((22, 22, 22)) < 0.5
    features = {family: [*FEATURES[family], *names] for family, names in ON_REQUEST.items() if family != "shape2D"}
    case = case_of(textured(np.random.default_rng(1), inside.shape), inside, (0.6, 0.9, 2))
    assert len(assert_matches(case, {"featureClass": features}).values) == 36


def test_a_two_slice_box_gets_the_values_of_a_correct_spline():
    hu, inside = textured(np.random.default_rng(0), (2, 20, 20)), blob((2, 20, 20), (0.5, 10, 10), (9, 4, 4))
    case = case_of(hu.astype(np.int16), inside, (0.7, 0.7, 3.5))
    (row,) = extract_radiomics(case.image, case.mask, params={"setting": {"resampledPixelSpacing": [0, 0, 1]}})
    finer = ndimage.zoom(hu, (3.5, 1, 1), mode="mirror", grid_mode=True).round(6).astype(np.int16)
    by_scipy = case_of(finer, inside[[0] * 7], (0.7, 0.7, 1))
    assert mismatches(row.values, oracle(by_scipy, {"setting": {}})) == {}


def test_a_sample_of_real_boxes(data):
    sample = [case for case in boxes(every=5) if not case.has_two_slices]
    assert len(sample) == 20
    for case in sample:
        assert_matches(case)


@pytest.mark.parametrize("patient", ["LIDC-IDRI-0001", "LIDC-IDRI-0003"])
def test_a_nodule_in_a_whole_ct_from_its_files(patient, data):
    ct, seg, case = next(outlines(patient))
    assert mismatches(extract_radiomics(ct, seg)[0].values, oracle(case)) == {}


@needs_source
@pytest.mark.parametrize(
    "name",
    [
        "Params",
        "exampleCT",
        "example_allShape",
        "exampleMR_3mm",
        "exampleMR_5mm",
        "exampleMR_NoResampling",
        "MR_2D_extraction",
    ],
)
def test_pyradiomics_own_examples(name):
    case = nodule()
    if "2D" in name:
        case.mask[:, :, :7] = case.mask[:, :, 8:] = 0
    assert None not in assert_matches(case, SOURCE / "examples" / "exampleSettings" / f"{name}.yaml").values.values()


@needs_source
def test_the_example_for_voxel_maps_is_refused_except_by_pyradiomics_as_the_engine():
    case, example = nodule(), SOURCE / "examples" / "exampleSettings" / "exampleVoxel.yaml"
    with pytest.raises(InputError, match="voxel maps"):
        extract_radiomics(case.image, case.mask, params=example)
    (row,) = extract_radiomics(case.image, case.mask, params=example, engine="pyradiomics")
    assert row.values == oracle(case, example)


def test_every_name_of_pyradiomics_is_known():
    import radiomics

    schema = YAML(typ="safe").load(Path(radiomics.getParameterValidationFiles()[0]))
    assert set(schema["mapping"]["setting"]["mapping"]) == set(NAME_OF)
    assert set(radiomics.getImageTypes()) == set(IMAGE_TYPES)
    assert {family: set(own.getFeatureNames()) for family, own in radiomics.getFeatureClasses().items()} == {
        family: {*names, *ON_REQUEST.get(family, ()), *REMOVED.get(family, ())} for family, names in FEATURES.items()
    }


@pytest.mark.parametrize("seed", range(4))
def test_pyradiomics_as_the_engine_takes_any_settings(seed):
    case, parameters = nodule(), random_filters_and_texture(np.random.default_rng(seed))
    parameters["imageType"]["LBP3D"] = {"lbp3DLevels": 1}
    (row,) = extract_radiomics(case.image, case.mask, params=parameters, engine="pyradiomics")
    assert mismatches(row.values, oracle(case, parameters)) == {}
    assert "lbp-3D-m1_firstorder_Mean" in row.values


def test_pyradiomics_as_the_engine_gives_its_own_values_and_says_so():
    case = nodule()
    (row,) = extract_radiomics(case.image, case.mask, engine="pyradiomics")
    assert row.values == oracle(case)
    assert row.diagnostics["diagnostics_Versions_PyRadiomics"] == "v3.0.1"
    assert sitk.ProcessObject.GetGlobalDefaultCoordinateTolerance() == 1e-6


@pytest.mark.parametrize(("slices", "reason"), [(2, "two slices"), (3, "left this image out")])
def test_what_pyradiomics_as_the_engine_cannot_give_has_a_reason(slices, reason):
    case = nodule(shape=(slices, 26, 27))
    (row,) = extract_radiomics(case.image, case.mask, engine="pyradiomics")
    assert row["log-sigma-4-0-mm-3D_glcm_MCC"] is None
    assert reason in row.why_missing("log-sigma-4-0-mm-3D_glcm_MCC")
