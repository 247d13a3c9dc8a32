import numpy as np
import pytest

from benchmarks.prompting import corrected
from lungworkup import InputError
from lungworkup.images.masks import connected_components, crop_to_bbox, dice, resample_mask
from lungworkup.images.phantom import Ellipsoid, scanned
from lungworkup.nodule.outline import ball, outline_across
from lungworkup.nodule.outline_corrections import corrected_outline
from lungworkup.nodule.segmenter.inference import load_segmenter

TUMOUR = Ellipsoid((0, 0, 0), (30, 24, 26))


@pytest.fixture(scope="module")
def network():
    return load_segmenter()


@pytest.fixture(scope="module")
def ct():
    return scanned([TUMOUR], size_mm=90, spacing=(2, 0.8, 0.8))


def holds(mask, point):
    return mask.contains(point) and bool(mask.array[tuple(mask.nearest_voxel(point))])


@pytest.mark.parametrize("diameter", [4, 12, 45, 140])
def test_a_line_outlines_a_tumour_of_any_size(network, diameter):
    tumour, pixel = Ellipsoid((0, 0, 0), diameter), max(diameter / 70, 0.6)
    ct = scanned([tumour], size_mm=diameter * 1.6 + 30, spacing=pixel)
    assert dice(outline_across(ct, (-diameter / 2, 0, 0), (diameter / 2, 0, 0), network), tumour.mask(ct)) > 0.75


@pytest.mark.parametrize("background_hu", [-850, 40])
def test_a_line_gives_an_outline_where_nothing_is_seen(network, background_hu):
    plain = scanned([], size_mm=60, background_hu=background_hu)
    outline = outline_across(plain, (-8, 3, 0), (8, 3, 0), network)
    assert holds(outline, (0, 3, 0))
    assert outline.size_mm.max() > 8


@pytest.mark.parametrize(("end", "cause"), [((0, 0, 0), "0 mm long"), ((400, 0, 0), "outside the image")])
def test_a_line_that_spans_nothing_is_refused(ct, network, end, cause):
    with pytest.raises(InputError, match=cause):
        outline_across(ct, (0, 0, 0), end, network)


@pytest.mark.parametrize("seed", range(4))
def test_each_correction_holds_at_its_point_and_changes_one_way(ct, network, seed):
    rng, outline, corrections = np.random.default_rng(seed), TUMOUR.mask(ct), []
    for point in rng.uniform(-18, 18, (4, 3)):
        include = not holds(outline, point)
        corrections.append([*point, int(include)])
        before, outline = resample_mask(outline, ct), corrected_outline(ct, outline, corrections, network)
        after = resample_mask(outline, ct)
        assert not (before & ~after if include else after & ~before).any()
        assert [holds(outline, each[:3]) for each in corrections] == [bool(each[3]) for each in corrections]


def test_an_include_restores_a_missing_half_and_leaves_the_rest_alone(ct, network):
    truth = resample_mask(TUMOUR.mask(ct), ct)
    x = ct.to_physical([[0, 0, column] for column in range(ct.shape[2])])[:, 0]
    after = resample_mask(corrected_outline(ct, ct.with_array(truth & (x < 3)), [[9, 0, 0, 1]], network), ct)
    assert dice(ct.with_array(after), TUMOUR.mask(ct)) > 0.92
    assert np.count_nonzero((after != truth) & (x < -3)) < 0.03 * truth.sum()


def test_an_exclude_removes_a_leak_and_leaves_the_tumour(ct, network):
    truth = resample_mask(TUMOUR.mask(ct), ct)
    leaking = crop_to_bbox(ct.with_array(truth | resample_mask(ball(ct, (20, 0, 0), 10), ct)))
    assert dice(corrected_outline(ct, leaking, [[23, 0, 0, 0]], network), TUMOUR.mask(ct)) > 0.93


def test_three_corrections_mend_a_poor_imported_outline(ct, network):
    poor, truth = ball(ct, (7, 4, 0), 11), TUMOUR.mask(ct)
    assert dice(poor, truth) < 0.65
    assert dice(corrected(ct, poor, truth, network), truth) > 0.88


def test_an_include_apart_from_the_outline_stays_one_nodule(ct, network):
    assert len(connected_components(corrected_outline(ct, TUMOUR.mask(ct), [[32, 0, 0, 1]], network))) == 1


def test_an_exclude_never_empties_an_outline(ct, network):
    assert corrected_outline(ct, ball(ct, (30, 30, 0), 2), [[30, 30, 0, 0]], network).array.any()
    with pytest.raises(InputError, match="would leave nothing"):
        corrected_outline(ct, ball(ct, (30, 30, 0), 0), [[30, 30, 0, 0]], network)
