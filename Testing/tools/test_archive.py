import subprocess
import tomllib
from fnmatch import fnmatch
from pathlib import Path
from zipfile import ZipFile

import pytest

from tools.make_archive import ROOT, SHARED, make_archive, shipped_files


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_no_file_of_a_module_or_package_is_left_behind():
    modules = [entry.parent.name for entry in ROOT.glob("*/*.py") if entry.stem == entry.parent.name]
    tracked = subprocess.check_output(["git", "ls-files", *modules, *SHARED], cwd=ROOT, text=True).splitlines()
    needed = {ROOT / name for name in tracked if Path(name).name not in ("CMakeLists.txt", "py.typed")}
    assert needed - set(shipped_files().values()) == set()


def test_the_wheel_takes_the_same_files_of_the_core():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    patterns = ["*.py", *settings["tool"]["setuptools"]["package-data"]["*"]]
    core = [name for name in shipped_files() if name.startswith("lungworkup/")]
    assert [name for name in core if not any(fnmatch(name, f"*/{pattern}") for pattern in patterns)] == []


def test_macos_gets_the_same_files_inside_its_bundle(tmp_path):
    usual, macos = (ZipFile(make_archive(tmp_path, "5.13", revision)).namelist() for revision in (None, 34700))
    bundle = "LungWorkup-{}-macos-34700/Slicer.app/Contents/Extensions-34700/LungWorkup/"
    top = usual[0].partition("/")[0]
    assert macos == [name.replace(f"{top}/", bundle.format(top.removeprefix("LungWorkup-"))) for name in usual]
    assert f"{top}/share/Slicer-5.13/LungWorkup.s4ext" in usual
