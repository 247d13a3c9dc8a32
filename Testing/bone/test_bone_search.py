import csv
import json
import lzma
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

from benchmarks.bone_accuracy import real
from benchmarks.bone_phantom import BALLS, BLASTIC_BALL, LYTIC_BALL, spine
from benchmarks.bone_skeletons import SEEDS
from lungworkup import InputError
from lungworkup.bone.measure import measure_lesion
from lungworkup.bone.network.inference import BUNDLED, load_bone_model
from lungworkup.bone.network.sites import site_network
from lungworkup.bone.prompted import corrected, outline_across, outline_at
from lungworkup.bone.search import find_bone_lesions
from lungworkup.bone.spots import faint_spots
from lungworkup.bone.totals import totals
from lungworkup.cli import main
from lungworkup.images.files import to_sitk, write_volume
from lungworkup.images.labelmaps import write_seg_nrrd
from lungworkup.images.masks import Segment, crop_to_bbox, dice, resample_mask
from lungworkup.images.read import read_ct, read_segments
from lungworkup.images.regrid import along_axes, regridded
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume
from lungworkup.model_file import read_arrays, read_card, write_arrays
from lungworkup.schema.bone import SYNTHETIC_NOTE, site_named


@pytest.fixture(scope="module")
def phantom():
    return spine(BALLS)


@pytest.fixture(scope="module")
def found(phantom):
    return find_bone_lesions(to_sitk(phantom[0].array, phantom[0].affine))


@pytest.fixture
def ct_file(phantom, tmp_path):
    write_volume(phantom[0], tmp_path / "ct.nrrd")
    return tmp_path / "ct.nrrd"


def ball(labels, number):
    return crop_to_bbox(labels.with_array(labels.array == number + 2))


def rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def test_each_ball_is_a_candidate_of_its_kind_and_the_best_is_first(phantom, found):
    scores = [lesion["score"] for lesion in found.lesions]
    assert len(scores) == 3
    assert scores == sorted(scores, reverse=True)
    for number, kind in enumerate(["lytic", "blastic", "lytic"]):
        (lesion,) = (each for each in found.lesions if dice(each.mask, ball(phantom[1], number)) > 0.75)
        assert (lesion["type"], lesion["status"], lesion["level"]) == (kind, "candidate", None)
    assert found.case_probability is None


def test_the_order_and_direction_of_the_axes_change_nothing(phantom, found):
    ct = phantom[0]
    affine = ct.affine[:, [2, 0, 1, 3]]
    affine[:, 3] += affine[:, 0] * (ct.shape[2] - 1)
    affine[:, 0] *= -1
    turned = find_bone_lesions(Scan(Volume(ct.array.transpose(2, 0, 1)[::-1], affine)))
    assert [each.values for each in turned.lesions] == [pytest.approx(each.values) for each in found.lesions]


def test_the_command_writes_its_files_and_says_what_the_model_is(phantom, found, ct_file, tmp_path, capsys):
    bones = phantom[1].with_array(phantom[1].array > 0)
    write_seg_nrrd([Segment("vertebrae_T5", bones)], phantom[0], skeleton := tmp_path / "bones.seg.nrrd")
    out = tmp_path / "out"
    assert main(["bone", str(ct_file), "--out", str(out), "--skeleton", str(skeleton), "--title", "<b>"]) == 0
    assert SYNTHETIC_NOTE in capsys.readouterr().out
    table = rows(out / "lesions.csv")
    assert [float(row["z_mm"]) for row in table] == pytest.approx([each["z_mm"] for each in found.lesions])
    assert {(row["site"], row["level"], row["site_source"]) for row in table} == {("spine", "T5", "segmentation")}
    assert [(row["site"], row["count"]) for row in rows(out / "lesion_totals.csv")] == [("spine", "3"), ("all", "3")]
    segments = read_segments(out / "lesions.seg.nrrd", None)
    assert [dice(each.mask, lesion.mask) for each, lesion in zip(segments, found.lesions, strict=True)] == [1, 1, 1]
    page = (out / "report.html").read_text(encoding="utf-8")
    assert SYNTHETIC_NOTE in page
    assert "&lt;b&gt;" in page
    assert page.count("<circle") == 6


@pytest.mark.parametrize("highest_hu", [3000, 60])
def test_healthy_bone_and_no_bone_give_only_the_header(highest_hu, tmp_path):
    ct = spine()[0]
    assert not find_bone_lesions(Scan(ct.with_array(ct.array.clip(None, highest_hu))), out=tmp_path).lesions
    assert len((tmp_path / "lesions.csv").read_text().splitlines()) == 1
    assert "does not exclude" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_scan_thinner_than_a_window_is_searched(phantom):
    (lesion,) = find_bone_lesions(Scan(phantom[0].crop(np.s_[22:42, 0:80, 20:60]))).lesions
    assert lesion.centre == pytest.approx(LYTIC_BALL[0], abs=1)


def test_a_click_outlines_a_lesion_and_elsewhere_gives_a_ball(phantom):
    scan, model = Scan(phantom[0]), load_bone_model()
    mask, is_seen = outline_at(scan, np.add(BLASTIC_BALL[0], 2), model)
    assert is_seen
    assert dice(mask, ball(phantom[1], 1)) > 0.75
    mask, is_seen = outline_at(scan, (30, -37, 0), model)
    assert not is_seen
    assert mask.contains((30, -37, 0))
    assert not any(outline_at(scan, point, model)[1] for point in ((28, 0, 0), (-8, -8, 0)))
    with pytest.raises(InputError, match="outside the image"):
        outline_at(scan, (300, 0, 0), model)


def test_a_line_outlines_a_lesion_and_elsewhere_gives_its_ball(phantom):
    scan, model = Scan(phantom[0]), load_bone_model()
    mask, is_seen = outline_across(scan, (-1, 4, 0), (13, 4, 0), model)
    assert is_seen
    assert dice(mask, ball(phantom[1], 0)) > 0.75
    mask, is_seen = outline_across(scan, (24, -37, 0), (36, -37, 0), model)
    assert not is_seen
    assert mask.size_mm[2] == pytest.approx(12, abs=1)
    with pytest.raises(InputError, match="mm long"):
        outline_across(scan, (0, 0, 0), (0, 0, 0), model)


def test_an_include_adds_the_missed_half_and_an_exclude_takes_marrow_away(phantom):
    scan, model, whole = Scan(phantom[0]), load_bone_model(), ball(phantom[1], 0)
    half = crop_to_bbox(whole.crop(np.s_[0:99, 0:99, 0 : whole.shape[2] // 2]))
    assert dice(corrected(scan, half, [(9, 4, 0, 1)], model), whole) > dice(half, whole) + 0.15
    grid = scan.hu.around(whole, 12)
    spilt = grid.with_array(resample_mask(whole, grid) | resample_mask(ball(spine([((-3, 4, 0), 4, 0)])[1], 0), grid))
    trimmed = corrected(scan, spilt, [(-4, 4, 0, 0)], model)
    assert dice(trimmed, whole) > dice(spilt, whole) + 0.03
    assert not (resample_mask(trimmed, grid) & ~spilt.array).any()


def test_metal_is_no_candidate_in_bone_or_on_the_skin():
    ct, _ = spine([(BLASTIC_BALL[0], 7, 3000), ((0, -39, 0), 4, 900)])
    assert not find_bone_lesions(Scan(ct), threshold=0.05).lesions


@pytest.mark.parametrize("seed", range(4))
def test_a_ball_measures_as_drawn(seed):
    rng = np.random.default_rng(seed)
    centre, radius, hu = tuple(rng.uniform(-3, 3, 3)), rng.uniform(5, 8), [30, 600][seed % 2]
    ct, labels = spine([(centre, radius, hu)], (rng.uniform(1, 2), *[rng.uniform(0.9, 1.2)] * 2), seed)
    lesion = measure_lesion(Scan(ct), Segment("", ball(labels, 0)))
    assert lesion["volume_mm3"] == pytest.approx(4 / 3 * np.pi * radius**3, rel=0.06)
    assert lesion["longest_diameter_mm"] == pytest.approx(2 * radius, abs=1.2)
    assert lesion["mean_hu"] == pytest.approx(hu, abs=50)
    assert lesion.centre == pytest.approx(centre, abs=0.3)
    assert (lesion["type"], lesion["score"]) == (["lytic", "blastic"][seed % 2], None)


def test_half_lytic_and_half_blastic_is_mixed():
    ct, labels = spine([((-4, 0, 0), 6, 30), ((4, 0, 0), 6, 600)])
    assert measure_lesion(Scan(ct), Segment("", labels.with_array(labels.array > 1)))["type"] == "mixed"


def test_bones_are_known_by_their_names():
    names = {"rib_left_4": "rib", "Left 4th rib": "rib", "vertebrae_L1": "spine", "T12": "spine", "hip_left": "pelvis"}
    names |= {"clavicula_right": "clavicle", "femur_left": "limb", "spinal_cord": None, "iliac_artery_left": None}
    names |= {"Label 3": None, "costal_cartilages": None, "distribution": None}
    assert {name: site_named(name) for name in names} == names


def test_bad_input_is_refused_before_anything_is_written(ct_file, phantom, tmp_path):
    out, plain = tmp_path / "out", tmp_path / "labels.nrrd"
    write_volume(phantom[1], plain)
    arrays, card = read_arrays(BUNDLED, "bone")
    write_arrays(tmp_path / "odd.safetensors", "bone", arrays, card | {"architecture": "unet"})
    for options, cause in (
        ({"threshold": 1.5}, "between 0 and 1"),
        ({"skeleton": plain}, "named after a bone"),
        ({"model": BUNDLED.with_name("sites.safetensors")}, "a bone model is needed"),
        ({"model": tmp_path / "odd.safetensors"}, "damaged"),
    ):
        with pytest.raises(InputError, match=cause):
            find_bone_lesions(ct_file, out=out, **options)
    assert not out.exists()


def test_the_bundled_model_is_small_and_its_card_is_plain():
    assert sum(file.stat().st_size for file in BUNDLED.parent.glob("*.safetensors")) <= 5e6
    card = read_card(BUNDLED)
    assert card == json.loads(BUNDLED.with_suffix(".json").read_text(encoding="utf-8"))
    assert (card["synthetic"], card["case_model"], card["caution"]) == (True, None, SYNTHETIC_NOTE)


def test_an_ivory_lesion_is_not_passed_over_as_a_bone_island():
    ct, labels = spine([(BLASTIC_BALL[0], 7, 1000)])
    (lesion,) = find_bone_lesions(Scan(ct)).lesions
    assert dice(lesion.mask, ball(labels, 0)) > 0.75


def test_a_faint_spot_is_found_among_the_blobs_and_even_marrow_has_none():
    centre = (4, -5, 2)
    for balls, count in (([(centre, 3.5, 310)], 1), ([], 0)):
        ct, labels = spine(balls)
        cells = regridded(ct, 2)
        spots = faint_spots(ct, cells, along_axes(labels, cells) >= 1, load_bone_model())
        distances = [np.linalg.norm(spot.to_physical([0, 0, 0]) - centre) for spot in spots]
        assert distances == pytest.approx([0] * count, abs=2.5)


def test_real_bones_are_named(data):
    scan = read_ct(data / "series" / "LIDC-IDRI-0001" / "CT")
    seeds = json.loads(SEEDS.read_text())["LIDC-IDRI-0001"]
    for site, index in (("sternum", 1), ("clavicle", 2), ("scapula", 4), ("rib", 2)):
        voxel = scan.hu.crop(tuple(slice(at - 1, at + 2) for at in scan.hu.nearest_voxel(seeds[site][index])))
        assert measure_lesion(scan, Segment("", voxel.with_array(np.ones(voxel.shape, bool))))["site"] == site


def test_seven_of_the_real_lesions_are_found(data):
    figures = real(data, BUNDLED)
    assert figures["held"] >= 7
    assert figures["false_candidates"] <= 2


def test_findings_turn_into_a_table_and_images(phantom, found):
    table, lesion = found.to_dataframe(), found.lesions[0]
    assert list(table["volume_mm3"]) == [each["volume_mm3"] for each in found.lesions]
    assert np.array_equal(sitk.GetArrayFromImage(lesion.to_image()), resample_mask(lesion.mask, phantom[0]))
    assert len(repr(found)) < 500


@pytest.mark.parametrize("seed", range(3))
def test_totals_count_shared_voxels_once(phantom, seed):
    rng, ct = np.random.default_rng(seed), phantom[0]
    masks = np.zeros((4, *ct.shape), bool)
    for mask in masks:
        mask[tuple(slice(start, start + 8) for start in rng.integers(20, 27, 3))] = True
    reviews = [{"site": "rib"}, {"site": "rib"}, {"site": "spine"}, {"site": "rib", "status": "rejected"}]
    lesions = [
        measure_lesion(Scan(ct), Segment("", ct.with_array(mask), annotations={"bone": review}))
        for mask, review in zip(masks, reviews, strict=True)
    ]
    groups = {"spine": masks[2:3], "rib": masks[:2], "all": masks[:3]}
    assert [(total.site, total.count, total.volume_mm3) for total in totals(lesions, "accepted")] == [
        (site, len(group), pytest.approx(group.any(axis=0).sum() * ct.voxel_mm3)) for site, group in groups.items()
    ]


def test_models_that_release_0_2_0_wrote_open_and_run(tmp_path):
    """Their weights are tiny, and each last layer's biases count from 1, so those are the logits everywhere."""
    for kind in ("bone", "bone-sites"):
        packed = Path(__file__).with_name(f"released-{kind}.safetensors.xz")
        (tmp_path / kind).write_bytes(lzma.decompress(packed.read_bytes()))
    hu, model = np.zeros((20, 20, 20), np.float32), load_bone_model(tmp_path / "bone")
    assert (model.threshold, model.note) == (pytest.approx(0.79, abs=0.01), SYNTHETIC_NOTE)
    assert not model.weighs_spots
    assert model.search(hu, hu == 0) == pytest.approx(1, abs=1e-3)
    assert model.outline(hu, hu)[:, 9, 9, 9] == pytest.approx([1, 2], abs=1e-3)
    assert site_network(tmp_path / "bone-sites").logits(hu)[:, 9, 9, 9] == pytest.approx(range(1, 8), abs=1e-3)
