import os
import sys
import time
from pathlib import PureWindowsPath

from LungWorkupLib.process.child_process import ChildProcess
from LungWorkupLib.process.packages import pip_folders

LONGEST_FOLDER_ON_WINDOWS, DEEPEST_FOLDER_OF_TORCH = 247, 156


def test_torch_unpacks_within_the_limit_of_windows_for_the_longest_account_name():
    folder = PureWindowsPath("C:/Users", "n" * 20, "AppData/Local/LungWorkup/0123abcd")
    folders = pip_folders(folder)
    for top in (folders["PIP_TARGET"], PureWindowsPath(folders["TMPDIR"], "pip-target-12345678/lib/python")):
        assert len(f"{top}\\") + DEEPEST_FOLDER_OF_TORCH <= LONGEST_FOLDER_ON_WINDOWS


def test_a_child_is_in_utf8_mode_whatever_the_locale():
    environment = os.environ | {"PYTHONUTF8": "0", "PYTHONIOENCODING": "cp1252"}
    child = ChildProcess([sys.executable, "-c", "import sys; print(sys.flags.utf8_mode, '\\u80ba')"], environment)
    while child.exit_code is None:
        time.sleep(0.01)
    assert child.new_lines() == ["1 肺"]
    child.stop()
