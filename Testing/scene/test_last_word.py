"""The reader's calipers, tags, verdicts and merges in a scene, and in the outlines that it saves."""

import numpy as np
import pytest
from test_logic import ras

from lungworkup import InputError, measure_nodules
from lungworkup.images.files import write_volume
from lungworkup.images.labelmaps import write_seg_nrrd
from lungworkup.images.masks import Segment
from lungworkup.images.phantom import Ellipsoid, scanned
from lungworkup.schema import tags
from lungworkup.schema.change import kept
from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.scene.drawings import CALIPER, TRACE, named_drawings
from LungWorkupLib.scene.follow_up_store import SceneLink
from LungWorkupLib.scene.lesion_store import LesionStore
from LungWorkupLib.scene.placement import vtk_matrix
from NoduleRiskLib.clinical_logic import ClinicalLogic
from PleuraFindingsLib.logic import PleuraFindingsLogic

SHAPES = {"A": Ellipsoid((-22, 0, 0), (14, 10, 10)), "B": Ellipsoid((-3, 0, 0), 8), "C": Ellipsoid((28, 0, 0), 6)}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, ct = tmp_path_factory.mktemp("three"), scanned(list(SHAPES.values()), size_mm=72, spacing=1.0)
    write_volume(ct, folder / "ct.nrrd")
    write_seg_nrrd([Segment(name, shape.mask(ct)) for name, shape in SHAPES.items()], ct, folder / "three.seg.nrrd")
    return folder / "ct.nrrd", folder / "three.seg.nrrd"


@pytest.fixture
def logic(worker):
    return ClinicalLogic(worker)


@pytest.fixture
def outlined(logic, load, files):
    def loaded():
        logic.adopt(volume := load(files[0]), load(files[1]))
        return volume, PleuraStore(volume)

    return loaded


def saved(logic, volume, ct, out):
    logic.export(volume, out)
    return measure_nodules(ct, mask=out / "nodules.seg.nrrd", predictions=False)


def stretch(line, factor):
    first, last = (np.array(line.GetNthControlPointPositionWorld(n)) for n in (0, line.GetNumberOfControlPoints() - 1))
    line.SetNthControlPointPositionWorld(line.GetNumberOfControlPoints() - 1, first + factor * (last - first))


def test_a_dragged_caliper_counts_until_it_is_reset_and_is_saved(logic, outlined, files, tmp_path):
    volume, store = outlined()
    before = logic.nodules(volume)[0]
    store.segmentation.SetAttribute(tags.FORMAT, "1")
    stretch(named_drawings(store.segmentation, CALIPER, before.segment_id)["long_axis_mm"], 1.5)
    after = logic.nodules(volume)[0]
    assert after["long_axis_mm"] == pytest.approx(1.5 * before["long_axis_mm"])
    assert store.attribute(tags.FORMAT) == "2"
    again = saved(logic, volume, files[0], tmp_path)[0]
    assert again.findings.values == pytest.approx(after.findings.values)
    assert again.findings.set_by_reader == after.findings.set_by_reader
    store.reset_calipers(before.segment_id)
    assert (logic.nodules(volume)[0], store.has_own_calipers(before.segment_id)) == (before, False)


def test_a_caliper_that_is_drawn_anew_brings_its_plane(logic, outlined):
    volume, store = outlined()
    first = store.ids[0]
    store.set_caliper(first, "long_axis_mm", ras((-22, 0, -8)), ras((-22, 5, 4)))
    assert [logic.nodules(volume)[0][name] for name in ("long_axis_mm", "long_axis_plane")] == [13, "sagittal"]
    store.set_plane(first, "axial")
    assert logic.nodules(volume)[0]["long_axis_mm"] == pytest.approx(14, abs=0.6)
    with pytest.raises(InputError, match="not part-solid"):
        store.set_caliper(first, "solid_long_axis_mm", (0, 0, 0), (1, 0, 0))
    with pytest.raises(InputError, match="not a plane"):
        store.set_plane(first, "oblique")


def test_lines_that_move_with_their_outlines_are_not_the_readers(logic, outlined, scene):
    volume, _ = outlined()
    shift = scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    shift.SetMatrixTransformToParent(vtk_matrix(np.eye(4) + np.eye(4, k=3)))
    volume.SetAndObserveTransformNodeID(shift.GetID())
    assert [nodule.findings.set_by_reader for nodule in logic.nodules(volume)] == [()] * 3


def test_a_merge_is_measured_whole_saved_as_one_and_undone(logic, outlined, files, tmp_path):
    volume, store = outlined()
    store.set_cancer(store.ids[1], True)
    a, b, c = before = logic.nodules(volume)
    with pytest.raises(InputError, match="mm apart"):
        logic.merge(volume, a.segment_id, c.segment_id)
    merged = logic.merge(volume, a.segment_id, b.segment_id)
    assert [nodule.name for nodule in logic.nodules(volume)] == ["A", "C"]
    assert merged["volume_mm3"] == pytest.approx(a["volume_mm3"] + b["volume_mm3"])
    assert (merged["long_axis_mm"], merged.findings.set_by_reader) == (pytest.approx(30, abs=1), ("merged",))
    again, _ = saved(logic, volume, files[0], tmp_path)
    assert (again["long_axis_mm"], again["presumed_cancer"]) == (pytest.approx(merged["long_axis_mm"]), "yes")
    assert logic.undo_outline(volume, merged.segment_id) == a
    assert logic.nodules(volume) == before
    assert [store.annotations(id_).get("cancer") for id_ in store.ids] == [None, True, None]


def test_a_verdict_is_saved_and_goes_with_its_pair(logic, outlined, files, tmp_path):
    def fates():
        return [(change["change"], change.by_reader) for _, change in logic.assess(volume).changes]

    (prior, earlier), (volume, store) = outlined(), outlined()
    links = [SceneLink(*ids, None, None) for ids in zip(earlier.ids, store.ids, strict=True)]
    store.follow_up.record(prior, 90, links, [])
    a, b, c = store.ids
    store.follow_up.set_verdict(c, "grown")
    assert fates() == [("stable", False), ("stable", False), ("grown", True)]
    again = saved(logic, volume, files[0], tmp_path)[2]
    assert (again["change"], again.set_by_reader) == ("grown", ["change"])
    assert again.assessment.change.before == pytest.approx(kept(earlier.nodule(earlier.ids[2]).findings))

    merged = logic.merge(volume, a, b)
    assert fates() == [("not compared", False), ("grown", True)]
    logic.undo_outline(volume, merged.segment_id)
    store.follow_up.set_pair(None, c)
    assert fates()[:3] == [("stable", False), ("stable", False), ("new", False)]
    with pytest.raises(InputError, match="paired"):
        store.follow_up.set_verdict(c, "stable")


def test_the_boards_report_has_the_scenes_calipers_facts_growth_and_bone_lesions(logic, outlined, tmp_path):
    (prior, earlier), (volume, store) = outlined(), outlined()
    tumour, small, spot = store.ids
    LesionStore(volume).add("Spot", store.outline(spot), {"status": "accepted", "site": "pelvis"})
    store.remove(spot)
    store.follow_up.record(prior, 90, [SceneLink(earlier.ids[0], tumour, None, None)], [])
    store.set_caliper(tumour, "long_axis_mm", ras((-33, 0, 0)), ras((-11, 0, 0)))
    store.set_cancer(tumour, True)
    store.set_fact("positive_nodes", "yes")
    store.set_fact("benign_pattern", "yes", small)
    logic.export_workup(volume, tmp_path)
    first_page = (tmp_path / "report.html").read_text(encoding="utf-8").partition("For the radiology report")[0]
    said = ("cT1c by size", "clinically positive", "M1b if confirmed", "1 grown and 1 not compared")
    assert [words for words in said if words not in first_page] == []
    assert "No reader has reviewed" not in first_page


def test_a_scan_that_is_confirmed_negative_has_a_report(logic, load, files, tmp_path):
    store = PleuraStore(volume := load(files[0]))
    with pytest.raises(InputError, match="no nodules"):
        logic.export(volume, tmp_path)
    store.set_fact("indication", "first-screening")
    store.set_fact("nodule_count", 0)
    for export, out in ((logic.export, tmp_path / "nodules"), (logic.export_workup, tmp_path / "board")):
        export(volume, out)
        assert "category 1" in (out / "report.html").read_text(encoding="utf-8")


def test_single_tags_are_rejected_added_dragged_and_saved(worker, load, tented_files, tmp_path):
    def current():
        return logic.nodules(volume)[0].pleura

    measure_nodules(tented_files[0], mask=tented_files[1], predictions=False, out=tmp_path)
    logic, store = PleuraFindingsLogic(worker), PleuraStore(volume := load(tented_files[0]))
    segment_id = logic.adopt(volume, load(tmp_path / "nodules.seg.nrrd"))[0].segment_id
    proposed = current()
    store.confirm_signs(segment_id)
    store.set_tag(segment_id, 0, None)
    assert (current()["pleural_relation"], [tag["type"] for tag in current().tags]) == ("none", [None])
    root, foot = np.array(proposed.tags[0]["path"])[[0, -1]]
    with pytest.raises(InputError, match="from the edge"):
        store.add_tag(segment_id, ras(foot + 30), ras(foot + 40))
    store.add_tag(segment_id, ras(root + np.array([12, 0, 0])), ras(root))
    assert (current()["pleural_relation"], current()["tag_type"]) == ("tag", 1)
    store.set_tag(segment_id, 1, 2)
    assert [tag["type"] for tag in current().tags] == [2, 1]
    stretch(named_drawings(store.segmentation, TRACE, segment_id)["other_tag_1"], 0.5)
    current()
    store.set_tag(segment_id, 1, 3)
    assert (current()["tag_type"], current()["tag_length_mm"]) == (3, pytest.approx(6))
    (again,) = saved(logic, volume, tented_files[0], tmp_path / "out")
    assert (again.pleura.values, again.pleura.set_by_reader) == (
        pytest.approx(current().values),
        current().set_by_reader,
    )
    store.discard_corrections(segment_id)
    assert current() == proposed


def test_a_prediction_lets_a_later_click_go_first(logic, outlined):
    volume, store = outlined()
    order = []
    futures = logic.start_risk(volume, store.ids[0]), logic.start_merge(volume, *store.ids[1:])
    for name, future in zip(("prediction", "merge"), futures, strict=True):
        future.add_done_callback(lambda _, name=name: order.append(name))
    logic.worker.wait(futures[0])
    assert order == ["merge", "prediction"]
