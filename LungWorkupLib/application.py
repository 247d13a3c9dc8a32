"""The application's one worker, and the settings that choose its Python and model."""

import os
import shutil
import time
from functools import cache
from pathlib import Path

import qt
import slicer

from LungWorkupLib.process.packages import (
    RESEARCH_REQUIREMENTS,
    Installation,
    packages_folder,
    research_folder,
    versions_in,
)
from LungWorkupLib.process.worker_client import Python, WorkerClient, WorkerError

PYTHON_SETTING, MODEL_SETTING = "LungWorkup/Python", "LungWorkup/Segmenter"
DETECTOR_SETTING, RISK_MODEL_SETTING = "LungWorkup/Detector", "LungWorkup/RiskModel"
BONE_MODEL_SETTING = "LungWorkup/BoneModel"
PYTHON_VARIABLE = "LUNGWORKUP_PYTHON"
_installation: Installation | None = None


def setting(key: str) -> str:
    return str(qt.QSettings().value(key, "") or "")


def set_setting(key: str, value: str) -> None:
    qt.QSettings().setValue(key, value)


def own_packages() -> Path:
    return packages_folder(
        Path(qt.QStandardPaths.writableLocation(qt.QStandardPaths.GenericDataLocation), "LungWorkup")
    )


def packages_are_missing(*, research: bool = False) -> bool:
    if _chosen_python():
        return False
    core = own_packages()
    return not core.exists() or (research and not research_folder(core).exists())


def start_installation() -> Installation:
    """Start installing the core's packages, or once these are in place those for research. Panels share one run."""
    global _installation
    if not (_installation and _installation.is_running):
        if (core := own_packages()).exists():
            _installation = Installation(
                _python_slicer(), research_folder(core), RESEARCH_REQUIREMENTS, versions_in(core)
            )
        else:
            _installation = Installation(_python_slicer(), core)
    return _installation


def install_packages(*, research: bool = False) -> None:
    """Install what is missing without asking, and return when it is done. This is for scripts."""
    while packages_are_missing(research=research):
        installation = start_installation()
        while not installation.poll():
            time.sleep(0.1)


@cache
def shared_worker() -> WorkerClient:
    worker = WorkerClient(python)
    slicer.app.aboutToQuit.connect(worker.stop)
    return worker


def _chosen_python() -> str:
    return os.environ.get(PYTHON_VARIABLE) or setting(PYTHON_SETTING)


def python() -> Python:
    if chosen := _chosen_python():
        return Python(chosen, environment=slicer.util.startupEnvironment())
    if packages_are_missing():
        raise WorkerError("LungWorkup's packages are missing: call LungWorkupLib.application.install_packages() once.")
    return Python(_python_slicer(), [own_packages(), research_folder(own_packages())])


def _python_slicer() -> str:
    if path := shutil.which("PythonSlicer"):
        return path
    raise WorkerError("This Slicer has no PythonSlicer, so choose a Python under Settings.")
