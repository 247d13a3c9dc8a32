import csv

import numpy as np
import pytest
import slicer
from test_logic import put_under, ras
from vtkmodules.vtkCommonTransforms import vtkTransform

from lungworkup import InputError, measure_nodules
from lungworkup.images.files import write_volume
from lungworkup.images.phantom import Ellipsoid, scanned
from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.scene.candidate_store import CANDIDATES_FORMAT, CandidateStore
from LungWorkupLib.scene.nodule_store import NoduleStore
from LungWorkupLib.scene.scene_scan import voxels_of
from NoduleRiskLib.clinical_logic import ClinicalLogic
from NoduleRiskLib.rows import numbered_candidates
from NoduleRiskLib.search_logic import SearchLogic

CENTRES = (-16, 0, 0), (14, -12, 4), (12, 14, -6)


@pytest.fixture(scope="module")
def crop_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("crop") / "crop.nrrd"
    write_volume(scanned([Ellipsoid(centre, 8 + 2 * n) for n, centre in enumerate(CENTRES)], spacing=0.9), path)
    return path


@pytest.fixture
def volume(load, crop_file):
    return load(crop_file)


@pytest.fixture
def search(logic):
    return SearchLogic(logic)


def test_only_accepted_candidates_are_listed_and_reported_as_the_command_line_has_them(
    search, volume, crop_file, tmp_path
):
    transform = vtkTransform()
    transform.RotateZ(30)
    put_under(volume, transform)
    first, second, third = search.find(volume)
    assert search.logic.nodules(volume) == []
    search.reject(volume, first.segment_id)
    nodule = search.accept(volume, second.segment_id)
    assert (search.logic.nodules(volume), search.pending(volume)) == ([nodule], [third])
    expected = measure_nodules(crop_file, pleura=False)[1]
    assert nodule.findings.values == pytest.approx(expected.findings.values)
    search.logic.export(volume, tmp_path)
    with (tmp_path / "nodules.csv").open(newline="", encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    assert float(row["detection_score"]) == pytest.approx(expected.detection_score, abs=0.01)


def test_searching_again_offers_neither_rejected_nor_listed_nodules(search, volume):
    search.logic.outline_at(volume, ras(CENTRES[0]))
    first, second = search.find(volume)
    search.reject(volume, first.segment_id)
    assert [candidate.findings for candidate in search.find(volume)] == [second.findings]
    search.restore_rejected(volume)
    assert [candidate.findings for candidate in search.pending(volume)] == [first.findings, second.findings]


def test_a_candidate_that_was_clicked_meanwhile_is_not_listed_twice(search, volume):
    first, *others = search.find(volume)
    clicked = search.logic.outline_at(volume, ras(first.findings.centre))
    assert search.pending(volume) == others
    assert search.accept(volume, first.segment_id) == clicked
    with pytest.raises(InputError, match="no candidate"):
        search.accept(volume, first.segment_id)


def test_candidates_and_rejections_survive_saving(search, volume, scene, tmp_path):
    rejected, *pending = search.find(volume)
    search.reject(volume, rejected.segment_id)
    node = CandidateStore(volume).segmentation
    node.AddDefaultStorageNode(str(tmp_path / "candidates.seg.nrrd"))
    assert node.GetStorageNode().WriteData(node)
    scene.SetRootDirectory(str(tmp_path))
    assert scene.Commit(str(tmp_path / "scene.mrml"))
    scene.Clear()
    scene.SetURL(str(tmp_path / "scene.mrml"))
    assert scene.Import()
    reopened = scene.GetFirstNodeByClass("vtkMRMLScalarVolumeNode")
    assert reopened is not volume
    assert search.pending(reopened) == pending
    assert search.accept(reopened, pending[0].segment_id).findings.values == pytest.approx(pending[0].findings.values)


def test_candidates_lapse_when_the_voxels_change_and_a_later_format_is_refused(search, volume):
    assert search.find(volume)
    slicer.util.updateVolumeFromArray(volume, np.full_like(voxels_of(volume.GetImageData()), -850))
    store = CandidateStore(volume)
    assert (search.pending(volume), store.was_searched) == ([], False)
    assert (search.find(volume), store.was_searched) == ([], True)
    assert store.segmentation.GetSegmentation().GetNumberOfSegments() == 0
    store.segmentation.SetAttribute(CANDIDATES_FORMAT, "3")
    with pytest.raises(InputError, match="later version"):
        search.pending(volume)


def test_no_candidate_changes_its_number_when_others_are_decided_or_clicked(search, volume):
    def numbers():
        return {number: candidate.segment_id for number, candidate in numbered_candidates(NoduleStore(volume)).items()}

    first, second, third = search.find(volume)
    search.reject(volume, first.segment_id)
    assert search.logic.outline_at(volume, ras(third.findings.centre)).name == "Nodule 3"
    assert search.logic.outline_across(volume, ras((-14, -18, 0)), ras((-8, -18, 0))).name == "Nodule 4"
    assert numbers() == {1: first.segment_id, 2: second.segment_id}


def test_a_candidate_is_previewed_with_the_category_that_it_gets_and_is_named_while_undecided(search, volume, worker):
    PleuraStore(volume).set_fact("indication", "first-screening")
    first, second, third = search.find(volume)
    preview = worker.wait(search.start_preview(volume))
    assert [brief.category for brief in preview.values()].count("4A") >= 2
    nodule = search.accept(volume, first.segment_id)
    search.reject(volume, second.segment_id)
    assessed = ClinicalLogic(worker).assess(volume)
    assert assessed.briefs[nodule.segment_id].category == preview[first.segment_id].category
    assert assessed.exam.limits[0].startswith(f"A candidate of {third.findings['mean_diameter_mm']:.0f} mm")
    assert assessed.exam.limits[0] in assessed.paragraph
