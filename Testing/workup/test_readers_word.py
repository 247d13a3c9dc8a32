"""The reader's calipers, planes, tags, surface and verdict, and what follows from them."""

import math
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.pleura_phantoms import Scene, Wall, render
from lungworkup import InputError, Scan, measure_nodules
from lungworkup.images.masks import Segment
from lungworkup.images.phantom import Ellipsoid, scanned
from lungworkup.nodule.measure import measure
from lungworkup.nodule.sizes import STRAY_CALIPER
from lungworkup.schema.annotations import CALIPER_KEYS
from lungworkup.schema.change import kept
from lungworkup.schema.demo import SOLID_AT
from lungworkup.schema.results import PLANES
from lungworkup.workup import pipeline
from lungworkup.workup.pipeline import WorkupOptions, work_up
from Testing.builders import pleura_of

SOLID, HALO, CORE = Ellipsoid((0, 0, 0), (7.4, 6, 7)), Ellipsoid((0, 0, 0), (20, 16, 26), -600), Ellipsoid((0, 0, 0), 9)
SCREENING = {"indication": "repeat-screening", "age": 60, "benign_pattern": "no"}
INCIDENTAL = SCREENING | {"indication": "incidental", "previous_cancer": "none", "immunosuppressed": "no"}


@pytest.fixture(scope="module")
def solid():
    scan = Scan(scanned([SOLID], size_mm=36, spacing=0.8))
    return scan, Segment("N", SOLID.mask(scan.hu))


@pytest.fixture(scope="module")
def part_solid():
    scan = Scan(scanned([HALO, CORE], size_mm=44, spacing=1.0))
    return scan, Segment("N", HALO.mask(scan.hu))


def read(case, facts=None, **annotations):
    scan, segment = case
    options = WorkupOptions(facts=facts or {}, pleura=False)
    return work_up(scan, [replace(segment, annotations=annotations)], options)[0]


def along_x(mm, z=0):
    return [[-mm / 2, 0, z], [mm / 2, 0, z]]


def test_a_caliper_sets_the_size_and_the_category_and_leaves_the_volume(solid):
    facts = SCREENING | {"indication": "first-screening"}
    found, own = read(solid, facts), read(solid, facts, calipers={"axial_long_axis_mm": along_x(11)}, plane="axial")
    assert (found["lung_rads"], own["lung_rads"], own["long_axis_mm"], own["ctr"]) == ("3", "4A", 11, 1)
    assert (own["volume_mm3"], own["short_axis_mm"]) == (found["volume_mm3"], pytest.approx(6, abs=0.5))
    assert {"long_axis_mm", "mean_diameter_mm"} < set(own.set_by_reader) - {"short_axis_mm"} == set(own.set_by_reader)


def test_the_plane_and_the_solid_parts_calipers_are_the_readers_too(part_solid):
    assert read(part_solid)["long_axis_mm"] == pytest.approx(26, abs=1)
    axial = read(part_solid, plane="axial")
    assert (axial["long_axis_mm"], axial.set_by_reader) == (pytest.approx(20, abs=1), ["long_axis_plane"])
    own = read(part_solid, cancer=True, solid_plane="axial", calipers={"solid_axial_long_axis_mm": along_x(4.5)})
    assert (own["clinical_t"], own["ctr"]) == ("T1mi", pytest.approx(4.5 / own["long_axis_mm"]))
    assert own["solid_mean_diameter_mm"] == pytest.approx(4.5)


@pytest.mark.parametrize("seed", range(12))
def test_any_calipers_give_sizes_in_order(part_solid, seed):
    rng = np.random.default_rng(seed)
    keys = [key for key in sorted(CALIPER_KEYS) if rng.random() < 0.5]
    annotations = {"plane": PLANES[seed % 3], "calipers": {key: rng.uniform(-12, 12, (2, 3)).tolist() for key in keys}}
    scan, segment = part_solid
    found = measure(scan, replace(segment, annotations=annotations), -300)
    assert found["short_axis_mm"] <= found["mean_diameter_mm"] <= found["long_axis_mm"]
    assert 0 < found["solid_mean_diameter_mm"] <= found["solid_long_axis_mm"] <= found["long_axis_mm"]
    assert found["long_axis_plane"] == annotations["plane"]


def test_a_caliper_of_another_outline_is_not_used(solid):
    found = read(solid, calipers={"axial_long_axis_mm": along_x(30, z=15)})
    assert (found["long_axis_mm"], found.set_by_reader) == (read(solid)["long_axis_mm"], [])
    assert STRAY_CALIPER in found.cautions


@pytest.mark.parametrize(
    "annotations",
    [
        {"plane": "oblique"},
        {"calipers": {"axial_long_axis_mm": along_x(0)}},
        {"calipers": {"axial_long_axis_mm": along_x(math.nan)}},
        {"calipers": {"width": along_x(5)}},
        {"tags": [{"foot": [0, 0, 0], "path": along_x(5), "type": 4}]},
        {"tags": [{"path": along_x(5), "type": 1}]},
    ],
)
def test_a_damaged_word_is_refused(solid, annotations):
    with pytest.raises(InputError):
        read(solid, **annotations)


def followed(case, facts, scale, **verdict):
    now = kept(read(case).findings)
    before = now | {name: now[name] * scale ** (1 if name.endswith("_mm") else 3) for name in now if "_m" in name}
    prior = {"days": 365, "values": before | {"slice_thickness_mm": 0.8}, "why_not_compared": ""}
    return read(case, facts | {"high_risk": "no"}, prior=prior | verdict)


def test_the_readers_verdict_of_stable_overrules_measured_growth(solid):
    grown, stable = (followed(solid, SCREENING, 0.65, **word) for word in ({}, {"verdict": "stable"}))
    assert [grown[name] for name in ("change", "lung_rads", "bts_growth")] == ["grown", "4A", "work-up"]
    assert [stable[name] for name in ("change", "lung_rads", "bts_growth")] == ["stable", "2", "no growth"]
    assert (stable["volume_doubling_days"], stable.set_by_reader) == (None, ["change"])
    assert "it has not grown" in followed(solid, INCIDENTAL, 0.65, verdict="stable")["fleischner"]


def test_the_readers_verdict_of_grown_overrules_a_stable_measurement(solid):
    stable, grown = (followed(solid, SCREENING, 0.97, **word) for word in ({}, {"verdict": "grown"}))
    assert (stable["lung_rads"], grown["lung_rads"], grown["bts_growth"]) == ("2", "4A", None)
    assert "routine follow-up no longer applies" in followed(solid, INCIDENTAL, 0.97, verdict="grown")["fleischner"]
    with pytest.raises(InputError, match="verdict"):
        followed(solid, SCREENING, 1, verdict="new")


def test_each_tag_can_be_rejected_retyped_or_added():
    to_the_tent, cord = np.array([[0, 0, 3.7], [0, 0, 13]]), np.array([[13, 0, -0.5], [13, 0, 15]])
    wall, lines = Wall(tent_depth_mm=4, tent_radius_mm=6), [(to_the_tent, 1.4), (cord, 3.5)]
    case = render(Scene(wall, np.array([7, 0, 22]), 13, lines=lines), np.random.default_rng(1), 1.0)

    def with_tags(*tags):
        found = pleura_of(*case, {"tags": list(tags), "cancer": True})
        return found, [found[name] for name in ("pleural_relation", "tag_count", "tag_type", "pleural_indentation")]

    proposed, values = with_tags()
    assert values == ["tag", 2, 3, "yes"]
    no_cord, no_line = (tag | {"type": None} for tag in proposed.tags)
    found, values = with_tags(no_cord)
    assert (values, found["hsu_likelihood_ratio"], found.set_by_reader) == (["tag", 1, 2, "yes"], 5.06, ["tag_count"])
    assert with_tags(no_line)[1] == ["tag", 1, 3, "no"]
    assert with_tags(no_cord | {"type": 1})[1] == ["tag", 2, 2, "yes"]
    assert with_tags(no_cord, no_line)[1] == ["none", 0, None, None]
    found, values = with_tags(no_cord, no_line, {"foot": [99, 0, 0], "path": [[93, 0, 0], [99, 0, 0]], "type": 1})
    assert (values, found["tag_length_mm"], found["tag_width_mm"]) == (["tag", 1, 1, "no"], 6, None)
    assert [tag["type"] for tag in found.tags] == [1, None, None]


def test_the_rules_follow_the_readers_surface(tented):
    def proposed_facts(surface):
        segment = Segment("N", tented[1], annotations={"signs": {"pleural_surface": surface}})
        (nodule,) = work_up(Scan(tented[0]), [segment], WorkupOptions())
        assert (nodule["pleural_surface"], nodule.set_by_reader) == (surface, ["pleural_surface"])
        return nodule.assessment.proposed

    assert proposed_facts("costal")["peripheral"] == "yes"
    assert "peripheral" not in proposed_facts("mediastinal")


def test_a_lobe_of_the_other_lung_is_refused_or_if_it_was_stored_set_aside(chest):
    scan, segment = Scan(chest), Segment("N", Ellipsoid(SOLID_AT, 11).mask(chest))
    with pytest.raises(InputError, match="right lung, so it cannot be in the left upper lobe"):
        measure_nodules(scan, mask=[segment], facts={"lobe": "LUL"}, pleura=False, predictions=False)
    stored = replace(segment, annotations={"facts": {"lobe": "LUL"}})
    (nodule,) = work_up(scan, [stored], WorkupOptions(pleura=False))
    assert (nodule["lobe"] or "R")[0] == "R"
    assert (nodule.set_by_reader, nodule.cautions) == ([], ("The stated lobe, LUL, is not in the right lung.",))


def test_with_a_memo_a_change_redoes_only_what_it_affects(solid, monkeypatch):
    def counting(name, step):
        return lambda *arguments: done.append(name) or step(*arguments)

    def steps_for(**annotations):
        done.clear()
        changed = replace(segment, annotations=annotations)
        (nodule,), steps = work_up(scan, [changed], options), list(done)
        assert nodule.values == work_up(scan, [changed], WorkupOptions())[0].values
        return steps

    (scan, segment), options, done = solid, WorkupOptions(), []
    for name in ("measure", "propose", "read_signs"):
        monkeypatch.setattr(pipeline, name, counting(name, getattr(pipeline, name)))
    assert steps_for() == ["measure", "propose", "read_signs"]
    assert steps_for(facts={"age": 70}) == []
    assert steps_for(plane="coronal") == ["measure"]
    assert steps_for(ct_signs={"spiculation": "yes"}) == ["read_signs"]
