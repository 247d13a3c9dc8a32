"""The application's one worker, and the settings that choose its Python and model."""

import os
import shutil
import time
from functools import cache
from pathlib import Path

import qt
import slicer

from LungWorkupLib.packages import Installation, packages_folder
from LungWorkupLib.worker_client import Python, WorkerClient, WorkerError

PYTHON_SETTING, MODEL_SETTING = "LungWorkup/Python", "LungWorkup/Segmenter"
PYTHON_VARIABLE = "LUNGWORKUP_PYTHON"


def setting(key: str) -> str:
    return str(qt.QSettings().value(key, "") or "")


def set_setting(key: str, value: str) -> None:
    qt.QSettings().setValue(key, value)


def own_packages() -> Path:
    return packages_folder(
        Path(qt.QStandardPaths.writableLocation(qt.QStandardPaths.GenericDataLocation), "LungWorkup")
    )


def packages_are_missing() -> bool:
    return not _chosen_python() and not own_packages().exists()


def start_installation() -> Installation:
    return Installation(_python_slicer(), own_packages())


def install_packages() -> None:
    """For scripts: installs what is missing without asking, and returns when it is done."""
    if packages_are_missing():
        installation = start_installation()
        while not installation.poll():
            time.sleep(0.1)


@cache
def shared_worker() -> WorkerClient:
    worker = WorkerClient(_python)
    slicer.app.aboutToQuit.connect(worker.stop)
    return worker


def _chosen_python() -> str:
    return os.environ.get(PYTHON_VARIABLE) or setting(PYTHON_SETTING)


def _python() -> Python:
    if chosen := _chosen_python():
        return Python(chosen, environment=slicer.util.startupEnvironment())
    if packages_are_missing():
        raise WorkerError("LungWorkup's packages are missing: call LungWorkupLib.application.install_packages() once.")
    return Python(_python_slicer(), [own_packages()])


def _python_slicer() -> str:
    if path := shutil.which("PythonSlicer"):
        return path
    raise WorkerError("This Slicer has no PythonSlicer, so choose a Python under Settings.")
