import numpy as np
import pytest
import SimpleITK as sitk

from lungworkup import InputError, extract_radiomics, measure_nodules
from lungworkup.images.files import to_sitk
from lungworkup.images.labelmaps import write_seg_nrrd
from lungworkup.images.masks import Segment, resample_mask
from lungworkup.images.phantom import Ellipsoid, scanned, vessel
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume
from lungworkup.radiomics import engine
from lungworkup.radiomics.settings import DEFAULT
from lungworkup.radiomics.shell import shell_around
from lungworkup.schema.demo import PART_SOLID_AT, SOLID_AT
from Testing.radiomics.made_up import blob, case_of, nodule, textured

NATIVE = {"featureClass": {"shape": ["VoxelVolume"], "firstorder": ["Mean", "Maximum"]}}
VOLUME, MEAN, MAXIMUM = "original_shape_VoxelVolume", "original_firstorder_Mean", "original_firstorder_Maximum"
BALL = Ellipsoid((0, 0, 0), 12)
SHAPE = (9, 12, 12)


def features_of(voxels, **options):
    inside = np.zeros(SHAPE, bool)
    inside[tuple(np.transpose(voxels))] = True
    case = case_of(textured(np.random.default_rng(0), SHAPE), inside, (0.7, 0.7, 1))
    return extract_radiomics(case.image, case.mask, **options)[0]


@pytest.mark.parametrize(
    ("voxels", "options", "reason"),
    [
        ([(4, 4, 4)], {}, "the region is a single voxel"),
        ([(4, 4, 4), (4, 4, 5)], {}, "the region is a single row of voxels"),
        ([(0, 0, 0), (1, 1, 1)], {"params": {"setting": {"resampledPixelSpacing": [6, 6, 6]}}}, "after resampling"),
        ([(4, 4, 4), (5, 5, 5)], {"params": {"setting": {"resampledPixelSpacing": [900, 1, 1]}}}, "after resampling"),
        ([(4, 4, 4), (4, 5, 5)], {"params": {"setting": {"minimumROIDimensions": 3}}}, "a single slice"),
        ([(4, 4, 4), (4, 5, 5)], {"params": {"setting": {"resegmentRange": [500]}}}, "within resegmentRange"),
    ],
)
def test_a_region_that_cannot_be_measured_is_empty_with_the_reason(voxels, options, reason):
    row = features_of(voxels, **options)
    assert set(row.values.values()) == {None}
    assert reason in row.why_missing(MEAN)


def test_voxels_without_neighbours_have_statistics_but_no_cooccurrence():
    row = features_of([(2, 2, 2), (3, 5, 7)])
    assert row[VOLUME] == pytest.approx(2 * 0.49)
    assert row["original_glcm_Contrast"] is None
    assert "neighbours" in row.why_missing("original_glcm_Contrast")
    assert all((value is None) == bool(row.why_missing(column)) for column, value in row.values.items())


def test_a_thin_image_keeps_its_log_columns_and_says_why_they_are_empty():
    case = nodule(shape=(3, 26, 27))
    (row,) = extract_radiomics(case.image, case.mask)
    empty = [column for column, value in row.values.items() if value is None]
    assert (len(row.values), len(empty)) == (1223, 93)
    assert row.not_measured == "log-sigma-4-0-mm-3D_*: the image is too thin for a filter of this sigma"


def test_a_mask_may_fill_the_whole_image():
    case = case_of(textured(np.random.default_rng(0), SHAPE), np.ones(SHAPE), (1, 1, 2))
    assert extract_radiomics(case.image, case.mask, params=NATIVE)[0][VOLUME] == 2 * np.prod(SHAPE)


def test_images_taken_one_by_one_as_for_a_mass_give_the_same_values(monkeypatch):
    case = nodule()
    (together,) = extract_radiomics(case.image, case.mask)
    monkeypatch.setattr(engine, "BATCH_VOXELS", 1)
    assert extract_radiomics(case.image, case.mask)[0].values == pytest.approx(together.values, rel=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_only_the_wanted_columns_are_computed_and_have_the_same_values(seed):
    case = nodule()
    inside, box = sitk.GetArrayFromImage(case.mask) > 0, tuple(slice(0, n) for n in case.mask.GetSize()[::-1])
    extractor = engine.Engine(case.image, DEFAULT)
    is_wanted = np.random.default_rng(seed).random(len(DEFAULT.columns)) < 0.02
    some = extractor.extract(box, inside, wanted=set(np.array(DEFAULT.columns)[is_wanted])).values
    assert some == pytest.approx(np.where(is_wanted, extractor.extract(box, inside).values, np.nan), nan_ok=True)


def test_a_shape_in_2d_needs_a_single_slice():
    row = features_of([(4, 4, 4), (5, 5, 5), (4, 5, 5)], params={"setting": {"force2D": True}})
    assert row[VOLUME] == pytest.approx(3 * 0.49)
    assert "2 slices" in row.why_missing("original_shape2D_Perimeter")


@pytest.mark.parametrize("seed", range(5))
def test_without_resampling_the_original_images_features_ignore_mirroring_and_distant_voxels(seed):
    rng = np.random.default_rng(seed)
    hu, inside = textured(rng, SHAPE), blob(SHAPE, (4, 6, 6), rng.uniform(2, 5, 3))
    plain, axis = case_of(hu, inside), rng.integers(3)
    changed = case_of(np.pad(np.flip(np.where(inside, hu, 900), axis), 3), np.pad(np.flip(inside, axis), 3))
    first, second = (extract_radiomics(case.image, case.mask, params={})[0] for case in (plain, changed))
    assert len(first.values) == 107
    assert second.values == pytest.approx(first.values, rel=1e-7)


def test_the_solid_part_is_the_one_that_is_measured(chest, tmp_path):
    segments = [Segment("part-solid", Ellipsoid(PART_SOLID_AT, (21, 18, 18)).mask(chest))]
    whole, solid = extract_radiomics(Scan(chest), segments, params=NATIVE, regions=["nodule", "solid"])
    write_seg_nrrd(segments, chest, tmp_path / "mask.seg.nrrd")
    (measured,) = measure_nodules(Scan(chest), mask=tmp_path / "mask.seg.nrrd")
    assert (whole[VOLUME], solid[VOLUME]) == pytest.approx((measured["volume_mm3"], measured["solid_volume_mm3"]))
    assert solid[MEAN] > -100 > whole[MEAN]


def test_ground_glass_has_no_solid_part_and_says_so():
    ct = scanned([Ellipsoid((0, 0, 0), 12, -600)], size_mm=40)
    (row,) = extract_radiomics(Scan(ct), [Segment("N", BALL.mask(ct))], regions="solid")
    assert (row[MEAN], row.not_measured) == (None, "the nodule has no solid part")


def test_the_solid_part_and_shell_are_the_same_on_flipped_axes(chest):
    segments = [Segment("N", Ellipsoid(SOLID_AT, (14, 11, 12)).mask(chest))]
    affine = chest.affine * [-1, 1, 1, 1]
    affine[:3, 3] = chest.to_physical([chest.shape[0] - 1, 0, 0])
    upright, flipped = (
        extract_radiomics(Scan(ct), segments, params=NATIVE, regions=["solid", "shell"])
        for ct in (chest, Volume(chest.array[::-1], affine))
    )
    assert [row.values for row in flipped] == [pytest.approx(row.values) for row in upright]


@pytest.mark.parametrize("thickness_mm", [3, 5, 10])
def test_a_shell_in_free_lung_is_whole_and_keeps_its_vessels(thickness_mm):
    ct = scanned([BALL, vessel((-30, 8, 0), (30, 8, 0), 3)], size_mm=50)
    (row,) = extract_radiomics(
        Scan(ct), [Segment("N", BALL.mask(ct))], params=NATIVE, regions="shell", shell_mm=thickness_mm
    )
    # Distances are between voxel centres, and the outermost of those lie about a quarter of a voxel inside.
    assert row[VOLUME] == pytest.approx(4 / 3 * np.pi * ((6 + thickness_mm - 0.18) ** 3 - 6**3), rel=0.04)
    assert row[MAXIMUM] > -100


@pytest.mark.parametrize("spacing", [0.7, (2.5, 0.7, 0.7)])
def test_a_shell_stops_at_the_chest_wall_and_does_not_reach_the_air_beyond(spacing):
    wall = Ellipsoid((10, 0, 0), (10, 900, 900))
    ct = scanned([BALL, wall], size_mm=70, spacing=spacing)
    nodule_mask = BALL.mask(ct)
    shell = shell_around(nodule_mask, ct, 14)
    x = shell.to_physical(np.argwhere(shell.array))[:, 0]
    assert x.min() < -19
    assert 4 < x.max() < 5.5
    assert not (resample_mask(nodule_mask, shell) & shell.array).any()


def test_a_mass_with_no_lung_around_it_has_no_shell():
    ct = scanned([Ellipsoid((0, 0, 0), 60)], size_mm=64, spacing=1)
    (row,) = extract_radiomics(Scan(ct), [Segment("N", BALL.mask(ct))], regions="shell")
    assert row.not_measured == "no lung lies around the nodule"


def test_only_the_solid_part_and_shell_need_hounsfield_units():
    ct = scanned([BALL], size_mm=32)
    image, segments = to_sitk(ct.array + 2000, ct.affine), [Segment("N", BALL.mask(ct))]
    assert extract_radiomics(image, segments)[0][MEAN] > 1500
    with pytest.raises(InputError, match="Hounsfield"):
        extract_radiomics(image, segments, regions="shell")
