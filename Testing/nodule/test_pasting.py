import numpy as np
import pytest

from lungworkup.images.phantom import Ellipsoid, scanned
from lungworkup.images.resample import resampled
from lungworkup.images.scan import Scan
from lungworkup.nodule.segmenter import examples
from lungworkup.nodule.segmenter.chest_samples import ChestSamples
from lungworkup.nodule.segmenter.nodule_samples import NoduleSamples
from lungworkup.nodule.segmenter.pasting import place_tumour, render
from lungworkup.nodule.segmenter.simulated_prompts import flawed_outline, simulated_correction, simulated_line
from lungworkup.nodule.segmenter.windows import distance_from

SHAPE = Ellipsoid((0, 0, 0), (24, 18, 20))


@pytest.fixture(scope="module")
def crop():
    return scanned([SHAPE], size_mm=60, spacing=1)


@pytest.fixture(scope="module")
def donor(crop):
    return examples.donor(crop, SHAPE.mask(crop))


@pytest.fixture(scope="module")
def host(chest):
    return examples.host(Scan(chest), [])


def test_a_tight_box_is_told_from_a_crop(crop):
    mask = SHAPE.mask(crop)
    assert (examples.is_tight_box(crop.around(mask), mask), examples.is_tight_box(crop, mask)) == (True, False)


@pytest.mark.parametrize("site", ["lung", "wall", "mediastinum"])
def test_a_pasted_tumour_is_tissue_and_stays_near_the_lung(host, donor, site):
    rng = np.random.default_rng(len(site))
    tumour = place_tumour(host, [donor], site, 40, rng, own_texture=False)
    grid = host.ct.around(tumour.lobules[0])
    hu, mask = render(tumour, grid, rng)
    assert 0 < np.median(hu[mask]) < 110
    assert np.mean(grid.array[mask] < -500) > 0.3
    assert resampled(host.from_wall, grid, -40)[mask].min() > -max(tumour.invasion_mm, 7)


def test_a_training_click_lies_in_its_outline_or_the_outline_is_empty(host, donor, crop):
    rng, mask = np.random.default_rng(0), SHAPE.mask(crop)
    chests, nodules = ChestSamples([host], [donor]), NoduleSamples([examples.nodule_example(crop, mask, [mask], 1)])
    samples = [draw(32, rng) for draw in (chests.first_look, chests.close_up, chests.miss) for _ in range(10)]
    samples += [nodules.draw(32, rng, close_up=bool(n % 2)) for n in range(20)]
    gaps = [distance_from(each.click, 32)[each.mask].min() for each in samples if each.mask.any()]
    assert 0.5 * len(samples) < len(gaps) <= len(samples) - 10
    assert max(gaps) < 4


@pytest.mark.parametrize("seed", range(8))
def test_simulated_prompts_are_true_of_the_outline(seed):
    rng, truth = np.random.default_rng(seed), distance_from(np.full(3, 16), 32) < 9
    assert 11 < np.linalg.norm(np.diff(simulated_line(truth, rng), axis=0)) < 23
    outline = flawed_outline(8 - distance_from(np.full(3, 15), 32), truth, np.zeros(truth.shape), rng)
    correction = simulated_correction(outline, truth, rng)
    voxel = tuple(np.rint(correction.point).astype(int))
    assert (truth[voxel], outline[voxel]) == (correction.include, not correction.include)
