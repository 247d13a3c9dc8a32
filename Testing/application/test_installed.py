"""The extension as it is installed: from the archive, and by CMake."""

import json
import re
import subprocess
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
from test_application import SLICER, pytestmark, run  # noqa: F401 (pytest reads the marks from this module)

from lungworkup import measure_nodules
from lungworkup.images.volume import Volume
from lungworkup.schema.demo import SOLID_AT
from Testing.builders import write_dicom
from tools.make_archive import ROOT, make_archive


def test_the_archive_installs_and_its_modules_work(chest, tmp_path, monkeypatch):
    part = chest.crop(np.s_[40:90, 60:170, 30:150])
    affine = part.affine.copy()
    affine[1, 0], affine[1, 3] = 0.3, affine[1, 3] - 0.3 * part.to_index(SOLID_AT)[0]
    series = write_dicom(Volume(part.array, affine), tmp_path / "tilted", skip=[2, 4, 6])

    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.chdir(tmp_path)
    run("the_archive_is_installed", make_archive(tmp_path), tmp_path, "--no-main-window", modules=[])
    installed = json.loads((tmp_path / "paths.json").read_text())
    run("the_installed_modules_pass_their_tests", series, tmp_path, modules=installed)

    (expected,) = measure_nodules(series, at=[SOLID_AT])
    found = json.loads((tmp_path / "values.json").read_text())
    assert found == pytest.approx(expected.findings.values, abs=1e-3)


def test_cmake_installs_the_archives_files(tmp_path):
    wrapper = Path(SLICER).resolve()
    launchers = [wrapper, *map(Path, re.findall(r"^exec (\S+)", wrapper.read_text(errors="ignore"), re.MULTILINE))]
    if not (build := next((path.parent for path in launchers if path.with_name("SlicerConfig.cmake").exists()), None)):
        pytest.skip("this Slicer is not a build tree")
    cache = (build / "CMakeCache.txt").read_text()
    cmake = re.search(r"^CMAKE_COMMAND:INTERNAL=(.*)", cache, re.MULTILINE)[1]
    # Slicer accepts only the compilers that built it, and one built without its superbuild must be told its libraries.
    setting = r"^(CMAKE_C(?:XX)?_COMPILER|CMAKE_PREFIX_PATH|(?!Slicer_)\w+_DIR):(?!STATIC|INTERNAL)\w+=(/.*)"
    options = [f"-D{name}={value}" for name, value in re.findall(setting, cache, re.MULTILINE)]
    for arguments in (
        [
            "-S",
            ROOT,
            "-B",
            tmp_path / "build",
            f"-DSlicer_DIR={build}",
            "-DCMAKE_BUILD_TYPE=Release",
            "-Wno-dev",
            *options,
        ],
        ["--build", tmp_path / "build"],
        ["--install", tmp_path / "build", "--prefix", tmp_path / "prefix"],
    ):
        subprocess.run([cmake, *arguments], check=True)
    files = [file for file in (tmp_path / "prefix").rglob("*") if file.is_file() and file.suffix != ".pyc"]
    installed = {file.relative_to(tmp_path / "prefix").as_posix() for file in files}
    assert installed == {name.partition("/")[2] for name in ZipFile(make_archive(tmp_path)).namelist()}
