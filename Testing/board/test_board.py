"""`lungworkup workup`: one folder and one report for nodules and bones."""

import re

import pytest

from lungworkup import InputError, Scan, full_workup, measure_nodules
from lungworkup.board import api
from lungworkup.cli import main
from lungworkup.images.files import write_volume
from lungworkup.images.labelmaps import write_seg_nrrd
from lungworkup.images.masks import Segment
from lungworkup.images.phantom import Ellipsoid, scanned
from lungworkup.schema.bone import Search
from lungworkup.workup import outlines
from Testing.builders import write_dicom
from Testing.follow_up.two_scans import DAYS, POINTS, two_chests

TUMOUR, SPOT = Ellipsoid((-12, 0, 0), 24), Ellipsoid((20, 0, 0), 8, 400)


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    folder, ct = tmp_path_factory.mktemp("patient"), scanned([TUMOUR, SPOT], size_mm=64, spacing=1.0)
    ct = ct.with_array(ct.array.round().astype("int16"))
    write_dicom(ct, folder / "CT", PatientName="Roe^Ann", PatientID="<X 71>", StudyDate="20240229", SeriesNumber=4)
    write_seg_nrrd([Segment("Tumour <1>", TUMOUR.mask(ct))], ct, folder / "tumour.seg.nrrd")
    return folder, ct


def spot(ct, status):
    return Segment("Spot", SPOT.mask(ct), annotations={"bone": {"status": status, "score": 0.99, "site": "rib"}})


def first_page(out):
    page = (out / "report.html").read_text(encoding="utf-8")
    return re.sub(r"base64,[\w+/]+", "", page[: page.index("For the radiology report")])


def test_one_run_writes_both_tables_and_a_candidate_gives_no_m(case, tmp_path, monkeypatch, capsys):
    folder, ct = case
    monkeypatch.setattr(api, "searched", lambda *_: ([spot(ct, "candidate")], Search("A note.")))
    options = [str(folder / "CT"), "--mask", str(folder / "tumour.seg.nrrd"), "--no-predictions", "--cancer", "--out"]
    assert main(["workup", *options, str(tmp_path / "both")]) == main(["nodules", *options, str(tmp_path / "one")]) == 0
    assert "T: cT1c by size." in capsys.readouterr().out
    assert (tmp_path / "both" / "nodules.csv").read_bytes() == (tmp_path / "one" / "nodules.csv").read_bytes()
    assert {"lesions.csv", "lesions.seg.nrrd", "nodules.seg.nrrd"} < {
        file.name for file in (tmp_path / "both").iterdir()
    }
    page = first_page(tmp_path / "both")
    assert all(words in page for words in ("2024-02-29", "series 4", "not counted for M: rib (B1)", "Tumour &lt;1&gt;"))
    assert not re.search("M1[abc]|Roe|X 71", page)


def test_an_accepted_lesion_gives_m1b_and_the_patient_is_named_on_request(case, tmp_path):
    folder, ct = case
    write_seg_nrrd([spot(ct, "accepted")], ct, lesions := tmp_path / "lesions.seg.nrrd")
    options = {"mask": folder / "tumour.seg.nrrd", "lesions": lesions, "predictions": False, "identify": True}
    assert full_workup(folder / "CT", out=tmp_path / "out", **options).stage.m_if_confirmed == "M1b"
    page = first_page(tmp_path / "out")
    assert all(words in page for words in ("M1b if confirmed", "cT1c if it is", "Roe Ann", "&lt;X 71&gt;"))
    with pytest.raises(InputError, match="overwrite the input"):
        full_workup(folder / "CT", out=tmp_path, **options)


def test_a_prior_ct_brings_growth_to_the_first_page(tmp_path, monkeypatch):
    monkeypatch.setattr(api, "searched", lambda *_: ([], Search("A note.")))
    for name, ct in zip(("prior", "current"), two_chests(), strict=True):
        write_volume(ct, tmp_path / f"{name}.nrrd")
    at, prior_at = (",".join(map(str, POINTS[name])) for name in ("grown", "vanished"))
    options = [str(tmp_path / "current.nrrd"), "--at", at, "--prior-at", prior_at, "--days", str(DAYS)]
    options += ["--no-predictions", "--out", str(out := tmp_path / "out")]
    assert main(["workup", *options]) != 0
    assert main(["workup", *options, "--prior", str(tmp_path / "prior.nrrd")]) == 0
    assert all(words in first_page(out) for words in ("growing solid nodule", "1 grown and 1 vanished", "doubling in"))
    assert {"follow-up.csv", "prior.seg.nrrd", "lesions.csv"} < {file.name for file in out.iterdir()}
    assert "is no longer seen" in (out / "report.html").read_text(encoding="utf-8")


def test_an_organ_is_not_taken_for_an_accepted_bone_lesion(case, tmp_path):
    folder, ct = case
    write_seg_nrrd([Segment("Heart", SPOT.mask(ct))], ct, organs := tmp_path / "organs.seg.nrrd")
    with pytest.raises(InputError, match="no bone lesion"):
        full_workup(folder / "CT", lesions=organs)


def test_a_negative_scan_gets_a_report(case, tmp_path, monkeypatch):
    monkeypatch.setattr(outlines, "find_nodules", lambda *_, **__: [])
    facts = {"indication": "first-screening", "nodule_count": 0}
    workup = full_workup(Scan(case[1]), out=tmp_path, facts=facts, predictions=False)
    assert (workup.stage, workup.conclusion.value) == (None, "1")
    assert "category 1: screening CT in 12 months" in first_page(tmp_path)


def test_of_many_nodules_only_those_that_matter_get_their_details(tmp_path):
    shapes = [Ellipsoid((x, y, 0), 14 if x == y == 18 else 4) for x in (-18, 0, 18) for y in (-18, 18)]
    ct = scanned(shapes, size_mm=60, spacing=1.0)
    masks = [
        Segment(f"N{n}", shape.mask(ct), annotations={"detection_score": 0.9}) for n, shape in enumerate(shapes, 1)
    ]
    measure_nodules(Scan(ct), mask=masks, out=tmp_path, predictions=False, pleura=False)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert re.findall(r'<section id="n(\d)"', page) == ["6"]
    assert len(re.findall(r'id="n\d"', page)) == len(shapes)
    assert "No reader has reviewed" in page
    assert "published rules" not in page
