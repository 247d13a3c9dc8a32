"""What a work-up says of the whole scan, which nodule it stages, and how it shows a mass."""

import re

import numpy as np
import pytest

from lungworkup import InputError, Scan, measure_nodules
from lungworkup.cli import main
from lungworkup.images.files import write_volume
from lungworkup.images.labelmaps import write_seg_nrrd
from lungworkup.images.masks import Segment
from lungworkup.images.phantom import Ellipsoid, scanned
from lungworkup.images.volume import Volume, axial_affine
from lungworkup.report.pictures import side_for
from lungworkup.workup import outlines
from lungworkup.workup.page import report_html

SMALL, LARGE = Ellipsoid((-16, 0, 0), 5), Ellipsoid((10, 0, 0), 18)


@pytest.fixture(scope="module")
def scan():
    return Scan(scanned([SMALL, LARGE], size_mm=60, spacing=1.0))


def segments_of(scan, **annotations):
    shapes = {"Small": SMALL, "Large": LARGE}
    return [Segment(name, shape.mask(scan.hu), annotations=annotations) for name, shape in shapes.items()]


def staged(workup):
    return [nodule.name for nodule in workup if nodule["clinical_t"]]


def test_cancer_stages_every_given_nodule_but_only_a_searchs_most_suspicious(scan):
    given = measure_nodules(scan, mask=segments_of(scan), cancer=True, predictions=False)
    found = measure_nodules(scan, mask=segments_of(scan, detection_score=0.9), cancer=True, predictions=False)
    assert (staged(given), staged(found)) == (["Small", "Large"], ["Large"])
    assert "most suspicious" in found.paragraph()
    assert found[1].pleura.evidence == given[1].pleura.evidence


def test_a_numbered_fact_chooses_another_finding_as_the_cancer(scan, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_volume(scan.hu, tmp_path / "ct.nrrd")
    write_seg_nrrd(segments_of(scan, detection_score=0.9), scan.hu, tmp_path / "found.seg.nrrd")
    typed = "nodules ct.nrrd --mask found.seg.nrrd --cancer --fact 1:cancer --no-predictions --out out"
    assert main(typed.split()) == 0
    assert re.findall(r"(\w+): Clinical T", capsys.readouterr().out) == ["Small"]


def test_a_search_that_finds_nothing_still_says_that_lung_is_left_out(chest, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(outlines, "find_nodules", lambda *_, **__: [])
    write_volume(chest, tmp_path / "slab.nrrd")  # the generated chest ends within the lungs
    assert main(["nodules", str(tmp_path / "slab.nrrd"), "--out", str(tmp_path)]) == 0
    assert "covers only part of the lungs" in capsys.readouterr().out
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert re.search('class="caution">The scan covers only part', page)
    assert re.search('class="findings"[^<]*covers only part', page)


def test_a_click_or_a_mask_in_a_body_without_lung_is_refused():
    hu = np.full((40, 100, 100), -1000, np.int16)
    hu[:, 15:85, 10:90] = 40
    pelvis = Scan(Volume(hu, axial_affine([3, 3, 3], (-150, -150, -60))))
    for keywords in ({"at": [(0, 0, 0)]}, {"mask": Segment("Lump", LARGE.mask(pelvis.hu))}):
        with pytest.raises(InputError, match="no lung"):
            measure_nodules(pelvis, **keywords)


def test_a_mass_is_shown_whole_and_in_a_mediastinal_window():
    mass = Ellipsoid((0, 0, 0), (100, 40, 36))
    scan = Scan(scanned([mass], size_mm=120, spacing=3.0))
    workup = measure_nodules(scan, mask=Segment("Mass", mass.mask(scan.hu)), predictions=False, pleura=False)
    page = report_html(scan, workup, "")
    assert side_for(workup[0]) > 105
    assert "1 mass" in page
    assert page.count("slice in a mediastinal window") == 3
