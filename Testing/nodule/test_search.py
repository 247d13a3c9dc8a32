import numpy as np
import pytest
import SimpleITK as sitk

from benchmarks.detection import centroid, crop_scores, hits, score_of
from benchmarks.lidc import rated_nodules
from lungworkup import InputError, read_ct
from lungworkup.images import phantom
from lungworkup.images.masks import dice
from lungworkup.images.phantom import Ellipsoid, scanned, vessel
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume, axial_affine
from lungworkup.model_file import read_card
from lungworkup.nodule.detector import inference
from lungworkup.nodule.detector.field import HU_PER_LEVEL, HU_RANGE, Field, as_levels
from lungworkup.nodule.search import find_nodules
from lungworkup.nodule.segmenter.inference import BUNDLED as SEGMENTER
from lungworkup.schema.demo import CLICKS


def test_the_demo_chest_gives_its_three_nodules_best_first(chest):
    found = find_nodules(Scan(chest))
    distances = np.linalg.norm(np.array([centroid(one.mask) for one in found])[:, None] - CLICKS, axis=2)
    assert (len(found), distances.min(axis=0).max() < 1.5) == (3, True)
    scores = [one.score for one in found]
    assert scores == sorted(scores, reverse=True)
    assert read_card(inference.BUNDLED)["threshold"] <= scores[-1] <= scores[0] <= 1


def test_a_chest_without_nodules_gives_nothing():
    assert find_nodules(Scan(phantom.chest([], seed=7))) == []


@pytest.mark.parametrize("seed", range(4))
def test_a_nodule_anywhere_in_a_crop_is_outlined_once_whatever_the_axes(seed):
    rng = np.random.default_rng(seed)
    nodule = Ellipsoid(rng.uniform(-12, 12, 3), rng.uniform(6, 22) * rng.uniform(0.85, 1, 3))
    shapes = [vessel((-60, 25, -20), (60, 26, 20), 3), nodule]
    ct = scanned(shapes, size_mm=60, spacing=(rng.uniform(0.7, 2.5), 0.7, 0.7), seed=seed)
    (found,) = find_nodules(Scan(ct))
    assert dice(found.mask, nodule.mask(ct)) > 0.7
    order = rng.permutation(3).tolist()
    (again,) = find_nodules(Scan(Volume(ct.array.transpose(order), ct.affine[:, [*order, 3]])))
    assert (again.score, dice(again.mask, found.mask)) == (found.score, 1)


def test_a_mass_and_a_nodule_on_the_pleura_are_each_found_once():
    shapes = [Ellipsoid((-74, 10, 0), (48, 44, 46)), Ellipsoid((119, 0, 0), 12)]
    found = find_nodules(Scan(phantom.chest(shapes, seed=8)))
    assert sorted(centroid(one.mask)[0] for one in found) == pytest.approx([-74, 119], abs=3)


@pytest.mark.parametrize("kept", [slice(0, 51), slice(50, None)], ids=["top", "bottom"])
def test_a_nodule_that_the_end_of_the_scan_cuts_is_found(kept):
    nodule = Ellipsoid((0, 0, 0), 12)
    whole = scanned([nodule, vessel((-40, 20, -30), (40, 22, 30), 3)], size_mm=(101, 70, 70), spacing=1)
    part = whole.crop((slice(*kept.indices(101)[:2]), slice(0, 70), slice(0, 70)))
    (found,) = find_nodules(Scan(part))
    assert dice(found.mask, nodule.mask(whole).around(part)) > 0.7


def test_the_search_does_not_thin_out_among_many_nodules():
    rng = np.random.default_rng(0)
    centres = (np.argwhere(np.ones((4, 4, 3))) - [1.5, 1.5, 1]) * 20 + rng.uniform(-3, 3, (48, 3))
    nodules = [Ellipsoid(centre, rng.uniform(5, 10)) for centre in centres]
    ct = scanned(nodules, size_mm=(80, 100, 100), spacing=1)
    found = find_nodules(Scan(ct))
    overlaps = np.array([[dice(each.mask, mask) for each in found] for mask in (nodule.mask(ct) for nodule in nodules)])
    assert np.sum(overlaps.max(axis=1) > 0.6) >= 45
    assert np.all(np.count_nonzero(overlaps, axis=1) <= 1)


def test_findings_turn_into_a_table_and_into_images():
    ct = scanned([Ellipsoid((4, -3, 2), 9)], size_mm=40)
    found = find_nodules(Scan(ct))
    (row,) = found.to_dataframe().itertuples()
    assert (row.x, row.y, row.z) == pytest.approx((4, -3, 2), abs=0.5)
    image = sitk.GetArrayFromImage(found[0].to_image())
    assert (image.shape, image.sum() * ct.voxel_mm3) == (ct.shape, pytest.approx(row.volume_mm3))


def test_a_central_mass_of_ten_centimetres_is_listed_whole_and_once():
    mass = Ellipsoid((-66, 15, 0), (84, 100, 80))
    ct = phantom.chest([mass], seed=8)
    (found,) = find_nodules(Scan(ct))
    assert dice(found.mask, mass.mask(ct)) > 0.85


def test_the_threshold_can_be_set_and_is_checked():
    scan = Scan(scanned([Ellipsoid((0, 0, 0), 9)], size_mm=40))
    (found,) = find_nodules(scan)
    assert len(find_nodules(scan, threshold=found.score)) == 1
    assert find_nodules(scan, threshold=(found.score + 1) / 2) == []
    with pytest.raises(InputError, match="between 0 and 1"):
        find_nodules(scan, threshold=50)
    with pytest.raises(InputError, match="a detector model is needed"):
        find_nodules(scan, detector=SEGMENTER)


def test_an_image_without_lungs_is_refused_and_not_called_clear():
    belly = scanned([Ellipsoid((0, 0, 0), 30, -400)], size_mm=(90, 240, 300), spacing=3, background_hu=30)
    with pytest.raises(InputError, match="shows no lung"):
        find_nodules(Scan(belly))


def test_an_image_of_a_few_voxels_gives_nothing():
    assert find_nodules(Scan(Volume(np.full((2, 3, 3), -850), axial_affine((0.4, 0.5, 0.5))))) == []


@pytest.mark.parametrize("spacing", [(0.5, 0.6, 0.6), (2.5, 0.8, 0.8), (1, 1, 1.3)])
def test_resampling_keeps_positions_and_treats_a_clipped_copy_alike(spacing):
    ct = scanned([Ellipsoid((3, -4, 2), 12, 900)], size_mm=40, spacing=spacing, noise_hu=0)
    levels = as_levels(ct)
    assert levels.spacing == pytest.approx(1)
    assert levels.array[0, 0, 0] * HU_PER_LEVEL + HU_RANGE[0] == pytest.approx(phantom.LUNG_HU, abs=HU_PER_LEVEL / 2)
    assert centroid(levels.with_array(levels.array > 128)) == pytest.approx([3, -4, 2], abs=0.25)
    assert np.array_equal(as_levels(ct.with_array(np.clip(ct.array, *HU_RANGE))).array, levels.array)


def test_a_nodule_on_the_seam_of_two_slabs_is_proposed_as_without_it(monkeypatch):
    field = Field(as_levels(scanned([Ellipsoid((0, 0, 1), 10)], size_mm=(128, 40, 40), spacing=1)), None)
    whole = inference.load_detector().propose(field, 10, 0)
    monkeypatch.setattr(inference, "SLAB_MM", 64)
    in_slabs = inference.load_detector().propose(field, 10, 0)
    assert whole.centres == pytest.approx(np.array([[64.5, 19.5, 19.5]]), abs=1)
    assert in_slabs.centres == pytest.approx(whole.centres, abs=0.2)


def test_real_nodules_are_found_in_shifted_crops(data):
    assert np.mean(crop_scores(rated_nodules("test", min_readers=3)[::4], data) > 0) >= 0.85


def test_a_real_scan_gives_its_nodules_and_few_false_positives(data):
    found = find_nodules(read_ct(data / "series" / "LIDC-IDRI-0003" / "ct.nii.gz"))
    marked = [nodule for nodule in rated_nodules("test") if nodule.patient == "LIDC-IDRI-0003"]
    assert all(score_of(nodule, found) for nodule in marked if nodule.readers >= 3)
    assert sum(not any(hits(one, nodule) for nodule in marked) for one in found) <= 3
