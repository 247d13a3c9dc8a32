"""The panel in the real Slicer. The steps are in scenarios.py, which runs there."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lungworkup import measure_nodules
from lungworkup.schema.demo import CLICKS, PART_SOLID_AT

SLICER = os.environ.get("SLICER_EXECUTABLE") or shutil.which("Slicer")
NEEDS_XVFB = sys.platform == "linux" and not os.environ.get("DISPLAY")
HERE = Path(__file__).parent
MODULES = [entry.stem for entry in HERE.parents[1].glob("*/*.py") if entry.stem == entry.parent.name]

pytestmark = [
    pytest.mark.skipif(not SLICER, reason="Slicer is not on PATH, and SLICER_EXECUTABLE is not set"),
    pytest.mark.skipif(NEEDS_XVFB and not shutil.which("xvfb-run"), reason="there is no display and no xvfb-run"),
]


def run(scenario, ct, out, *options, python=sys.executable, modules=MODULES):
    """Several scenarios, separated by spaces, share a start."""
    screen = ["xvfb-run", "-a", "-s", "-screen 0 1920x1080x24"] if NEEDS_XVFB else []
    module = ["--additional-module-paths", *(HERE.parents[1] / name for name in modules)] if modules else []
    script = ["--python-script", HERE / "run_scenario.py"]
    environment = {
        "SCENARIO": scenario,
        "SCENARIO_CT": str(ct),
        "SCENARIO_OUT": str(out),
        "LUNGWORKUP_PYTHON": python,
        "XDG_DATA_HOME": str(out / "data"),
        "XDG_CONFIG_HOME": str(out / "config"),
        "XDG_CACHE_HOME": str(out / "cache"),
    }
    result = subprocess.run(
        [*screen, SLICER, "--no-splash", "--disable-settings", "--ignore-slicerrc", *options, *module, *script],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
        check=False,
    )
    assert "Scenario passed" in result.stdout, result.stdout
    # An error in a slot or observer is only printed.
    assert not re.search(r"(NoduleRisk|PleuraFindings|BoneMetSeg|LungStudy|LungWorkup)Lib", result.stdout), (
        result.stdout
    )
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize(
    "scenario",
    [
        "clicking_lists_nodules_and_selecting_jumps corrections_change_the_numbers_and_survive_saving",
        pytest.param(
            "the_window_lives_on_and_work_can_be_cancelled",
            marks=pytest.mark.skipif(sys.platform == "win32", reason="the worker is frozen with a POSIX signal"),
        ),
    ],
)
def test_panel(scenario, chest_file, tmp_path):
    run(scenario, chest_file, tmp_path)


def test_outlines_are_taken_from_the_command_lines_file(chest_file, tmp_path):
    measure_nodules(chest_file, at=CLICKS, out=tmp_path)
    run("outlines_are_taken_from_a_segmentation_and_exported", chest_file, tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a test move the packages' folder")
def test_nothing_is_installed_without_consent(chest_file, tmp_path):
    run("declining_the_installation_installs_nothing", chest_file, tmp_path, python="")


def test_a_script_without_a_main_window_gets_the_librarys_numbers(chest_file, tmp_path):
    run("a_script_needs_no_main_window", chest_file, tmp_path, "--no-main-window")
    (expected,) = measure_nodules(chest_file, at=[PART_SOLID_AT])
    assert json.loads((tmp_path / "values.json").read_text()) == pytest.approx(expected.findings.values)


def test_the_panel_and_the_command_line_agree_on_a_real_series(data, tmp_path):
    series = data / "series" / "LIDC-IDRI-0001" / "CT"
    run("a_real_dicom_series_is_clicked", series, tmp_path)
    (expected,) = measure_nodules(series, at=[json.loads((tmp_path / "point.json").read_text())])
    assert json.loads((tmp_path / "values.json").read_text()) == pytest.approx(expected.findings.values)
    assert json.loads((tmp_path / "pleura.json").read_text()) == pytest.approx(expected.pleura.values)


def test_pleural_corrections_survive_saving_and_reach_the_command_line(tented_files, tmp_path):
    ct, mask = tented_files
    measure_nodules(ct, mask=mask, out=tmp_path)
    run("tags_and_the_surface_are_the_readers pleural_findings_are_corrected_and_survive_saving", ct, tmp_path)
    (nodule,) = measure_nodules(ct, mask=tmp_path / "exported" / "nodules.seg.nrrd")
    assert set(nodule.pleura.set_by_reader) == {"bridge_tag_sign", "indentation_chord_mm", "pif"}
