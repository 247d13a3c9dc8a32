import csv

import numpy as np
import pytest

from benchmarks.pleura_accuracy import THIN_MM, outcomes
from benchmarks.pleura_phantoms import Scene, Wall, render
from lungworkup import InputError, measure_nodules
from lungworkup.cli import main
from lungworkup.images.phantom import Ellipsoid, chest, scanned, vessel
from lungworkup.images.scan import Header
from lungworkup.schema.pleura import SIGNS
from Testing.builders import pleura_of

ON_THE_WALL = Ellipsoid((119, 0, 0), 14)
APART = Ellipsoid((104, 0, 0), 12)


def rendered(scene, thickness_mm=1.0, seed=0):
    return render(scene, np.random.default_rng(seed), thickness_mm)


def in_lung(shape, ct):
    """Its part inside the phantom's left lung."""
    mask = shape.mask(ct)
    points = mask.to_physical(np.indices(mask.shape).reshape(3, -1).T)
    is_lung = np.linalg.norm((points - [68, 0, 0]) / [54, 78, 120], axis=1) <= 1
    return mask.with_array(mask.array & is_lung.reshape(mask.shape))


@pytest.fixture(scope="module")
def body():
    return chest([ON_THE_WALL, Ellipsoid((-68, 30, 20), 10)], seed=1)


def test_seeded_phantoms_are_measured_within_tolerance():
    for name, right in outcomes(range(33), THIN_MM).items():
        assert np.mean(right) >= {"pleural_relation": 0.95, "indented": 0.75}.get(name, 0.9), name


def test_the_pleura_runs_behind_an_attached_nodule(body):
    found = pleura_of(body, in_lung(ON_THE_WALL, body))
    assert (found["pleural_relation"], found["pleural_surface"], found["pif"]) == ("attached", "costal", 0)
    assert found["attachment_distance_mm"] == pytest.approx(13, abs=1.5)
    assert found["contact_area_mm2"] == pytest.approx(np.pi * 6.4**2, rel=0.2)
    assert np.array(found.traces["attachment_distance_mm"])[:, 0] == pytest.approx(121.9, abs=0.5)


def test_distance_is_measured_however_far():
    ct = chest([far := Ellipsoid((-72, 10, 25), 8)], seed=2)
    found = pleura_of(ct, far.mask(ct))
    angles = np.random.default_rng(0).normal(size=(400_000, 3))
    lung = angles / np.linalg.norm(angles, axis=1, keepdims=True) * [54, 78, 120] + [-68, 0, 0]
    assert found["pleural_relation"] == "none"
    assert found["pleural_distance_mm"] == pytest.approx(np.linalg.norm(lung - far.centre, axis=1).min() - 4, abs=0.5)


def with_emphysema(ct):
    return ct.with_array(np.where(ct.array < -700, np.maximum(ct.array - 105, -1015), ct.array))


def cut_by_padding(value):
    def cut(ct):
        y, x = np.indices(ct.shape[1:])
        return ct.with_array(np.where(np.hypot(y - 140, x - 345) * 0.8 < 42, ct.array, value))

    return cut


@pytest.mark.parametrize(
    "change",
    [with_emphysema, lambda ct: ct.crop(np.s_[0:96, 100:180, 290:380]), cut_by_padding(-2000), cut_by_padding(-3024)],
    ids=["emphysema", "cropped", "padding -2000", "padding -3024"],
)
def test_distance_holds_up(change):
    ct = change(chest([APART], seed=3))
    found = pleura_of(ct, APART.mask(ct))
    assert (found["pleural_relation"], found["pleural_distance_mm"]) == ("none", pytest.approx(12, abs=0.5))


def test_the_edge_of_the_field_of_view_is_not_pleura():
    ct = chest([nodule := Ellipsoid((88, 0, 0), 10)], seed=3)
    ct = cut_by_padding(-2000)(ct)
    assert pleura_of(ct, nodule.mask(ct))["pleural_distance_mm"] == pytest.approx(29, abs=0.5)


def test_beside_an_effusion_the_pleura_is_the_lungs_own_surface():
    ct = chest([nodule := Ellipsoid((70, 30, 0), 10)], seed=4)
    fluid = (
        (ct.to_physical(np.outer(range(ct.shape[1]), [0, 1, 0]))[:, 1] > 41.6)[:, None]
        & (ct.array > -980)
        & (ct.array < 10)
    )
    found = pleura_of(ct.with_array(np.where(fluid, 10, ct.array)), nodule.mask(ct))
    assert found["pleural_distance_mm"] == pytest.approx(6.6, abs=0.5)


def test_a_large_vessel_is_not_pleura():
    nodule = Ellipsoid((72, 0, 0), 10)
    ct = chest([nodule], seed=5)
    hu = ct.with_array(ct.array.astype(np.float32))
    vessel((-10, 10, 0), (125, 10, 0), 12).draw(hu)
    found = pleura_of(hu, nodule.mask(ct))
    assert found["pleural_relation"] == "none"
    assert found["pleural_distance_mm"] > 15


@pytest.mark.parametrize("phase", [0, 1.5, 3])
def test_the_ripple_of_the_ribs_is_not_indentation(phase):
    scene = Scene(
        Wall((1 / 50, 1 / 80), 1.0, phase), np.array([0, 0, 12]), 6, lines=[(np.array([[0, 0, -0.3], [0, 0, 7]]), 1.4)]
    )
    found = pleura_of(*rendered(scene))
    assert [found[name] for name in ("pleural_relation", "tag_type", "pleural_indentation")] == ["tag", 1, "no"]
    assert [found["tag_length_mm"], found["tag_width_mm"]] == pytest.approx([6, 1.4], abs=0.6)


@pytest.mark.parametrize(("count", "sign"), [(4, "yes"), (1, "no")])
def test_the_jellyfish_sign_needs_several_septations(count, sign):
    directions = [np.array([np.cos(angle), np.sin(angle), 0]) for angle in np.arange(count) * np.pi / 2]
    lines = [(np.array([8 * out + [0, 0, 7], 13 * out - [0, 0, 0.3]]), 1.3) for out in directions]
    found = pleura_of(*rendered(Scene(Wall(), np.array([0, 0, 8]), 9, lines=lines)))
    assert (found["pleural_relation"], found["jellyfish_sign"]) == ("attached", sign)
    assert min(count, 3) <= found["tag_count"] <= count


@pytest.mark.parametrize(("bow", "flat_below", "sign"), [(2.8, 11, "yes"), (0, 11, "no"), (2.8, -99, "no")])
def test_the_bridge_tag_sign_needs_an_arch_and_a_flat_edge(bow, flat_below, sign):
    along = np.linspace(0, 1, 9)
    path = np.column_stack([bow * np.sin(np.pi * along), 0 * along, 11.8 * along - 0.3])
    centre = np.array([0, 0, 15.5 if flat_below > 0 else 20])
    found = pleura_of(*rendered(Scene(Wall(), centre, 9, lines=[(path, 1.4)], flat_below=flat_below)))
    assert (found["pleural_relation"], found["bridge_tag_sign"]) == ("tag", sign)


def test_the_solid_part_has_its_own_distance_and_contact():
    ct = chest(
        [halo := Ellipsoid((113, 0, 0), 22, -600), Ellipsoid((112, 0, 0), 8), Ellipsoid((135, 0, 0), (26, 60, 90))],
        seed=6,
    )
    found = pleura_of(ct, in_lung(halo, ct))
    assert (found["pleural_relation"], found["solid_attachment_distance_mm"]) == ("attached", 0)
    assert found["solid_pleural_distance_mm"] == pytest.approx(6, abs=0.8)


def test_thick_slices_leave_fissures_to_the_users_points():
    ct, mask = rendered(Scene(Wall(), np.array([0, 0, 1]), 7, is_fissure=True, stops_at_wall=False))
    thick = Header(slice_thickness_mm=2.5)
    found = pleura_of(ct, mask, header=thick)
    assert (found["fissure_assessed"], found["fissure_relation"]) == ("not assessable", None)
    on_fissure = np.array(pleura_of(ct, mask).surfaces["fissure"]["points"])[[50, 900, 1500, -50]].tolist()
    found = pleura_of(ct, mask, {"fissure_points": on_fissure}, header=thick)
    assert (found["fissure_assessed"], found["fissure_relation"]) == ("yes", "crossing")


def test_a_changed_sign_carries_through_to_what_depends_on_it(tented):
    found = pleura_of(*tented, {"signs": {"pleural_indentation": "no"}})
    assert (found["pif"], "indentation_chord_mm" in found.traces) == (0, False)
    found = pleura_of(*tented, {"signs": {"fissure_relation": "pushing"}})
    assert found["pleural_relation"] == "fissure"
    found = pleura_of(*tented, {"signs": {"pleural_relation": "attached"}})
    assert (found["pleural_distance_mm"], found["attachment_distance_mm"]) == (0, None)
    assert "attachment_distance_mm" in found.traces
    arc = {"attachment_distance_mm": [[0, 0, 0], [3, 4, 0], [3, 4, 3]]}
    found = pleura_of(*tented, {"signs": {"pleural_relation": "attached"}, "traces": arc})
    assert (found["attachment_distance_mm"], found["arch_ratio"]) == (8, pytest.approx(0.5, abs=0.03))


@pytest.mark.parametrize("seed", range(8))
def test_any_reading_leaves_each_empty_value_with_a_reason(tented, seed):
    rng = np.random.default_rng(seed)
    signs = {name: values[rng.integers(len(values))] for name, values in SIGNS.items() if rng.random() < 0.6}
    found = pleura_of(*tented, {"signs": signs, "cancer": True})
    assert {name for name, value in found.values.items() if value is None} == found.missing.keys()
    assert all(found.missing.values())
    assert all(found[name] == signs[name] for name in set(found.set_by_reader) & signs.keys())


def test_the_papers_conclusions_appear_only_for_a_presumed_cancer(tented):
    assert not pleura_of(*tented).evidence
    found = pleura_of(*tented, {"cancer": True})
    assert (found["vpi_predictors_met"], found["hsu_likelihood_ratio"]) == ("solid mean diameter 13 mm or more", 5.06)
    assert [words in " ".join(found.evidence) for words in ("23 of 194", "23.32", "T2a if", "%")] == [True] * 3 + [
        False
    ]


@pytest.mark.parametrize(
    ("scene", "words"),
    [
        (Scene(Wall(), np.array([0, 0, 5]), 8), "24 of 160"),
        (Scene(Wall(), np.array([0, 0, 5]), 8, nodule_hu=-600), "0 of 81"),
        (Scene(Wall(), np.array([0, 0, 12]), 17), "does not apply"),
        (Scene(Wall(), np.array([0, 0, 0]), 7, is_fissure=True, stops_at_wall=False), "5 of 5"),
        (Scene(Wall(), np.array([0, 0, 6.5]), 7, is_fissure=True), "no count"),
    ],
)
def test_each_group_gets_its_own_count(scene, words):
    assert words in pleura_of(*rendered(scene), {"cancer": True}).evidence[0]


def test_the_command_line_writes_the_findings_and_a_picture(tented_files, tmp_path):
    ct, mask = map(str, tented_files)
    assert main(["nodules", ct, "--mask", mask, "--cancer", "--out", str(tmp_path)]) == 0
    with (tmp_path / "nodules.csv").open() as file:
        (row,) = csv.DictReader(file)
    assert (row["pleural_relation"], row["set_by_reader"]) == ("tag", "")
    assert [float(row["pif"]), float(row["pleural_distance_mm"]) / 10] == pytest.approx([1 / 3, 0.6], abs=0.05)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(words in page for words in ('aria-label="measuring plane"', "proposed", "23 of 194"))


def test_fissure_points_in_a_line_and_one_lobe_are_refused(tented_files):
    ct, mask = tented_files
    with pytest.raises(InputError, match="three points"):
        measure_nodules(ct, mask=mask, fissure_points=[(0, 0, 0), (5, 0, 0), (9, 0, 0)])
    with pytest.raises(InputError, match="one label"):
        measure_nodules(ct, mask=mask, lobes=mask)


def test_in_a_tight_box_nothing_found_is_empty_and_not_zero(tented):
    ct, mask = tented
    found = pleura_of(ct.around(mask, 1), mask)
    assert [found[name] for name in ("pleural_relation", "attachment_distance_mm", "tag_count")] == [None] * 3
    assert "image ends" in found.missing["tag_count"]


def test_an_outline_outside_the_lung_has_no_pleural_relation(body):
    found = pleura_of(body, Ellipsoid((5, -32, -35), 20).mask(body))
    assert (found["pleural_relation"], found["pleural_distance_mm"]) == (None, None)
    assert "no aerated lung" in found.missing["pleural_relation"]


def test_a_mass_keeps_its_contact_where_its_outline_stops_short_of_the_wall():
    mass = Ellipsoid((0, 0, 10), 90)
    ct = scanned([Ellipsoid((0, 0, -1000), (9000, 9000, 2000)), mass], size_mm=140, spacing=1.5)
    mask = mass.mask(ct)
    x, _, z = np.moveaxis(mask.to_physical(np.moveaxis(np.indices(mask.shape), 0, -1)), -1, 0)
    found = pleura_of(ct, mask.with_array(mask.array & (z > np.where(x < -25, 0, 4))))
    assert (found["pleural_relation"], found["pleural_indentation"]) == ("attached", "no")
    assert found["contact_area_mm2"] == pytest.approx(np.pi * 44**2, rel=0.2)
    assert found["attachment_distance_mm"] == pytest.approx(88, rel=0.1)


@pytest.mark.parametrize(
    ("corners", "width", "relation"),
    [
        ([[0, 0, 19], [0, 0, -0.3]], 1.8, "none"),
        ([[0, 0, 13], [6, 0, 4], [11, 0, 2.6], [22, 0, 2.6]], 2.0, "none"),
        ([[0, 0, 10], [0, 0, -0.3]], 1.8, "tag"),
    ],
    ids=["a long vessel that does not pull", "a vessel that passes by", "a tag"],
)
def test_a_vessel_is_not_a_tag(corners, width, relation):
    path = np.array(corners, float)
    scene = Scene(Wall(), path[0] + np.array([0, 0, 4]), 5, lines=[(path, width)])
    assert pleura_of(*rendered(scene))["pleural_relation"] == relation


def test_a_readers_sign_stands_against_a_proposed_relation():
    signs = {"pleural_indentation": "yes", "tag_type": 2}
    found = pleura_of(*rendered(Scene(Wall(), np.array([0, 0, 15]), 5)), {"signs": signs})
    assert found["pleural_relation"] == "none"
    assert {name: found[name] for name in found.set_by_reader} == signs
