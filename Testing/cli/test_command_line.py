import csv
import re
import subprocess
import sys

import numpy as np
import pytest
import SimpleITK as sitk

from lungworkup import measure_nodules
from lungworkup.cli import main
from lungworkup.images.files import write_volume
from lungworkup.images.labelmaps import write_seg_nrrd
from lungworkup.images.masks import Segment, resample_mask
from lungworkup.images.phantom import Ellipsoid, scanned
from lungworkup.images.volume import Volume, axial_affine
from lungworkup.workup import folder
from Testing.builders import write_dicom

NODULE = Ellipsoid((-4, -3, -2), 11)


def table(out):
    with (out / "nodules.csv").open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    out = tmp_path_factory.mktemp("demo")
    assert main(["demo", "--out", str(out)]) == 0
    return out


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ct = scanned([NODULE], size_mm=48)
    volumes = {
        "ct.nrrd": ct,
        "mask.nrrd": ct.with_array(resample_mask(NODULE.mask(ct), ct).astype(np.uint8)),
        "empty.nrrd": ct.with_array(np.zeros(ct.shape, np.uint8)),
        "far.nrrd": Volume(np.ones((3, 3, 3), np.uint8), axial_affine([1, 1, 1], (500, 0, 0))),
        "mr.nii.gz": ct.with_array(ct.array + 1024),
        "nan.nrrd": ct.with_array(np.where(ct.array > 0, np.nan, ct.array)),
    }
    for name, volume in volumes.items():
        write_volume(volume, tmp_path / name)
    sitk.WriteImage(sitk.Image([8, 8, 8, 2], sitk.sitkInt16), "4d.nii")
    (tmp_path / "text.nii.gz").write_text("not an image")
    (tmp_path / "text.mha").write_text("not an image")
    for suffix in ("nii.gz", "nii", "nrrd"):
        write_volume(ct, cut := tmp_path / f"cut.{suffix}")
        cut.write_bytes(cut.read_bytes()[: cut.stat().st_size * 3 // 4])
    (tmp_path / "folder").mkdir()
    return ct


def test_the_demo_finds_one_nodule_of_each_type(demo):
    assert [(row["type"], row["side"]) for row in table(demo)] == [
        ("solid", "right"),
        ("part-solid", "left"),
        ("ground-glass", "right"),
    ]


def test_the_report_is_self_contained_and_shows_three_planes(demo):
    page = (demo / "report.html").read_text(encoding="utf-8")
    assert [page.count(f'aria-label="{plane} slice"') >= 3 for plane in ("axial", "coronal", "sagittal")] == [True] * 3
    assert all(link.startswith(("#", "data:")) for link in re.findall(r'(?:href|src)="([^"]*)', page))
    assert page.count("not a medical device") == 1


def test_the_written_segments_give_the_same_table_again(demo, tmp_path):
    measure_nodules(demo / "phantom.nrrd", mask=demo / "nodules.seg.nrrd", out=tmp_path)
    assert table(tmp_path) == table(demo)


def test_an_unedited_solid_part_follows_a_new_threshold(demo):
    again = measure_nodules(demo / "phantom.nrrd", mask=demo / "nodules.seg.nrrd", solid_threshold_hu=-100)
    assert again[1]["solid_volume_mm3"] < 0.9 * float(table(demo)[1]["solid_volume_mm3"])


def test_negative_points_work_as_typed_and_the_table_keeps_full_precision(files, tmp_path):
    assert main(["nodules", "ct.nrrd", "--at", "-4,-3,-2", "--at", "-5,-3,-2", "--out", "out"]) == 0
    first, second = table(tmp_path / "out")
    assert float(first["long_axis_mm"]) == measure_nodules("ct.nrrd", at=[(-4, -3, -2)])[0]["long_axis_mm"]
    assert "same nodule" in second["cautions"]


def test_given_masks_need_no_torch(files):
    script = "import sys; from lungworkup.cli import main; sys.exit(main(sys.argv[1:]) or 'torch' in sys.modules)"
    arguments = ["nodules", "ct.nrrd", "--mask", "mask.nrrd", "--no-predictions", "--out", "out"]
    assert subprocess.run([sys.executable, "-c", script, *arguments], check=False).returncode == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("nowhere.nii --at 0,0,0", "no file or folder"),
        ("text.nii.gz --at 0,0,0", "damaged"),
        ("text.mha --at 0,0,0", "damaged"),
        *((f"cut.{suffix} --at -4,-3,-2", "damaged") for suffix in ("nii.gz", "nii", "nrrd")),
        ("folder --at 0,0,0", "no DICOM images"),
        ("mr.nii.gz --at 0,0,0", "Hounsfield"),
        ("mask.nrrd --at 0,0,0", "Hounsfield"),
        ("nan.nrrd --at 0,0,0", "not numbers"),
        ("4d.nii --at 0,0,0", "4D"),
        ("ct.nrrd --at 0,0,900", "outside the image"),
        ("ct.nrrd --at -4,-3,-2 --at 15,15,15", "no nodule at 15.0,15.0,15.0"),
        ("ct.nrrd --at 1,2", "three numbers"),
        ("ct.nrrd --at nan,0,0", "three numbers"),
        ("ct.nrrd --mask empty.nrrd", "is empty"),
        ("ct.nrrd --mask far.nrrd", "covers no voxel"),
        ("ct.nrrd --mask ct.nrrd", "not a mask"),
        ("ct.nrrd --mask mask.nrrd --solid-threshold 300", "must be from"),
        ("ct.nrrd --at 0,0,0 --model ct.nrrd", "not a LungWorkup model"),
        ("ct.nrrd --mask mask.nrrd --model nowhere", "no file or folder"),
    ],
)
def test_bad_input_gets_one_sentence_and_no_output(files, tmp_path, capfd, arguments, cause):
    assert main(["nodules", *arguments.split(), "--out", "out"]) != 0
    (line,) = capfd.readouterr().err.splitlines()
    assert cause in line
    assert not (tmp_path / "out").exists()


def test_results_never_replace_an_input(files, tmp_path, capsys):
    main(["nodules", "ct.nrrd", "--mask", "mask.nrrd", "--out", "."])
    assert main(["nodules", "ct.nrrd", "--mask", "nodules.seg.nrrd", "--out", str(tmp_path)]) != 0
    assert "overwrite the input" in capsys.readouterr().err


def test_a_full_disk_leaves_the_earlier_results_whole(files, tmp_path, monkeypatch):
    main(["nodules", "ct.nrrd", "--mask", "mask.nrrd", "--out", "out"])
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(folder, "report_html", full_disk)
    assert main(["nodules", "ct.nrrd", "--mask", "mask.nrrd", "--solid-threshold", "-200", "--out", "out"]) != 0
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


def test_users_text_stays_text_and_identifiers_stay_out(files, tmp_path):
    write_seg_nrrd([Segment("=1+1<script>", NODULE.mask(files))], files, tmp_path / "named.seg.nrrd")
    series = write_dicom(files, tmp_path / "series", ConvolutionKernel="@<img>")
    measure_nodules(series, mask="named.seg.nrrd", out="out")
    (row,) = table(tmp_path / "out")
    assert (row["nodule"], row["kernel"]) == ("'=1+1<script>", "'@<img>")
    assert not re.search("<script|<img", (tmp_path / "out" / "report.html").read_text(encoding="utf-8"))
    assert not any(re.search(b"Phantom|ID-4711", path.read_bytes()) for path in (tmp_path / "out").iterdir())
