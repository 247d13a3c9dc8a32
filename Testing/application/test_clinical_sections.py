"""The rules, follow-up and export sections in the real Slicer. The steps are in clinical_scenarios.py."""

import re
from html import escape

import pydicom
from test_application import pytestmark, run  # noqa: F401 (the same reasons to skip)

from lungworkup.follow_up.compare import compare_scans
from Testing.follow_up.two_scans import POINTS, two_chests, write_case


def test_the_panel_and_the_command_line_agree_on_a_follow_up(tmp_path):
    folder, saved = write_case(*two_chests(), POINTS, tmp_path), tmp_path / "saved"
    run("two_dicom_scans_are_compared_assessed_and_exported", folder, tmp_path)
    text, page = ((path).read_text(encoding="utf-8") for path in (tmp_path / "paragraph.txt", saved / "report.html"))
    assert escape(text) in page
    assert "Doe" not in re.sub(r"base64,[\w+/]+", "", page)  # a picture's text can hold any three letters
    assert pydicom.dcmread(saved / "nodules.sr.dcm").PatientName == "Doe^Jane"
    masks = {"mask": saved / "nodules.seg.nrrd", "prior_mask": saved / "prior.seg.nrrd"}
    again = compare_scans(folder / "1", folder / "2", **masks, predictions=False)
    assert again.nodules.paragraph(again.only_on_prior) == text
