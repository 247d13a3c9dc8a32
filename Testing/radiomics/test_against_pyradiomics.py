"""The live oracle, on a sample. benchmarks/radiomics_parity.py gives it everything."""

import os
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from benchmarks.radiomics_oracle import DEFAULT_SET, boxes, mismatches, oracle, outlines
from lungworkup import extract_radiomics
from lungworkup.radiomics.names import FEATURES, ON_REQUEST
from Testing.radiomics.made_up import blob, case_of, nodule, random_case, random_parameters, textured

pytest.importorskip("radiomics.featureextractor", reason="PyRadiomics is not installed; .ci/run shows how")
pytestmark = pytest.mark.filterwarnings("ignore:::radiomics", "error::RuntimeWarning:lungworkup")
SHAPE = (14, 26, 27)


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


@pytest.mark.parametrize("seed", range(60))
def test_random_images_and_settings(seed):
    rng = np.random.default_rng(seed)
    case, parameters = random_case(rng), random_parameters(rng) if seed % 2 else DEFAULT_SET
    (row,) = extract_radiomics(case.image, case.mask, params=parameters)
    if "" in row.missing:
        with pytest.raises(ValueError, match=r"Resegmentation excluded|too few dimensions"):
            oracle(case, parameters)
    else:
        assert mismatches(row.values, oracle(case, parameters)) == {}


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
    features = {family: [*FEATURES[family], *names] for family, names in ON_REQUEST.items()}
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


@pytest.mark.skipif("PYRADIOMICS_SOURCE" not in os.environ, reason="PYRADIOMICS_SOURCE does not name its source folder")
def test_pyradiomics_own_example_for_ct():
    example = Path(os.environ["PYRADIOMICS_SOURCE"], "examples", "exampleSettings", "exampleCT.yaml")
    assert len(assert_matches(nodule(), example).values) == 1218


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
