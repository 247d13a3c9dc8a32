import csv

import pytest

from benchmarks.bone_phantom import BALLS, spine
from BoneMetSegLib.logic import BoneMetSegLogic
from lungworkup import InputError
from lungworkup.bone.search import find_bone_lesions
from lungworkup.images.files import write_volume
from lungworkup.images.labelmaps import write_seg_nrrd
from lungworkup.images.masks import Segment
from LungWorkupLib.scene.lesion_store import LesionStore
from LungWorkupLib.scene.scene_scan import voxels_of
from LungWorkupLib.scene.segments import LABELMAP


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, (ct, labels) = tmp_path_factory.mktemp("spine"), spine(BALLS)
    write_volume(ct, folder / "ct.nrrd")
    write_seg_nrrd([Segment("hip_left", labels.with_array(labels.array == 1))], ct, folder / "bones.seg.nrrd")
    find_bone_lesions(folder / "ct.nrrd", out=folder)
    return folder


@pytest.fixture
def logic(worker):
    return BoneMetSegLogic(worker)


@pytest.fixture
def volume(load, folder):
    return load(folder / "ct.nrrd")


def rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def erase(volume, lesion, slices):
    labelmap = LesionStore(volume).node().GetSegmentation().GetSegment(lesion.segment_id).GetRepresentation(LABELMAP)
    voxels_of(labelmap)[slices] = 0
    labelmap.Modified()


def test_the_scene_gets_the_commands_numbers_and_totals_count_the_accepted(logic, volume, folder, tmp_path):
    first, second, third = logic.search(volume)
    logic.export(volume, tmp_path)
    assert rows(tmp_path / "lesions.csv") == rows(folder / "lesions.csv")
    assert [(total.site, total.count) for total in logic.totals(volume)] == [("all", 0)]

    logic.review(volume, first.segment_id, status="accepted", site="rib")
    logic.review(volume, second.segment_id, status="rejected")
    assert vars(logic.totals(volume)[0]) == {
        "site": "rib",
        "count": 1,
        "volume_mm3": first["volume_mm3"],
    }
    with pytest.raises(InputError, match="site one of"):
        logic.review(volume, first.segment_id, site="skull")

    (again,) = logic.search(volume)
    assert again.values == third.values
    assert [lesion["status"] for lesion in logic.lesions(volume)] == ["accepted", "rejected", "candidate"]
    erase(volume, again, slice(0, 4))
    assert logic.search(volume) == []
    assert logic.lesions(volume)[2]["volume_mm3"] < again["volume_mm3"]


def test_voxels_that_two_lesions_share_count_once(logic, volume):
    (x, y, z), store = BALLS[0][0], LesionStore(volume)
    lesion = logic.add_at(volume, (-x, -y, z))
    store.add("Copy", store.packed(lesion.segment_id)["mask"], {"status": "accepted"})
    assert vars(logic.totals(volume)[-1]) == {
        "site": "all",
        "count": 2,
        "volume_mm3": pytest.approx(lesion["volume_mm3"]),
    }


def test_a_candidate_judged_during_a_search_is_not_listed_twice(logic, volume):
    first, *_ = logic.search(volume)
    search = logic.start_search(volume)
    logic.worker.poll()
    logic.review(volume, first.segment_id, status="accepted")
    logic.worker.wait(search)
    assert [lesion["status"] for lesion in logic.lesions(volume)] == ["accepted", "candidate", "candidate"]


def test_own_outlines_replace_untouched_candidates_only(logic, volume, load, tmp_path):
    ct, labels = spine(BALLS)
    own = [Segment(f"Mine {n}", labels.with_array(labels.array == n)) for n in (2, 3, 4)]
    write_seg_nrrd(own, ct, tmp_path / "own.seg.nrrd")
    (blastic,) = (lesion for lesion in logic.search(volume) if lesion["type"] == "blastic")
    logic.review(volume, blastic.segment_id, status="rejected")
    assert logic.worker.wait(logic.start_adopt(volume, load(tmp_path / "own.seg.nrrd")))[1] == ["Mine 3"]
    assert [lesion.name for lesion in logic.lesions(volume)] == [blastic.name, "Mine 2", "Mine 4"]
    with pytest.raises(InputError, match="the list itself"):
        logic.adopt(volume, LesionStore(volume).node())


def test_a_click_an_edit_and_a_skeleton_change_the_measurements(logic, volume, load, folder):
    (x, y, z), store = BALLS[0][0], LesionStore(volume)
    lesion = logic.add_at(volume, (-x, -y, z))
    assert (lesion["status"], lesion["type"], lesion["site_source"]) == ("accepted", "lytic", "automatic")
    with pytest.raises(InputError, match="overlap 'Lesion 1'"):
        logic.add_at(volume, (-x, -y, z + 1))

    store.skeleton = load(folder / "bones.seg.nrrd")
    assert logic.lesions(volume)[0]["site"] == "pelvis"
    for erased, most in ((slice(0, 4), 0.8), (slice(None), 0)):
        erase(volume, lesion, erased)
        assert logic.totals(volume)[-1].volume_mm3 <= most * lesion["volume_mm3"]
    assert "is empty" in logic.lesions(volume)[0].caution


def test_the_commands_file_is_reviewed_into_a_training_set(logic, volume, load, folder, tmp_path):
    lesions = logic.adopt(volume, source := load(folder / "lesions.seg.nrrd"))
    assert [each["score"] for each in lesions] == [float(row["score"]) for row in rows(folder / "lesions.csv")]
    logic.export(volume, tmp_path / "report")
    assert "does not exclude" in (tmp_path / "report" / "report.html").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="remaining 3 candidates"):
        logic.add_to_training_set(volume, tmp_path)
    for lesion in lesions:
        logic.review(volume, lesion.segment_id, status="accepted")
    assert logic.adopt(volume, source) == []
    case, count = logic.add_to_training_set(volume, tmp_path, "P7")
    assert (count, rows(tmp_path / "cohort.csv")[0]["mask"]) == (1, f"{case}.seg.nrrd")
    bounds = logic.worker.wait(logic.start_skeleton(volume)).GetPolyData().GetBounds()
    assert bounds[:4] == pytest.approx([-19, 19, -19, 19], abs=2.5)


def test_clicks_correct_an_outline_and_are_undone_one_at_a_time(logic, volume):
    (x, y, z), radius = BALLS[0][:2]
    lesion = logic.add_across(volume, (-x - radius, -y, z), (-x + radius, -y, z))
    assert lesion["longest_diameter_mm"] == pytest.approx(2 * radius, abs=3)
    larger = logic.include(volume, lesion.segment_id, (-x, -y, z + radius + 3))
    logic.review(volume, lesion.segment_id, site="spine", level="T7")
    smaller = logic.exclude(volume, lesion.segment_id, (-x, -y, z - radius + 2))
    assert lesion["volume_mm3"] < larger["volume_mm3"] > smaller["volume_mm3"]
    assert [click[3] for click in LesionStore(volume).annotations(lesion.segment_id)["corrections"]] == [1, 0]
    for before in (larger, lesion):
        undone = logic.undo_outline(volume, lesion.segment_id)
        assert (undone["volume_mm3"], undone["level"]) == (before["volume_mm3"], "T7")
    with pytest.raises(InputError, match="no change to undo"):
        logic.undo_outline(volume, lesion.segment_id)
    logic.review(volume, lesion.segment_id, site="rib")
    assert "level" not in LesionStore(volume).review(lesion.segment_id)


def test_a_ball_where_the_model_sees_nothing_says_so_until_it_is_redrawn(logic, volume):
    ball = logic.add_at(volume, (28, 0, 0))
    assert "sees no lesion" in ball.caution
    erase(volume, ball, slice(0, 2))
    assert "sees no lesion" not in (logic.lesions(volume)[0].caution or "")
