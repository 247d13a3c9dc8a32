"""The general CT findings on generated nodules, in random orientations."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from lungworkup import measure_nodules
from lungworkup.images.masks import Segment, crop_to_bbox, resample_mask
from lungworkup.images.phantom import LUNG_HU, Ellipsoid, scanned, vessel
from lungworkup.images.scan import Scan
from lungworkup.nodule.signs.proposal import read_signs
from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import CT_SIGNS

BALL = Ellipsoid((0, 0, 0), (16, 16, 16))


def nodule_with(sign, rng):
    """The shapes that the outline covers, and those that are only drawn."""
    x, y, z = Rotation.from_quat(rng.normal(size=4)).as_matrix()
    if sign == "spiculation":
        ways = [way / np.linalg.norm(way) for way in rng.normal(size=(70, 3))]
        return [BALL, *(vessel(4 * way, 10.5 * way, 2) for way in ways)], [vessel(way, 14 * way, 1.6) for way in ways]
    if sign == "lobulation":
        return [Ellipsoid(5.5 * way, (13, 13, 13)) for way in (x, y, z, -(x + y + z) / 1.5)], []
    return {
        None: ([BALL], []),
        "calcification": ([Ellipsoid((0, 0, 0), (9, 9, 9), 900)], []),
        "vacuole": ([BALL], [Ellipsoid(2 * x, (3.2, 3.2, 3.2), -950)]),
        "air_bronchogram": ([BALL], [Ellipsoid(y, (60, 2.4, 2.4), -950, np.column_stack([x, y, z]))]),
        "spinous_process": ([BALL, vessel(x, 14.5 * x, 4.6)], []),
        "vessel_convergence": ([BALL], [vessel(-8 * way, 40 * way, 2.4) for way in (x, y, z, -(x + y) / 1.4)]),
        "irregular_shape": ([vessel(-5 * way, 15 * way, 7) for way in (x, y, z)], []),
    }[sign]


def phantom(sign, seed):
    rng = np.random.default_rng(seed)
    outlined, drawn = nodule_with(sign, rng)
    ct = scanned(outlined + drawn, size_mm=52, spacing=(rng.choice([0.7, 1.0, 1.25]), 0.7, 0.7), seed=seed)
    return ct, crop_to_bbox(ct.with_array(np.any([resample_mask(shape.mask(ct), ct) for shape in outlined], axis=0)))


def present(ct, mask):
    signs = read_signs(ct, mask, None, {})
    return {name for name in CT_SIGNS if signs[name] == "yes"}


@pytest.mark.parametrize("seed", range(3))
def test_a_smooth_ball_has_no_sign(seed):
    assert present(*phantom(None, seed)) == set()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("sign", [sign for sign in CT_SIGNS if sign != "pleural_traction"])
def test_each_sign_is_found_and_not_taken_for_its_like(sign, seed):
    found = present(*phantom(sign, seed))
    assert sign in found
    assert found & {"vacuole", "air_bronchogram", "calcification", "vessel_convergence"} <= {sign}


def test_a_cavity_is_no_vacuole_and_one_vessel_no_convergence():
    ct = scanned([BALL, vessel((0, 0, 0), (30, 9, 0), 2.5), Ellipsoid((0, 0, 0), (9, 9, 9), LUNG_HU)], size_mm=52)
    assert not present(ct, crop_to_bbox(BALL.mask(ct))) & {
        "vacuole",
        "air_bronchogram",
        "vessel_convergence",
        "spinous_process",
    }


def test_an_outline_that_leaves_out_the_bronchus_still_shows_it():
    ct, mask = phantom("air_bronchogram", 0)
    assert "air_bronchogram" in present(ct, mask.with_array(mask.array & (ct.around(mask).array > -400)))


def test_ground_glass_scores_as_subsolid():
    scores = [
        read_signs(ct := scanned([Ellipsoid((0, 0, 0), (14, 14, 14), hu)]), BALL.mask(ct), None, {})["subsolid_score"]
        for hu in (-600, 30)
    ]
    assert scores[0] > 0.8 > 0.1 > scores[1]


def test_traction_follows_the_pleura_and_the_reader_has_the_last_word(tented):
    ct, mask = tented

    def measured(annotations, **options):
        return measure_nodules(
            Scan(ct), mask=[Segment("a", mask, annotations=annotations)], predictions=False, **options
        )[0]

    assert measured({})["pleural_traction"] == "yes"
    assert measured({}, pleura=False).missing["pleural_traction"] == "the pleura was not examined"
    corrected = measured({"ct_signs": {"pleural_traction": "no", "vacuole": "yes"}})
    assert (corrected["pleural_traction"], corrected["vacuole"]) == ("no", "yes")
    assert corrected.set_by_reader == ["vacuole", "pleural_traction"]
    with pytest.raises(InputError, match="'maybe' is not a value"):
        measured({"ct_signs": {"vacuole": "maybe"}})
