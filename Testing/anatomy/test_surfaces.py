import numpy as np
import pytest

from lungworkup.anatomy.lungs import lungs_of
from lungworkup.anatomy.surfaces import surface_names
from lungworkup.images.phantom import Ellipsoid
from lungworkup.images.scan import Scan
from Testing.anatomy.test_lungs import SPINE, TRUNK, body, lung

LIVER, SPLEEN = Ellipsoid((-60, -10, -95), (150, 150, 130)), Ellipsoid((65, 5, -110), (140, 150, 130))
HEART = Ellipsoid((20, -35, -20), (110, 84, 100))


@pytest.fixture(scope="module")
def lungs():
    return lungs_of(Scan(body([TRUNK, *lung(-68), *lung(68), SPINE, LIVER, SPLEEN, HEART])))


@pytest.mark.parametrize(
    ("organ", "direction", "name"),
    [
        (LIVER, (0, 0, 1), "diaphragmatic"),
        (LIVER, (-0.6, 0, 0.8), "diaphragmatic"),
        (LIVER, (0, 0.75, 0.66), "diaphragmatic"),
        (SPLEEN, (0.2, 0.4, 0.9), "diaphragmatic"),
        (HEART, (0.5, 0, 0.87), "mediastinal"),
        (HEART, (0.9, 0.2, 0.4), "mediastinal"),
    ],
)
def test_the_slopes_of_the_diaphragm_are_told_from_those_of_the_heart(lungs, organ, direction, name):
    direction, radii = direction / np.linalg.norm(direction), np.array(organ.diameters) / 2
    normal = direction / radii / np.linalg.norm(direction / radii)
    assert surface_names(lungs, np.array([organ.centre + radii * direction]), normal[None]) == [name]


def test_the_side_back_and_apex_of_the_chest_are_costal(lungs):
    points, inward = np.array([[122, 0, 0], [-68, 78, 0], [68, 0, 100]]), -np.eye(3)
    assert set(surface_names(lungs, points, inward)) == {"costal"}
