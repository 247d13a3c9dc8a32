import numpy as np
import pytest

from lungworkup import InputError, measure_nodules
from lungworkup.images.labelmaps import write_seg_nrrd
from lungworkup.images.masks import Segment
from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.scene.drawings import SURFACE, TRACE, drawings, named_drawings
from PleuraFindingsLib.logic import PleuraFindingsLogic


@pytest.fixture
def case(worker, load, tented_files, tmp_path):
    ct, mask = tented_files
    measure_nodules(ct, mask=mask, out=tmp_path)
    logic, volume = PleuraFindingsLogic(worker), load(ct)
    logic.adopt(volume, load(tmp_path / "nodules.seg.nrrd"))
    return lambda: logic.nodules(volume)[0], PleuraStore(volume), logic


def test_the_scene_has_the_command_lines_findings_and_draws_them(case, tented_files):
    current, store, _ = case
    nodule = current()
    assert nodule.pleura.values == pytest.approx(
        measure_nodules(tented_files[0], mask=tented_files[1])[0].pleura.values
    )
    for name, markup in named_drawings(store.segmentation, TRACE, nodule.segment_id).items():
        length = markup.GetCurveLengthWorld() if name == "tag_length_mm" else markup.GetLineLengthWorld()
        assert length == pytest.approx(nodule[name], abs=1e-3)
    assert named_drawings(store.segmentation, SURFACE, nodule.segment_id).keys() == {"pleura"}


def test_a_dragged_point_changes_its_value_until_it_is_discarded(case):
    current, store, _ = case
    before = current()
    depth = named_drawings(store.segmentation, TRACE, before.segment_id)["indentation_depth_mm"]
    base, tip = (np.array(depth.GetNthControlPointPositionWorld(n)) for n in (0, 1))
    depth.SetNthControlPointPositionWorld(1, (2 * tip - base).tolist())
    assert current()["pif"] == pytest.approx(2 * before["pif"])
    assert current().pleura.set_by_reader == ["indentation_depth_mm", "pif"]
    store.discard_corrections(before.segment_id)
    assert current().pleura == before.pleura


def test_signs_are_proposals_until_confirmed_and_travel_with_the_export(case, tented_files, tmp_path):
    current, store, logic = case
    nodule = current()
    assert nodule.pleura.source("tag_type") == "proposed"
    store.confirm_signs(nodule.segment_id)
    store.set_sign(nodule.segment_id, "tag_type", 3)
    store.set_cancer(nodule.segment_id, True)
    assert (current().pleura.source("pleural_relation"), current()["hsu_likelihood_ratio"]) == ("reader", 1.68)
    logic.export(store.scan.volume, tmp_path / "out")
    (again,) = measure_nodules(tented_files[0], mask=tmp_path / "out" / "nodules.seg.nrrd")
    assert again.pleura.set_by_reader == current().pleura.set_by_reader
    with pytest.raises(InputError, match="not a value"):
        store.set_sign(nodule.segment_id, "tag_type", 4)


def test_lobes_give_the_fissure(case, load, tented, tmp_path):
    current, store, _ = case
    ct, level = tented[0], round(tented[0].to_index(current().findings.centre)[0])
    upper = np.broadcast_to(np.arange(ct.shape[0])[:, None, None] > level, ct.shape)
    write_seg_nrrd(
        [Segment("a", ct.with_array(upper)), Segment("b", ct.with_array(~upper))], ct, tmp_path / "l.seg.nrrd"
    )
    store.lobes = load(tmp_path / "l.seg.nrrd")
    assert (current()["pleural_relation"], current()["fissure_relation"]) == ("fissure", "crossing")
    store.lobes = None
    assert current()["pleural_relation"] == "tag"


def test_removing_a_nodule_removes_its_drawings(case):
    current, store, _ = case
    store.remove(current().segment_id)
    assert drawings(store.segmentation, TRACE) + drawings(store.segmentation, SURFACE) == []
