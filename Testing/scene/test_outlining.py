"""Lines, corrections and their undoing, and outlines that meet a listed nodule."""

import numpy as np
import pytest
from test_logic import ras

from lungworkup import InputError, measure_nodules
from lungworkup.images.files import write_volume
from lungworkup.images.labelmaps import write_seg_nrrd
from lungworkup.images.masks import Segment
from lungworkup.images.phantom import Ellipsoid, scanned
from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.scene.overlap import contains
from LungWorkupLib.scene.scene_scan import voxels_of
from LungWorkupLib.scene.segments import LABELMAP

TUMOUR, SATELLITE = Ellipsoid((-6, 0, 0), 22), Ellipsoid((15, 0, 0), 8)
FRAGMENT = Ellipsoid((-10, 0, 0), 13)


@pytest.fixture(scope="module")
def ct():
    return scanned([TUMOUR, SATELLITE], spacing=1.0)


@pytest.fixture
def volume(load, ct, tmp_path):
    write_volume(ct, tmp_path / "ct.nrrd")
    return load(tmp_path / "ct.nrrd")


@pytest.fixture
def segmentation(load, ct, tmp_path):
    def made(**shapes):
        write_seg_nrrd([Segment(name, shape.mask(ct)) for name, shape in shapes.items()], ct, tmp_path / "s.seg.nrrd")
        node = load(tmp_path / "s.seg.nrrd")
        for segment_id in node.GetSegmentation().GetSegmentIDs():  # as another program's
            node.GetSegmentation().GetSegment(segment_id).RemoveTag("LungWorkup.Format")
        return node

    return made


def covers(volume, nodule, point):
    return contains(PleuraStore(volume).outline(nodule.segment_id), np.array([point]))[0]


def test_a_line_gives_the_librarys_outline(logic, volume, tmp_path):
    line = (-17, 0, 0), (5, 0, 0)
    (expected,) = measure_nodules(tmp_path / "ct.nrrd", across=[line], predictions=False, pleura=False)
    assert logic.outline_across(volume, *map(ras, line)).findings.values == pytest.approx(expected.findings.values)


def test_quick_corrections_of_an_imported_outline_build_on_each_other_and_undo_in_turn(logic, volume, segmentation):
    (imported,) = logic.adopt(volume, segmentation(GTV=FRAGMENT))
    missed, wrong = (2, 0, 0), (-14, 0, 0)
    first = logic.start_correction(volume, imported.segment_id, ras(missed), include=True)
    corrected = logic.exclude(volume, imported.segment_id, ras(wrong))
    assert (covers(volume, corrected, missed), covers(volume, corrected, wrong)) == (True, False)
    assert logic.nodules(volume) == [corrected]
    assert logic.undo_outline(volume, imported.segment_id) == first.result()
    assert logic.undo_outline(volume, imported.segment_id) == imported
    assert PleuraStore(volume).annotations(imported.segment_id) == {}
    with pytest.raises(InputError, match="no change to undo"):
        logic.undo_outline(volume, imported.segment_id)


def test_undo_never_takes_back_later_paint(logic, volume, segmentation):
    (imported,) = logic.adopt(volume, segmentation(GTV=FRAGMENT))
    logic.outline_at(volume, ras((1, 0, 0)))
    labelmap = PleuraStore(volume).segment(imported.segment_id).GetRepresentation(LABELMAP)
    voxels_of(labelmap)[:6] = 0
    labelmap.Modified()
    with pytest.raises(InputError, match="edited in another way"):
        logic.undo_outline(volume, imported.segment_id)


def test_a_click_extends_the_tumour_that_it_overlaps_and_a_satellite_stays_separate(logic, volume, segmentation):
    (fragment,) = logic.adopt(volume, segmentation(GTV=FRAGMENT))
    logic.on_note = (notes := []).append
    extended = logic.outline_at(volume, ras((1, 0, 0)))
    assert (extended.segment_id, extended["long_axis_mm"]) == (fragment.segment_id, pytest.approx(22, abs=2))
    assert notes == ["GTV was extended. Undo takes that back."]
    satellite = logic.outline_at(volume, ras(SATELLITE.centre))
    assert logic.nodules(volume) == [extended, satellite]
    assert logic.undo_outline(volume, fragment.segment_id) == fragment


def test_a_second_click_does_not_bring_back_what_was_excluded(logic, volume):
    nodule, wrong = logic.outline_at(volume, ras(TUMOUR.centre)), (-14, 0, 0)
    corrected = logic.exclude(volume, nodule.segment_id, ras(wrong))
    assert logic.outline_at(volume, ras((0, 0, 0))) == corrected


def test_outlines_of_listed_nodules_are_never_listed_twice(logic, volume, load, segmentation, tmp_path):
    clicked = [logic.outline_at(volume, ras(shape.centre)) for shape in (TUMOUR, SATELLITE)]
    logic.export(volume, tmp_path / "out")
    store = PleuraStore(volume)
    store.set_cancer(clicked[0].segment_id, True)
    assert logic.adopt(volume, load(tmp_path / "out" / "nodules.seg.nrrd")) == clicked == logic.nodules(volume)

    (replaced,) = logic.adopt(volume, segmentation(GTV=FRAGMENT))
    assert (replaced.name, replaced["long_axis_mm"]) == ("Nodule 1", pytest.approx(13, abs=1))
    assert (len(store.ids), store.annotations(replaced.segment_id)["cancer"]) == (2, True)
    assert logic.undo_outline(volume, replaced.segment_id) == clicked[0]


def test_organs_are_taken_only_when_they_are_chosen(logic, volume, segmentation):
    source = segmentation(Heart=SATELLITE, GTV=TUMOUR, PTV=Ellipsoid(TUMOUR.centre, 30))
    logic.on_note = (notes := []).append
    assert [nodule.name for nodule in logic.adopt(volume, source)] == ["GTV"]
    assert notes == ["Left out, since they are not tumours: Heart, PTV."]
    with pytest.raises(InputError, match="choose among: Heart, Mine"):
        logic.adopt(volume, segmentation(Heart=SATELLITE, Mine=TUMOUR))
    heart = source.GetSegmentation().GetSegmentIdBySegmentName("Heart")
    assert [nodule.name for nodule in logic.adopt(volume, source, [heart])] == ["Heart"]
