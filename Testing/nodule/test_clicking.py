import numpy as np
import pytest

from lungworkup import NoNoduleError, measure_nodules
from lungworkup.images.masks import dice, resample_mask
from lungworkup.images.phantom import LUNG_HU, Ellipsoid, scanned, vessel
from lungworkup.images.scan import Scan
from lungworkup.nodule.segmenter import inference
from lungworkup.schema.demo import CLICKS

WALL = [Ellipsoid((0, 0, 0), 900), Ellipsoid((0, -60, 0), (170, 130, 240), LUNG_HU)]


def outline(ct, point):
    return measure_nodules(Scan(ct), at=[point], pleura=False)[0].segment.mask


@pytest.mark.parametrize(
    ("before", "nodule", "after", "thickness", "least"),
    [
        ([], Ellipsoid((0, 0, 0), 3.5), [], 0.6, 0.6),
        ([], Ellipsoid((0, 0, 0), (50, 44, 46)), [], 1.25, 0.85),
        ([], Ellipsoid((0, 0, 0), 16), [], 5, 0.7),
        ([], Ellipsoid((0, 0, 0), 14, -620), [], 1.25, 0.8),
        ([], Ellipsoid((0, 0, 0), 26), [Ellipsoid((0, 0, 0), 15, -960)], 1.25, 0.85),
        ([vessel((-50, 6, -9), (50, 6, 9), 3.5)], Ellipsoid((0, 0, 0), 11), [], 1.25, 0.8),
        (WALL, Ellipsoid((0, 0, 0), 13), [], 1.25, 0.75),
    ],
    ids=["tiny", "mass", "thick slices", "ground glass", "cavity", "on a vessel", "on the wall"],
)
def test_a_click_outlines_each_kind_of_nodule(before, nodule, after, thickness, least):
    ct = scanned([*before, nodule, *after], size_mm=90, spacing=(thickness, 0.7, 0.7))
    assert dice(outline(ct, (0, 0, 0)), nodule.mask(ct)) >= least


@pytest.mark.parametrize("diameter", [8, 20, 44])
def test_the_outline_hardly_depends_on_where_the_click_falls(diameter):
    ct = scanned([Ellipsoid((0, 0, 0), diameter)], size_mm=90, spacing=(1.25, 0.7, 0.7))
    directions = np.random.default_rng(diameter).normal(size=(4, 3))
    from_the_middle = outline(ct, (0, 0, 0))
    for point in directions / np.linalg.norm(directions, axis=1, keepdims=True) * (diameter / 2 - 0.8):
        assert dice(outline(ct, point), from_the_middle) > 0.95


@pytest.mark.parametrize(("small", "large"), [(7, 12), (6, 30), (12, 24)])
def test_a_click_picks_its_nodule_and_not_the_neighbour(small, large):
    pair = [Ellipsoid((-small / 2 - 1, 0, 0), small), Ellipsoid((large / 2 + 1, 0, 0), large)]
    ct = scanned(pair, size_mm=80)
    for clicked, other in (pair, pair[::-1]):
        found = outline(ct, clicked.centre)
        assert dice(found, clicked.mask(ct)) > 0.75
        assert not (resample_mask(other.mask(ct), found) & found.array).any()


@pytest.mark.parametrize(
    "point",
    [(-78, -22, 34), (130, 0, 0), (0, 62, 0), (10, -32, -35), (145, -105, 0)],
    ids=["lung", "wall", "spine", "heart", "air"],
)
def test_a_click_beside_the_point_finds_no_nodule(chest, point):
    with pytest.raises(NoNoduleError, match="There is no nodule at"):
        outline(chest, point)


def test_a_processor_without_bfloat16_gives_the_same_outlines(chest, monkeypatch):
    native = [outline(chest, point) for point in CLICKS]
    monkeypatch.setattr(inference, "has_native_bfloat16", lambda device: False)
    monkeypatch.setattr(inference, "load_segmenter", lambda path: inference.Segmenter())
    for point, expected in zip(CLICKS, native, strict=True):
        assert dice(outline(chest, point), expected) > 0.98
