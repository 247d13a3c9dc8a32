"""The generated chest of `lungworkup demo`, under Sample Data. It needs no download and no installed package."""

import json
import shutil
import time
from pathlib import Path

import slicer

from lungworkup.schema.stored import atomic_path
from lungworkup.schema.version import __version__
from LungWorkupLib.display.views import show_in_lung_window
from LungWorkupLib.process.worker_client import Python, WorkerError, start_python
from LungWorkupLib.scene.scene_scan import Node

NAME = "GeneratedChest"


def register_sample() -> None:
    from SampleData import SampleDataLogic  # a module of Slicer's, on the path only once those are loaded

    SampleDataLogic.registerCustomSampleDataSource(
        category="LungWorkup",
        sampleName=NAME,
        nodeNames=NAME,
        fileNames=f"{NAME}.nrrd",
        uris=_sample_file().as_uri(),
        thumbnailFileName=str(Path(__file__).with_name("sample_data.png")),
        customDownloader=_load_for_the_button,
    )


def load_sample() -> Node:
    if not (file := _sample_file()).exists():
        _generate(file)
    volume = slicer.util.loadVolume(str(file), {"name": NAME})
    show_in_lung_window(volume)
    return volume


def _load_for_the_button(_: object) -> None:
    with slicer.util.tryWithErrorDisplay("The sample could not be made.", waitCursor=True):
        load_sample()


def _sample_file() -> Path:
    return Path(slicer.app.cachePath).absolute() / f"LungWorkup-{__version__}-{NAME}.nrrd"


def _generate(file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with atomic_path(file) as partial:
        child = start_python(Python(shutil.which("PythonSlicer") or "PythonSlicer"), "lungworkup.images.demo_chest")
        child.send(json.dumps(str(partial)))
        printed: list[str] = []
        while child.exit_code is None:
            time.sleep(0.02)
            printed += child.new_lines()
        printed += child.new_lines()
        child.stop()
        if child.exit_code:
            raise WorkerError(f"The sample could not be generated ({' '.join(printed[-1:]) or child.exit_code}).")
