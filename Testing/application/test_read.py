"""A whole read in the real Slicer. The steps are in read_scenarios.py."""

import json
import shutil
from itertools import product

from pydicom.uid import generate_uid
from test_application import HERE, pytestmark, run  # noqa: F401 (the same reasons to skip)

from lungworkup.images.files import write_volume
from lungworkup.images.phantom import Ellipsoid, chest, scanned
from Testing.anatomy.test_lungs import SPINE, TRUNK, body, lung
from Testing.builders import write_dicom


def test_a_dozen_candidates_are_read_to_pasted_text_with_a_key_each_and_no_scrolling(tmp_path):
    places = product((-80, 80), (-25, 30), (-35, 0, 35))
    diameters = 5, 7, 4.6, 9, 5.2, 6.5, 17, 4.8, 7.5, 5.4, 11, 5
    write_volume(chest(list(map(Ellipsoid, places, diameters))), tmp_path / "ct.nrrd")
    run("a_dozen_candidates_are_read_to_pasted_text", tmp_path / "ct.nrrd", tmp_path)


def test_candidates_survive_saving_and_windows_are_kept(chest_file, tmp_path):
    scenarios = "candidates_are_decided_one_by_one_and_survive_saving windows_are_kept_and_the_mip_spans_its_slab"
    run(scenarios, chest_file, tmp_path)


def test_a_negative_scan_is_confirmed_and_reported(tmp_path):
    write_volume(body([TRUNK, SPINE, *lung(-68), *lung(68)]), tmp_path / "ct.nrrd")
    run("a_negative_scan_is_confirmed_and_reported", tmp_path / "ct.nrrd", tmp_path)


def test_facts_are_offered_from_the_header_and_carried_within_a_study(tmp_path):
    jane = {"PatientID": "1", "PatientName": "Doe^Jane", "PatientSex": "F", "PatientBirthDate": "19570615"}
    first = jane | {"StudyInstanceUID": generate_uid(), "StudyDate": "20240614"}
    later = jane | {"StudyInstanceUID": generate_uid(), "StudyDate": "20240615"}
    stranger = {"PatientID": "2", "PatientName": "Roe^Ann", "PatientAge": "000Y", "StudyInstanceUID": generate_uid()}
    uids = [generate_uid() for _ in range(4)]
    for uid, header in zip(uids, (first, first, later, stranger), strict=True):
        write_dicom(scanned([], size_mm=40, spacing=2), tmp_path / "dicom" / uid, SeriesInstanceUID=uid, **header)
    (tmp_path / "series.json").write_text(json.dumps(uids))
    run("facts_are_offered_and_carried", tmp_path / "dicom", tmp_path)


def test_a_released_scene_opens_whole_in_the_panel(tmp_path):
    shutil.unpack_archive(HERE.parent / "scene" / "released-scene.zip", tmp_path)
    run("a_released_scene_opens_whole", tmp_path / "scene.mrml", tmp_path)
