"""DICOM SEG and SR, the paragraph, and that nothing else tells who the patient is."""

import shutil
import subprocess
from dataclasses import replace

import highdicom as hd
import numpy as np
import pydicom
import pytest

from lungworkup import InputError, measure_nodules, read_ct, run_batch
from lungworkup.cli import main
from lungworkup.images.masks import Segment, dice
from lungworkup.images.phantom import Ellipsoid, scanned
from lungworkup.images.read import read_segments
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume, axial_affine
from lungworkup.report.dicom import write_dicom as write_dicom_results
from lungworkup.report.dicom.codes import STANDARD, own_code
from lungworkup.report.paragraph import paragraph
from Testing.builders import reordered, write_dicom

SHAPES = {
    "Nodule 1": Ellipsoid((-12, 5, -11), (8, 6, 7)),
    "結節 \\ <b>" + "é" * 40: Ellipsoid((9, -4, 10), (20, 16, 16), -580),
}
IDENTIFIERS = {
    "PatientName": "Müllerová^Zdeňka",
    "PatientID": "MRN7731905",
    "PatientBirthDate": "19470312",
    "AccessionNumber": "ACC550021",
    "StudyDate": "20230817",
    "InstitutionName": "Saint Elsewhere",
    "SeriesDescription": "Thorax Zdenka",
    "StudyInstanceUID": "1.2.826.0.1.3680043.8.498.99173",
    "SeriesInstanceUID": "1.2.826.0.1.3680043.8.498.99174",
    "FrameOfReferenceUID": "1.2.826.0.1.3680043.8.498.99175",
}
needs_dciodvfy = pytest.mark.skipif(not shutil.which("dciodvfy"), reason="dciodvfy, of dicom3tools, is not on PATH")


@pytest.fixture(scope="module")
def ct():
    return scanned(
        [*SHAPES.values(), Ellipsoid((9, -4, 10), (8, 8, 8))], size_mm=(50, 45, 56), spacing=(1.25, 0.7, 0.8)
    )


def exported(ct, tmp_path, **fields):
    folder = write_dicom(ct, tmp_path / "Zdenka_MRN7731905", SpecificCharacterSet="ISO_IR 101", **IDENTIFIERS, **fields)
    outlines = [Segment(name, shape.mask(ct)) for name, shape in SHAPES.items()]
    return folder, measure_nodules(folder, mask=outlines, out=tmp_path / "out", dicom=True, cancer=True)


@pytest.fixture(scope="module")
def case(ct, tmp_path_factory):
    folder, nodules = exported(ct, tmp_path_factory.mktemp("export"))
    return folder, folder.parent / "out", nodules


@pytest.fixture(scope="module")
def real_case(data, tmp_path_factory):
    folder, out = data / "series" / "LIDC-IDRI-0001", tmp_path_factory.mktemp("real")
    return folder / "CT", out, measure_nodules(folder / "CT", mask=min((folder / "SEG").iterdir()), out=out, dicom=True)


@needs_dciodvfy
@pytest.mark.parametrize("which", ["case", "real_case"])
@pytest.mark.parametrize("name", ["nodules.seg.dcm", "nodules.sr.dcm"])
def test_dciodvfy_finds_no_error(which, name, request):
    _, out, _ = request.getfixturevalue(which)
    said = subprocess.run(["dciodvfy", out / name], capture_output=True, check=False).stderr.decode(errors="replace")
    assert {"Segmentation", "EnhancedSR"} & set(said.splitlines())
    assert [line for line in said.splitlines() if "Error" in line] == []


@pytest.mark.parametrize("which", ["case", "real_case"])
def test_the_seg_reads_back_to_the_same_masks_and_numbers(which, request):
    folder, out, nodules = request.getfixturevalue(which)
    again = measure_nodules(folder, mask=out / "nodules.seg.dcm", pleura=False, predictions=False)
    for nodule, read in zip(nodules, again, strict=True):
        assert dice(nodule.segment.mask, read.segment.mask) == 1
        assert read.findings.values == pytest.approx(nodule.findings.values)


@pytest.mark.parametrize("which", ["case", "real_case"])
def test_the_sr_reads_back_to_the_same_numbers_and_refers_to_the_seg_and_the_ct(which, request):
    folder, out, nodules = request.getfixturevalue(which)
    seg, report = hd.seg.segread(out / "nodules.seg.dcm"), hd.sr.srread(out / "nodules.sr.dcm")
    source = pydicom.dcmread(next(folder.iterdir()))
    assert report.ContentTemplateSequence[0].TemplateIdentifier == "1500"
    for keyword in ("StudyInstanceUID", "PatientID", "PatientName"):
        assert seg[keyword].value == report[keyword].value == source[keyword].value
    assert seg.ReferencedSeriesSequence[0].SeriesInstanceUID == source.SeriesInstanceUID
    column = {STANDARD.get(name, own_code(name, name)).value: name for name in nodules[0].values}
    assert len(column) == len(nodules[0].values)
    for nodule, group in zip(nodules, report.content.get_volumetric_roi_measurement_groups(), strict=True):
        items = hd.sr.utils.find_content_items(group[0], value_type="NUM", recursive=True)
        numbers = {column[item.name.value]: item.value for item in items}
        assert numbers.keys() >= {"long_axis_mm", "volume_mm3", "mass_mg", "ctr", "pleural_distance_mm"} - set(
            nodule.missing
        )
        assert numbers == {name: nodule[name] for name in numbers}
        assert group.referenced_segment[0].referenced_sop_instance_uid == seg.SOPInstanceUID
        (number,) = group.referenced_segment[0].referenced_segment_numbers
        assert group.tracking_uid == seg.get_segment_description(number).tracking_uid


def test_every_group_lists_the_same_numbers_in_the_same_order(case, tmp_path):
    folder, _, nodules = case
    write_dicom_results(read_ct(folder), [replace(nodules[0], signs=None), nodules[1]], tmp_path)
    groups = hd.sr.srread(tmp_path / "nodules.sr.dcm").content.get_volumetric_roi_measurement_groups()
    first, second = ([measurement.name.value for measurement in group.get_measurements()] for group in groups)
    assert first == second
    items = hd.sr.utils.find_content_items(groups[1][0], value_type="NUM", recursive=True)
    numbers = {item.name.value: item.value for item in items}
    for name in ("calcification_score", "malignancy_suspicion"):
        assert numbers[own_code(name, name).value] == nodules[1][name]


def exported_again(nodules, scan, out):
    """The SEG and SR of the same nodules from other DICOM files, checked to lie on them."""
    write_dicom_results(scan, nodules, out)
    read = read_segments(out / "nodules.seg.dcm", scan)
    assert [dice(nodule.segment.mask, again.mask) for nodule, again in zip(nodules, read, strict=True)] == [1, 1]
    return [pydicom.dcmread(out / name) for name in ("nodules.seg.dcm", "nodules.sr.dcm")]


@pytest.mark.parametrize(
    ("character_set", "name"),
    [
        (["ISO 2022 IR 13", "ISO 2022 IR 87"], "ﾔﾏﾀﾞ^ﾀﾛｳ=山田^太郎=やまだ^たろう"),
        (["", "ISO 2022 IR 149"], "Hong^Gildong=洪^吉洞=홍^길동"),
        ("GB18030", "Wang^XiaoDong=王^小东"),
        ("GBK", "王^小东"),
        ("ISO_IR 144", "Иванов^Иван"),
    ],
)
def test_a_name_survives_in_any_character_set(ct, case, character_set, name, tmp_path):
    fields = {"SpecificCharacterSet": character_set, "PatientName": name, "StudyDescription": name[-2:]}
    for dataset in exported_again(case[2], read_ct(write_dicom(ct, tmp_path / "ct", **fields)), tmp_path):
        assert (str(dataset.PatientName), dataset.StudyDescription) == (name, name[-2:])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("given", "written"),
    [
        (("Female", "1947-03-12", "2023.08.17", "12:30:45"), ("F", "19470312", "20230817", "123045")),
        (("U", "00000000", "anonymous", "256161"), ("", "", "", "")),
    ],
)
def test_an_odd_sex_date_or_time_is_put_right_or_left_empty(ct, case, given, written, tmp_path):
    keywords = ("PatientSex", "PatientBirthDate", "StudyDate", "StudyTime")
    folder = write_dicom(ct, tmp_path / "ct", **dict(zip(keywords, given, strict=True)), PatientWeight="70.5")
    for file in folder.iterdir():
        file.write_bytes(file.read_bytes().replace(b"DS\x04\x0070.5", b"DS\x04\x0070,5"))
    for dataset in exported_again(case[2], read_ct(folder), tmp_path):
        assert tuple(dataset.get(keyword) for keyword in keywords) == written
        assert "PatientWeight" not in dataset


def test_orientations_that_differ_by_rounding_are_one(case, tmp_path):
    folder = shutil.copytree(case[0], tmp_path / "ct")
    for file in sorted(folder.iterdir())[::2]:
        image = pydicom.dcmread(file)
        image.ImageOrientationPatient[1] = "0.000001"
        image.save_as(file)
    exported_again(case[2], read_ct(folder), tmp_path)


def tilted(ct):
    affine = ct.affine.copy()
    affine[1, 0] = 0.3
    return Volume(ct.array, affine)


@pytest.mark.parametrize("stored", ["reordered", "reordered again", "tilted", "with a slice missing"])
def test_the_seg_lies_on_the_ct_however_that_was_stored(ct, stored, tmp_path):
    volume = (
        tilted(ct)
        if stored == "tilted"
        else reordered(ct, np.random.default_rng(len(stored)))
        if "reord" in stored
        else ct
    )
    folder, nodules = exported(volume, tmp_path, skip=[21] if "missing" in stored else [])
    again = measure_nodules(folder, mask=tmp_path / "out" / "nodules.seg.dcm", pleura=False, predictions=False)
    assert [dice(a.segment.mask, b.segment.mask) for a, b in zip(nodules, again, strict=True)] == [1, 1]


def item(**fields):
    dataset = pydicom.Dataset()
    dataset.update(fields)
    return [dataset]


@pytest.mark.parametrize(("is_enhanced", "files"), [(True, 1), (True, 2), (False, 1)])
def test_a_multi_frame_ct_is_referred_to_by_frame(case, is_enhanced, files, tmp_path):
    folder, _, nodules = case
    images = sorted(map(pydicom.dcmread, folder.iterdir()), key=lambda image: image.ImagePositionPatient[2])
    (tmp_path / "ct").mkdir()
    positions = {}
    for part in np.array_split(np.arange(len(images)), files):
        frames = [images[index] for index in part]
        image = pydicom.dcmread(frames[0].filename)
        image.SpacingBetweenSlices = image.SliceThickness
        if is_enhanced:
            image.SharedFunctionalGroupsSequence = item(
                PlaneOrientationSequence=item(ImageOrientationPatient=image.ImageOrientationPatient),
                PixelMeasuresSequence=item(PixelSpacing=image.PixelSpacing, SliceThickness=image.SliceThickness),
                PixelValueTransformationSequence=item(RescaleIntercept=-1024, RescaleSlope=1, RescaleType="HU"),
            )
            image.PerFrameFunctionalGroupsSequence = [
                item(PlanePositionSequence=item(ImagePositionPatient=frame.ImagePositionPatient))[0] for frame in frames
            ]
            for name in ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing", "SliceThickness"):
                del image[name]
            image.SOPClassUID = pydicom.uid.EnhancedCTImageStorage
        image.set_pixel_data(np.stack([frame.pixel_array for frame in frames]), "MONOCHROME2", 16)
        image.save_as(tmp_path / "ct" / str(part[0]), enforce_file_format=True)
        positions |= {(image.SOPInstanceUID, n): frame.ImagePositionPatient for n, frame in enumerate(frames, 1)}
    seg, _ = exported_again(nodules, read_ct(tmp_path / "ct"), tmp_path)
    for frame in seg.PerFrameFunctionalGroupsSequence:
        source = frame.DerivationImageSequence[0].SourceImageSequence[0]
        position = positions[source.ReferencedSOPInstanceUID, source.ReferencedFrameNumber]
        assert list(frame.PlanePositionSequence[0].ImagePositionPatient) == pytest.approx(list(position))
    listed = [one.ReferencedSOPInstanceUID for one in seg.ReferencedSeriesSequence[0].ReferencedInstanceSequence]
    assert sorted(listed) == sorted({uid for uid, _ in positions})


def test_a_ct_that_is_not_dicom_or_has_been_moved_is_refused(ct, case, tmp_path):
    folder, _, nodules = case
    scan, moved = read_ct(folder), ct.affine.copy()
    moved[0, 3] += 2
    options = {"mask": [nodules[0].segment], "out": tmp_path, "dicom": True, "predictions": False}
    with pytest.raises(InputError, match="not read from any"):
        measure_nodules(Scan(ct), **options)
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(InputError, match=r"without DICOM.*moved"):
        measure_nodules(Scan(Volume(ct.array, moved), files=scan.files), **options)
    assert (tmp_path / "report.html").exists()
    assert list(tmp_path.glob("*.dcm")) == []


@pytest.mark.parametrize("dicom", [True, False])
def test_a_seg_that_is_the_input_is_not_overwritten(case, dicom, tmp_path):
    folder, out, _ = case
    shutil.copytree(out, tmp_path / "out", ignore=shutil.ignore_patterns("nodules.seg.nrrd"))
    with pytest.raises(InputError, match="overwrite the input"):
        measure_nodules(folder, mask=tmp_path / "out" / "nodules.seg.dcm", out=tmp_path / "out", dicom=dicom)


def test_a_rerun_leaves_no_earlier_dicom_beside_its_report_and_keeps_the_users_files(case, tmp_path):
    folder, earlier, nodules = case
    out, plain = shutil.copytree(earlier, tmp_path / "out"), ["nodules.csv", "nodules.seg.nrrd", "report.html"]
    (out / "notes.txt").write_text("mine")
    measure_nodules(folder, mask=[nodules[0].segment], out=out, predictions=False)
    assert sorted(file.name for file in out.glob("[!.]*")) == sorted([*plain, "notes.txt"])
    (out / "nodules.seg.dcm").write_text("converted by the user")
    measure_nodules(folder, mask=[nodules[0].segment], out=out, predictions=False)
    assert (out / "nodules.seg.dcm").read_text() == "converted by the user"


def test_only_the_dicom_objects_tell_who_the_patient_is(case, tmp_path, capsys):
    folder, out, _ = case
    mask, quick = str(out / "nodules.seg.dcm"), "--no-predictions"
    assert main(["nodules", str(folder), "--mask", mask, quick, "--out", str(tmp_path / "nodules")]) == 0
    assert main(["radiomics", str(folder), mask, "--out", str(tmp_path / "features.csv")]) == 0
    both = [str(folder), str(folder), "--mask", mask, "--prior-mask", mask, "--days", "90", quick]
    assert main(["follow-up", *both, "--out", str(tmp_path / "follow-up")]) == 0
    files = [file for file in (*out.iterdir(), *tmp_path.rglob("*")) if file.is_file() and file.suffix != ".dcm"]
    assert len(files) >= 12
    written = b"".join(file.read_bytes() for file in files) + capsys.readouterr().out.encode()
    words = [*IDENTIFIERS.values(), "Müllerová", "Zdeňka", "Zdenka", "2023-08-17"]
    assert [word for word in words if word.encode() in written] == []


def test_a_title_is_given_when_asked_for(case, tmp_path):
    folder, _, nodules = case
    measure_nodules(folder, mask=[nodules[0].segment], out=tmp_path, title="Case <7>", predictions=False)
    assert "Case &lt;7&gt;" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_paragraph_gives_a_cancers_sizes_as_clinical_t_reads_them(case):
    _, out, nodules = case
    small, large = sorted(paragraph(nodules).splitlines()[1:3])
    assert small.startswith("Nodule 1: solid nodule (image 29), 7.")
    assert "Clinical T: cT1a." in paragraph(nodules)
    assert "part-solid nodule" in large
    assert ", 20.0 x 16.2 mm" in large
    assert "with a solid part of 8.2 mm" in large
    page = (out / "report.html").read_text(encoding="utf-8")
    assert small in page
    assert "結節 \\ <b>" not in page


def test_a_batch_asks_for_a_series_without_writing_its_uid(tmp_path):
    ct = Volume(np.zeros((3, 8, 8), np.int16), axial_affine((1, 1, 1)))
    for year in (2019, 2020):
        write_dicom(ct, tmp_path / "P1" / str(year), SeriesInstanceUID=f"1.2.840.{year}0131")
    (case,) = run_batch(tmp_path, out=tmp_path / "out", workers=1).cases
    assert "2 CT series, so choose one in a column 'series'" in case.failure
    assert not any("1.2.840" in file.read_text("utf-8") for file in (tmp_path / "out").iterdir())
