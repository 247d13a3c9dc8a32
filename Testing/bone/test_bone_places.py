import gzip

import numpy as np
import pytest

from benchmarks.bone_phantom import BALLS, spine
from lungworkup import InputError
from lungworkup.anatomy.skeleton import skeleton_of
from lungworkup.bone.context import unlikeness
from lungworkup.bone.levels import counted
from lungworkup.bone.sites import _keep_girdles_apart
from lungworkup.bone.skeleton_file import read_skeleton
from lungworkup.images.files import write_volume
from lungworkup.images.masks import crop_to_bbox
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume, axial_affine
from lungworkup.schema.bone import (
    LEVELS,
    SITES,
    TOTALSEGMENTATOR,
    as_reviewed,
    bone_names,
    checked,
    place_of,
    side_and_level_named,
    site_named,
)

PITCH, T1 = 12, 240


def cage(slices=slice(None), without=()):
    """On voxels of 2 mm: vertebrae from C6 to L5, and straight ribs. Returns the count and the slices' numbers."""
    z, y, x = np.ogrid[:270, :40, :101]
    column = (np.hypot(y - 18, x - 50) < 9) & (z > 36)
    hu = np.where(column & ((z - T1 + 6) % PITCH > 1), 250, 60).astype(np.float32)
    ribs = np.zeros(hu.shape, bool)
    for number in range(1, 13):
        for side, columns in (("left", np.s_[62:100]), ("right", np.s_[0:38])):
            level = T1 - PITCH * (number - 1)
            ribs[level : level + 4, 26:30, columns] = (side, number) not in without
    count = counted(Volume(hu[slices], axial_affine((2, 2, 2))), column[slices], ribs[slices])
    return count, list(range(270))[slices]


@pytest.mark.parametrize(
    ("slices", "without"),
    [(np.s_[:], ()), (np.s_[140:], ()), (np.s_[:190], ()), (np.s_[:], [("left", 5)]), (np.s_[:], [("right", 1)])],
)
def test_ribs_and_vertebrae_are_counted_from_an_end_and_past_a_destroyed_rib(slices, without):
    count, shown = cage(slices, without)
    seventh = shown.index(T1 - 6 * PITCH + 1)
    assert count.ribs.array[seventh, 27, [5, 95]].tolist() == [7, 7]
    assert LEVELS["spine"][count.vertebra[seventh] - 1] == "T7"
    if shown[0] == 0:
        assert LEVELS["spine"][count.vertebra[T1 - 13 * PITCH] - 1] == "L2"


@pytest.mark.parametrize(("slices", "without"), [(np.s_[128:212], ()), (np.s_[:], [("left", 12), ("right", 12)])])
def test_without_an_end_or_with_eleven_pairs_nothing_is_numbered(slices, without):
    count, _ = cage(slices, without)
    assert not count.ribs.array.any()
    assert not count.vertebra.any()


def test_what_looks_like_a_pelvis_above_the_chest_is_an_arm():
    sites = np.zeros((len(SITES), 240, 10, 10), np.float32)
    for site, slices in (("pelvis", np.s_[:40]), ("rib", np.s_[80:160]), ("pelvis", np.s_[200:])):
        sites[SITES.index(site), slices] = 1
    _keep_girdles_apart(sites)
    assert [SITES[n] for n in sites[:, [20, 120, 220], 0, 0].argmax(axis=0)] == ["pelvis", "rib", "limb"]


def test_a_bones_name_gives_its_place_in_words():
    places = {"rib_left_6": "left 6th rib", "Right 2nd rib": "right 2nd rib", "rib_left_11": "left 11th rib"}
    places |= {"vertebrae_T7": "T7", "T7 and T8": "spine", "hip_right": "right pelvis", "vertebrae_S1": "pelvis"}
    for name, place in places.items():
        side, level = side_and_level_named(name)
        assert place_of({"site": site_named(name), "side": side, "level": level}) == place


def test_a_reader_corrects_the_place_and_another_site_drops_the_level():
    found = {"site": "rib", "site_source": "automatic", "side": "left", "level": "6"}
    assert place_of(as_reviewed(found, {"level": "7"})) == "left 7th rib"
    assert place_of(as_reviewed(found, {"side": "", "site": "rib"})) == "6th rib"
    assert place_of(as_reviewed(found, {"site": "spine"})) == "spine"
    with pytest.raises(InputError, match="level"):
        checked({"level": "T13"})


def test_totalsegmentators_numbers_are_believed_only_where_they_fit_the_ct(tmp_path):
    ct, labels = spine()
    vertebra = np.rint(ct.to_physical(np.outer(range(len(ct.array)), [1, 0, 0]))[:, 2] / 24).astype(np.uint8) + 34
    numbered = labels.array * vertebra[:, None, None]
    write_volume(ct.with_array(numbered), tmp_path / "total.nii.gz")
    assert [bone.name for bone in read_skeleton(tmp_path / "total.nii.gz", Scan(ct))][:2] == [
        "vertebrae_T12",
        "vertebrae_T11",
    ]
    write_volume(ct.with_array(np.roll(numbered, 38, axis=2)), tmp_path / "organs.nii.gz")
    with pytest.raises(InputError, match="named after a bone"):
        read_skeleton(tmp_path / "organs.nii.gz", Scan(ct))
    assert bone_names([f"Segment_{n}" for n in (1, 31, 32, 33, 95)])[::4] == ["Segment_1", "rib_left_4"]
    assert bone_names(["Segment_1", "Segment_95"]) == ["Segment_1", "Segment_95"]


def test_totalsegmentators_folder_and_its_table_of_labels_are_read(tmp_path):
    ct, labels = spine()
    for name, mask in (("vertebrae_L1", labels.array), ("liver", 1 - labels.array), ("rib_left_1", 0 * labels.array)):
        write_volume(ct.with_array(mask), tmp_path / f"{name}.nii.gz")
    assert [bone.name for bone in read_skeleton(tmp_path, Scan(ct))] == ["vertebrae_L1"]

    plain = gzip.decompress((tmp_path / "vertebrae_L1.nii.gz").read_bytes())
    table = b'<Label Key="1" Alpha="1"><![CDATA[femur_left]]></Label>'.ljust(72)
    header = plain[:108] + np.float32(352 + 80).tobytes() + plain[112:348] + np.int32([1, 80, 0]).tobytes()
    (tmp_path / "subset.nii").write_bytes(header + table + plain[352:])
    assert [bone.name for bone in read_skeleton(tmp_path / "subset.nii", Scan(ct))] == ["femur_left"]
    assert {site_named(name) for name in TOTALSEGMENTATOR.values()} == set(SITES)


def test_a_place_is_unlike_its_neighbours_unless_they_have_the_same():
    def compared(balls):
        ct, labels = spine(balls)
        return unlikeness(skeleton_of(Scan(ct)).hu, crop_to_bbox(labels.with_array(labels.array == 2)))

    (x, y, z), *rest = BALLS[0]
    alone, repeated = compared(BALLS[:1]), compared([BALLS[0], ((x, y, z + 30), *rest)])
    assert alone > repeated + 1
