"""A real MRML scene, from slicer-core, and a real worker process."""

import sys

import pytest
import slicer

from LungWorkupLib.process.worker_client import Python, WorkerClient
from NoduleRiskLib.logic import NoduleRiskLogic


@pytest.fixture(scope="session")
def worker():
    client = WorkerClient(lambda: Python(sys.executable))
    yield client
    client.stop()


@pytest.fixture
def logic(worker):
    return NoduleRiskLogic(worker)


@pytest.fixture
def scene():
    scene = slicer.vtkMRMLScene()
    # As in the application, these register the node types and conversions.
    logics = [slicer.vtkSlicerSegmentationsModuleLogic(), slicer.vtkSlicerMarkupsLogic()]
    for logic in logics:
        logic.SetMRMLScene(scene)
    yield scene
    for logic in logics:
        logic.SetMRMLScene(None)


@pytest.fixture
def load(scene):
    def loaded(path):
        kind = "Segmentation" if path.name.endswith(".seg.nrrd") else "ScalarVolume"
        node = scene.AddNewNodeByClass(f"vtkMRML{kind}Node", path.stem)
        node.AddDefaultStorageNode(str(path))
        assert node.GetStorageNode().ReadData(node)
        return node

    return loaded


@pytest.fixture
def volume(load, chest_file):
    return load(chest_file)
