"""What goes in, and the table and sheet that come out."""

import re
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pytest

from lungworkup import InputError, extract_radiomics, measure_nodules
from lungworkup.batch.cases import nodules_of
from lungworkup.batch.cohort import cases_of, read_cohort
from lungworkup.batch.corrections import distinct
from lungworkup.cli import main
from lungworkup.cohort import read_table
from lungworkup.cohort.cases import read_scan
from lungworkup.images.read import read_segments
from lungworkup.images.volume import Volume, axial_affine
from lungworkup.report.table import row_of
from Testing.batch.cohorts import LEFT, lines_of, run, write_cohort, write_scan, write_table
from Testing.builders import write_dicom

pytestmark = pytest.mark.usefixtures("in_process")


def test_masks_segments_and_points_give_the_single_cases_numbers(tmp_path):
    write_scan(tmp_path, "a")
    table = write_table(
        tmp_path,
        "Case,CT,mask,segment,x,y,z,VPI",
        "both,a.nrrd,a_mask.nrrd,,,,,yes",
        "007,a.nrrd,a_mask.nrrd,2,,,,no",
        "007,a.nrrd,,,-9,0,0,yes",
        "clear,a.nrrd,none,,,,,",
    )
    batch = run(table, predictions=True)
    lines, out = lines_of(tmp_path / "out"), tmp_path / "out"
    assert [(line["case"], line["VPI"], line["nodule"]) for line in lines] == [
        ("both", "yes", "Label 1"),
        ("both", "yes", "Label 2"),
        ("007", "no", "Label 2"),
        ("007", "yes", "Nodule 1"),
        ("clear", "", ""),
    ]
    assert (batch.summary, lines[3]["x"]) == ("3 cases, 4 nodules, 0 reviewed", "-9")
    right = read_segments(tmp_path / "a_mask.nrrd", None)[1]
    alone, _ = measure_nodules(tmp_path / "a.nrrd", at=[LEFT], mask=[right])
    assert {c: lines[3][c] for c in row_of(alone)} == {c: "" if v is None else str(v) for c, v in row_of(alone).items()}
    assert all((out / "007" / name).exists() for name in ("nodules.csv", "nodules.seg.nrrd", "report.html"))

    # The table is a cohort table, each of whose rows leads to its own nodule.
    for row in read_table(out / "nodules.csv", ["case", "ct", "mask"]):
        volumes = [nodule["volume_mm3"] for nodule in nodules_of(row, read_scan(row), predictions=False, pleura=False)]
        assert volumes == pytest.approx([row.number("volume_mm3")] if row["nodule"] else [])


def test_a_failure_gets_a_row_and_only_total_failure_is_an_error(tmp_path, capsys):
    write_scan(tmp_path, "a")
    (tmp_path / "cut.nrrd").write_bytes((tmp_path / "a.nrrd").read_bytes()[:900])
    bad = [
        "gone,gone.nrrd,,,0,0,0",
        "cut,cut.nrrd,a_mask.nrrd",
        "blank,,",
        "half,a.nrrd,,,1,2",
        "a,a.nrrd,a_mask.nrrd,9",
    ]

    def status(*lines):
        table = write_table(tmp_path, "case,ct,mask,segment,x,y,z", *lines)
        return main(["batch", str(table), "--out", str(tmp_path / "out"), "--no-predictions"])

    assert status(*bad, "a,a.nrrd,a_mask.nrrd,1") == 0
    *failed, good = lines_of(tmp_path / "out")
    for line, cause in zip(
        failed, ["no file", "damaged", "'ct' is empty", "x, y and z", "no segment '9'"], strict=True
    ):
        assert cause in line["batch_error"]
        assert line["volume_mm3"] == line["mask"] == ""
    assert (good["batch_error"], good["type"]) == ("", "solid")
    assert "4 failed" in capsys.readouterr().out
    assert status(*bad) == 2
    assert len(lines_of(tmp_path / "out")) == 5


def test_users_text_stays_text_and_inside_the_folder(tmp_path):
    write_scan(tmp_path / "in", "a")
    names = ["../up", "/abs", "=1+1", "<b>&#x", "NUL", "nodules.csv", "P1", "p1", "肺 1", ".", "x" * 300]
    table = write_table(tmp_path / "in", "case,ct,mask,segment,note", *(f"{n},a.nrrd,a_mask.nrrd,2,@x" for n in names))
    batch, out = run(table), tmp_path / "in" / "out"
    assert len({case.folder.lower() for case in batch.cases}) == len(list(tmp_path.glob("**/case.json"))) == len(names)
    assert len(list(out.glob("*/case.json"))) == len(names)
    assert {"P1", "肺 1"} < {case.folder for case in batch.cases}
    assert [lines_of(out)[2][column] for column in ("case", "note")] == ["'=1+1", "'@x"]
    assert [row["case"] for row in read_table(out / "nodules.csv", ["case"])] == names
    assert (out / "nodules.csv").read_text(encoding="utf-8").startswith("\ufeffcase,")
    sheet = (out / "report.html").read_text(encoding="utf-8")
    assert "<b>&lt;b&gt;&amp;#x</b>" in sheet
    links = [out / unquote(link) for link in re.findall(r'(?:href|src)="([^"]+)"', sheet)]
    assert len(links) == 2 * len(names)
    assert all(link.is_file() for link in links)
    assert len(ElementTree.parse(links[1]).findall("{*}svg")) == 3


def test_carried_columns_keep_their_meaning(tmp_path):
    write_scan(tmp_path, "a")
    table = write_table(
        tmp_path,
        "case;ct;mask;segment;Type;CEA;HU;malignancy_suspicion",
        "1,234;a.nrrd;a_mask.nrrd;1;adeno;1,234;-300,5;1",
        "b;a.nrrd;none;;squamous;0,5;-;0",
    )
    batch = run(table, predictions=True)
    first, second = read_table(tmp_path / "out" / "nodules.csv")
    assert [first["case"], first["given_Type"], first["type"]] == ["1,234", "adeno", "solid"]
    assert [row.number(column) for row in (first, second) for column in ("CEA", "HU")] == [1.234, -300.5, 0.5, None]
    assert (tmp_path / "out" / "nodules.csv").read_text(encoding="utf-8-sig").startswith("case,")
    assert first["HU"] == "-300.5"
    assert first["malignancy_suspicion"] == "1"
    assert "Type" in batch.notes[-1]


def test_radiomics_join_the_table(tmp_path):
    table = write_cohort(tmp_path, 1)
    (tmp_path / "p.yaml").write_text("featureClass: {firstorder: [Mean]}")
    run(table, params=tmp_path / "p.yaml", regions=["nodule", "shell"])
    (line,) = lines_of(tmp_path / "out")
    expected = extract_radiomics(
        tmp_path / "c0.nrrd", tmp_path / "c0_mask.nrrd", params=tmp_path / "p.yaml", regions=["nodule", "shell"]
    )
    means = [float(line[f"{prefix}original_firstorder_Mean"]) for prefix in ("", "shell_")]
    assert means == [row["original_firstorder_Mean"] for row in expected[:2]]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("P1/study/IM1 P2/IM1 P2/tumour_mask.nii notes.txt .hidden/x", "P1:P1: P2:P2:P2/tumour_mask.nii"),
        ("P1.nii.gz P1_mask.nii.gz P10.mha seg-P10.mha", "P1:P1.nii.gz:P1_mask.nii.gz P10:P10.mha:seg-P10.mha"),
        ("imagesTr/l_1_0000.nii labelsTr/l_1.nii", "l_1_0000:imagesTr/l_1_0000.nii:labelsTr/l_1.nii"),
        ("A/ct.nrrd A/x.seg.nrrd B/ct.nrrd", "A:A/ct.nrrd:A/x.seg.nrrd B:B/ct.nrrd:"),
        ("A/pre.nii A/post.nii A/pre_roi.nii", "A_post:A/post.nii: A_pre:A/pre.nii:A/pre_roi.nii"),
        ("A/ct/a.nii A/ct/b.nii A/masks/b.nii", "A_ct_a:A/ct/a.nii: A_ct_b:A/ct/b.nii:A/masks/b.nii"),
        ("A/1/ct.nii A/1/roi/x.nii A/2/ct.nii", "A_1_ct:A/1/ct.nii:A/1/roi/x.nii A_2_ct:A/2/ct.nii:"),
        ("A/a.nii A/b.nii A/mask.nii", "A_a:A/a.nii: A_b:A/b.nii: A_mask:A/mask.nii:"),
        ("Segal.nii lost_mask.nii old/batch.json", "Segal:Segal.nii: lost_mask.nii:lost_mask.nii:"),
    ],
)
def test_a_folder_of_patients_is_read_by_its_names(files, expected, tmp_path):
    for file in files.split():
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).touch()
    rows = [row for case in cases_of(read_cohort(tmp_path, tmp_path / "out")) for row in case.cells]
    found = " ".join(f"{row['case']}:{row['ct']}:{row['mask']}" for row in rows)
    assert found.replace("\\", "/").replace(f"{tmp_path.as_posix()}/", "") == expected


def test_a_folder_is_measured_with_its_results_inside(tmp_path):
    write_scan(tmp_path / "P1", "ct")
    for _ in range(2):
        assert run(tmp_path, out=tmp_path / "results").summary == "1 case, 2 nodules, 0 reviewed"


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        ([], {}, "lists no case"),
        (["a,a.nrrd,", "a,b.nrrd,"], {}, "another scan on line 2"),
        ([",a.nrrd,"], {}, "'case' is empty"),
        (["a,a.nrrd,out/a/nodules.seg.nrrd"], {}, "overwrite the input"),
        (["a,out/a,"], {}, "overwrite the input"),
        (["a,.,"], {}, "within the scan"),
        (["a,a.nrrd,"], {"model": "nowhere.safetensors"}, "no file"),
        (["a,a.nrrd,"], {"regions": ["shell"], "shell_mm": 99}, "thick"),
        (["a,a.nrrd,"], {"scheduler": "unused"}, "give neither"),
    ],
)
def test_what_would_fail_every_case_or_harm_an_input_is_refused_first(lines, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        run(write_table(tmp_path, "case,ct,mask", *lines), **options)
    assert not (tmp_path / "out").exists()


def test_names_become_distinct_and_distinct_ones_stay():
    rng = np.random.default_rng(0)
    for _ in range(200):
        names = distinct(
            rng.choice(["", "1", "Label 1", "Nodule 1", "nodule 2", "a", "A ", "a (2)", "{0}"], 6).tolist()
        )
        assert len({name.lower().removeprefix("label ") for name in names}) == 6
        assert distinct(names) == names


def test_a_scan_without_mask_or_point_is_searched_and_so_are_its_bones(chest_file, tmp_path):
    out = tmp_path / "out"
    (case,) = run(write_table(tmp_path, "case,ct", f"a,{chest_file}"), bone=True).cases
    lines = lines_of(out)
    assert case.nodule_count == len(lines) > 0
    assert all(float(line["detection_score"]) > 0 for line in lines)
    assert {line["bone_lesion_count"] for line in lines} == {str(len(read_table(out / "a" / "bone" / "lesions.csv")))}
    assert "a/bone/report.html" in (out / "report.html").read_text(encoding="utf-8")


def test_a_series_description_reaches_no_file_of_the_batch(tmp_path):
    ct = Volume(np.zeros((3, 8, 8), np.int16), axial_affine((1, 1, 1)))
    for number in (1, 2):
        tags = {"SeriesInstanceUID": f"1.2.{number}", "SeriesNumber": number, "SeriesDescription": "Chest of Roe"}
        write_dicom(ct, tmp_path / "P1" / str(number), **tags)
    (case,) = run(write_table(tmp_path, "case,ct", "a,P1")).cases
    assert "in a column 'series'" in case.failure
    assert not any(b"Roe" in file.read_bytes() for file in (tmp_path / "out").iterdir())
