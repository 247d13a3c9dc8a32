import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from lungworkup import Scan, extract_radiomics
from lungworkup.cli import main
from lungworkup.images.files import write_volume
from lungworkup.images.labelmaps import write_seg_nrrd
from lungworkup.images.masks import Segment, resample_mask
from lungworkup.images.phantom import Ellipsoid, scanned
from lungworkup.images.volume import Volume, axial_affine
from lungworkup.radiomics import table as feature_table
from lungworkup.radiomics.parameters import read_settings

LEFT, RIGHT = Ellipsoid((3, 0, 0), 11), Ellipsoid((-3, 1, 0), 9)
MEAN = "original_firstorder_Mean"


@pytest.fixture
def ct(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ct = scanned([LEFT, RIGHT], size_mm=40, spacing=(1.25, 0.8, 0.8))
    labels = np.where(resample_mask(LEFT.mask(ct), ct), 1, 3 * resample_mask(RIGHT.mask(ct), ct)).astype(np.uint8)
    volumes = {
        "ct.nrrd": ct,
        "mask.nrrd": ct.with_array(labels),
        "empty.nrrd": ct.with_array(0 * labels),
        "shifted.nrrd": Volume(labels, axial_affine(ct.spacing, ct.affine[:3, 3] + 0.01)),
        "far.nrrd": Volume(labels, axial_affine(ct.spacing, (500, 0, 0))),
        "nan.nrrd": ct.with_array(np.where(ct.array > 0, np.nan, ct.array)),
    }
    for name, volume in volumes.items():
        write_volume(volume, Path(name))
    return ct


def run(*arguments, parameters=None):
    if parameters is not None:
        Path("params.yaml").write_text(parameters, encoding="utf-8")
        arguments += ("--params", "params.yaml")
    return main(["radiomics", "--out", "out/features.csv", *arguments])


def table(*arguments, parameters=None):
    assert run(*arguments, parameters=parameters) == 0
    with Path("out/features.csv").open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def assert_refused(status, capsys, words):
    error = capsys.readouterr().err
    assert (status, error.count("\n")) == (2, 1)
    assert words in error
    assert not list(Path().glob("out/*"))


def test_the_table_has_the_functions_values_at_full_precision(ct):
    lines = table("ct.nrrd", "mask.nrrd", "--region", "nodule", "--region", "shell", "--shell-mm", "3")
    rows = extract_radiomics("ct.nrrd", "mask.nrrd", regions=["nodule", "shell"], shell_mm=3)
    assert [(line["segment"], line["region"]) for line in lines] == [
        (segment, region) for segment in ("Label 1", "Label 3") for region in ("nodule", "shell")
    ]
    for line, row in zip(lines, rows, strict=True):
        assert {name: float(line[name]) for name in row.values} == row.values
    assert lines[0]["diagnostics_Configuration_ShellMm"] == "3.0"
    assert lines[0]["diagnostics_Versions_Numpy"] == np.__version__


def test_overlapping_segments_each_get_their_own_values_and_names_stay_text(ct):
    segments = [Segment("=1+1", LEFT.mask(ct)), Segment("右肺", RIGHT.mask(ct))]
    write_seg_nrrd(segments, ct, Path("both.seg.nrrd"))
    lines = table("ct.nrrd", "both.seg.nrrd")
    assert [line["segment"] for line in lines] == ["'=1+1", "右肺"]
    assert [float(line[MEAN]) for line in lines] == [extract_radiomics("ct.nrrd", [one])[0][MEAN] for one in segments]


@pytest.mark.parametrize(
    "parameters",
    [
        None,
        "setting: {binCount: 8, label: 3, resegmentRange: [-200]}\nimageType: {LoG: {sigma: [2]}, Wavelet: }",
        "setting: {force2D: true, distances: [2]}\nimageType: {LBP2D: {force2D: false}, Wavelet: {level: 2}}",
    ],
)
def test_the_recorded_parameters_repeat_the_table(ct, parameters):
    lines = table("ct.nrrd", "mask.nrrd", parameters=parameters)
    assert table("ct.nrrd", "mask.nrrd", parameters=lines[0]["diagnostics_Configuration_Parameters"]) == lines


def test_a_layer_of_overlapping_segments_keeps_its_names(ct, capsys):
    write_seg_nrrd([Segment("First", LEFT.mask(ct)), Segment("Second", RIGHT.mask(ct))], ct, Path("both.seg.nrrd"))
    assert_refused(run("ct.nrrd", "both.seg.nrrd", parameters="setting: {label_channel: 2}"), capsys, "only 0 to 1")
    (line,) = table("ct.nrrd", "both.seg.nrrd", parameters="setting: {label_channel: 1}")
    assert line["segment"] == "Second"


def test_a_file_chooses_the_label_the_features_and_whether_to_record_anything(ct):
    parameters = "\ufeffsetting:\r\n  label: 3\r\n  additionalInfo: false\r\nfeatureClass:\r\n  firstorder: [Mean]\r\n"
    (line,) = table("ct.nrrd", "mask.nrrd", parameters=parameters)
    assert list(line) == ["segment", "region", "not_measured", MEAN]
    assert line["segment"] == "Label 3"


def test_an_empty_value_is_an_empty_cell_with_its_reason(ct):
    line = table("ct.nrrd", "mask.nrrd", parameters="setting: {resegmentRange: [900, 999]}")[0]
    assert (line[MEAN], line["not_measured"]) == ("", "no voxel is within resegmentRange")


@pytest.mark.parametrize(
    "setting", ["correctMask: true", "geometryTolerance: 2e-2", "resampledPixelSpacing: [1, 1, 1]"]
)
def test_a_mask_on_a_slightly_different_grid_can_be_accepted(ct, setting):
    shifted, exact = (
        table("ct.nrrd", mask, parameters=f"setting:\n  {setting}") for mask in ("shifted.nrrd", "mask.nrrd")
    )
    assert shifted == exact


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ("voxelSetting: {kernelRadius: 2}", "voxel maps"),
        ("setting: {force2Ddimension: 3}", "from 0 to 2"),
        ("setting: {distances: []}", "distances must be"),
        ("setting: {weightingNorm: [1]}", "manhattan"),
        ("setting: {interpolator: 11}", "sitkBSpline"),
        ("setting: {binwidth: 5}", "'binwidth'"),
        ("settings: {binWidth: 2}", "'settings'"),
        ("a: &a [*a]", "aliases"),
        ("a0: &a0 {k: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(40)), "aliases"),
        ("imageType: {LBP3D: {}}", "LBP3D"),
        ("imageType: {Gabor: {}}", "'Gabor'"),
        ("imageType: {Wavelet: {level: 0}}", "level must be"),
        ("imageType: {Original: {label: 3}}", "label of its own"),
        ("imageType: {LoG: {}}\nfeatureClass: {glcm: }", "needs the setting sigma"),
        ("imageType: [Original]", "imageType must hold"),
        ("featureClass: {shape2D: }", "shape2D needs force2D"),
        ("featureClass: {glcm: [Homogeneity]}", "no feature 'Homogeneity'"),
        ("featureClass: {glcm: Contrast}", "list of names"),
        ("setting: {binWidth: 0}", "binWidth must be"),
        ("setting: {binWidth: .nan}", "binWidth must be"),
        ("setting: {binWidth: '25'}", "binWidth must be"),
        ("setting: {binWidth: 0.001}", "grey levels"),
        ("setting: {padDistance: true}", "padDistance must be"),
        ("setting: {interpolator: cubic}", "sitkBSpline"),
        ("setting: {resampledPixelSpacing: [1, 1]}", "three spacings"),
        ("setting: {resampledPixelSpacing: [0.01, 0.01, 0.01]}", "the limit"),
        ("setting: {resampledPixelSpacing: [1e-320, 1, 1]}", "three spacings"),
        ("setting: {label: 2}", "only 1, 3"),
        ("setting:\n\tbinWidth: 5", "not valid YAML at line 2"),
        ("setting: {binWidth: 5, binWidth: 6}", "not valid YAML"),
        ("!!python/object/apply:os.getcwd []", "not valid YAML"),
        ("", "not a parameter file"),
    ],
)
def test_bad_parameters_are_refused_by_name(ct, capsys, parameters, words):
    assert_refused(run("ct.nrrd", "mask.nrrd", parameters=parameters), capsys, words)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("none.nrrd mask.nrrd", "no file"),
        ("ct.nrrd mask.nrrd --params none.yaml", "no file"),
        ("ct.nrrd mask.nrrd --params mask.nrrd", "not valid YAML"),
        ("mask.nrrd ct.nrrd", "is not a mask"),
        ("ct.nrrd empty.nrrd", "is empty"),
        ("ct.nrrd far.nrrd", "another scan"),
        ("nan.nrrd mask.nrrd", "not numbers"),
        ("ct.nrrd mask.nrrd --shell-mm nan", "The shell"),
        ("ct.nrrd mask.nrrd --region rim", "invalid choice"),
        ("ct.nrrd mask.nrrd --out mask.nrrd", "overwrite the input"),
        ("ct.nrrd mask.nrrd --out far.nrrd", "end in .csv"),
        ("ct.nrrd mask.nrrd --out .", "is a folder"),
        ("ct.nrrd mask.nrrd --out ct.nrrd/features.csv", "cannot be written"),
    ],
)
def test_bad_input_gets_one_sentence_and_no_output(ct, capsys, arguments, words):
    assert_refused(run(*arguments.split()), capsys, words)


def test_a_mask_off_the_grid_is_refused_where_pyradiomics_refuses_it(ct, capsys):
    assert_refused(run("ct.nrrd", "shifted.nrrd", parameters="setting: {correctMask: false}"), capsys, "correctMask")


def test_the_other_engine_is_refused_where_it_is_not_installed(ct, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "radiomics.featureextractor", None)
    assert_refused(run("ct.nrrd", "mask.nrrd", "--engine", "pyradiomics"), capsys, "not installed")


def test_a_failure_while_writing_leaves_the_earlier_table(ct, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    table("ct.nrrd", "mask.nrrd")
    before = Path("out/features.csv").read_bytes()
    monkeypatch.setattr(feature_table, "write_rows", full_disk)
    assert run("ct.nrrd", "mask.nrrd") == 2
    assert [path.read_bytes() for path in Path("out").glob("[!.]*")] == [before]


def test_spelling_out_a_default_changes_nothing():
    plain = {"setting": {"binWidth": 20}, "imageType": {"Wavelet": {}}}
    defaults = {"weightingNorm": None, "force2D": False, "force2Ddimension": 0, "distances": [1], "gldm_a": 0}
    spelt_out = {"setting": {"binWidth": 20, **defaults}, "imageType": {"Wavelet": {"level": 1, "start_level": 0}}}
    assert read_settings(spelt_out) == read_settings(plain)


def test_a_segment_is_chosen_by_name_and_the_rows_are_a_dataframe(ct):
    write_seg_nrrd([Segment("First", LEFT.mask(ct)), Segment("Second", RIGHT.mask(ct))], ct, Path("both.seg.nrrd"))
    (line,) = table("ct.nrrd", "both.seg.nrrd", "--segment", "second")
    frame = extract_radiomics("ct.nrrd", "both.seg.nrrd", segment="Second").to_dataframe()
    assert list(frame.columns) == list(line)
    assert (frame["segment"].tolist(), frame[MEAN].tolist()) == (["Second"], [float(line[MEAN])])


def test_a_file_of_the_users_with_the_tables_name_is_kept(ct):
    Path("out").mkdir()
    Path("out/features.csv").write_text("my own table")
    table("ct.nrrd", "mask.nrrd")
    assert Path("out/features-kept-1.csv").read_text() == "my own table"


@pytest.mark.parametrize("degrees", [-25, 12])
def test_a_tilted_gantry_changes_neither_shape_nor_values(degrees):
    affine = axial_affine([1.0, 0.7, 0.7], (-20, -20, -20))
    affine[1, 0] = np.tan(np.radians(degrees))
    places = Volume(np.empty((40, 60, 60)), affine).to_physical(np.moveaxis(np.indices((40, 60, 60)), 0, -1))
    inside = np.linalg.norm(places - places[20, 30, 30], axis=-1) <= 9
    hu = np.where(inside, np.random.default_rng(0).integers(0, 80, inside.shape), -850).astype(np.int16)
    (row,) = extract_radiomics(Scan(Volume(hu, affine)), [Segment("Ball", Volume(inside, affine))], params={})
    assert row["original_shape_VoxelVolume"] == pytest.approx(inside.sum() * 0.7**2)
    assert row["original_shape_Flatness"] > 0.95
    assert row[MEAN] == pytest.approx(hu[inside].mean())


def test_neither_torch_nor_pyradiomics_is_imported(ct):
    script = "import sys, lungworkup as l; l.extract_radiomics('ct.nrrd', 'mask.nrrd'); print(*sys.modules)"
    root = str(Path(__file__).parents[2])
    modules = subprocess.check_output([sys.executable, "-c", f"import sys; sys.path.insert(0, {root!r}); {script}"])
    assert {b"pywt", b"torch", b"radiomics"} & set(modules.split()) == {b"pywt"}
