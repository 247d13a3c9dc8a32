"""A volume node as the core sees it: in the volume's own LPS, whatever transform it is under."""

import json
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import slicer
from numpy.typing import NDArray
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonMath import vtkMatrix4x4

from lungworkup.schema.errors import InputError
from lungworkup.schema.jobs import ScanData
from lungworkup.schema.results import PLANES

Node = Any
Array = NDArray[Any]

HEADER_ATTRIBUTE = "LungWorkup.Header"
RAS_TO_LPS = np.diag([-1.0, -1, 1, 1])
ARRAY_TO_IJK = np.eye(4)[[2, 1, 0, 3]]


def matrix_from(fill: Callable[[Any], object]) -> Array:
    """The matrix that a VTK getter writes into its argument."""
    matrix = vtkMatrix4x4()
    fill(matrix)
    return np.array([[matrix.GetElement(row, column) for column in range(4)] for row in range(4)])


def voxels_of(image: Any) -> Array:
    """A view of a vtkImageData, with the slices first."""
    scalars = image.GetPointData().GetScalars() if image else None
    if scalars is None or not image.GetNumberOfPoints():
        return np.zeros((0, 0, 0), np.uint8)
    voxels = vtk_to_numpy(scalars)
    return voxels.reshape(image.GetDimensions()[::-1] + voxels.shape[1:])


def to_world(node: Node | None) -> Array:
    """A node's rigid placement. Anything else would make its millimetres differ from the world's."""
    transform = node.GetParentTransformNode() if node else None
    if node is None or transform is None:
        return np.eye(4)
    if transform.IsTransformToWorldLinear():
        matrix = matrix_from(transform.GetMatrixTransformToWorld)
        if np.allclose(matrix[:3, :3].T @ matrix[:3, :3], np.eye(3), atol=1e-3) and np.linalg.det(matrix) > 0:
            return matrix
    raise InputError(
        f"'{node.GetName()}' is under a transform that changes its shape, so harden that in the Data module first."
    )


class SceneScan:
    def __init__(self, volume: Node) -> None:
        self.volume = volume

    @property
    def is_in_scene(self) -> bool:
        scene = self.volume.GetScene()
        return bool(scene and scene.IsNodePresent(self.volume))

    @property
    def affine(self) -> Array:
        return RAS_TO_LPS @ matrix_from(self.volume.GetIJKToRASMatrix) @ ARRAY_TO_IJK

    @property
    def state(self) -> object:
        """Changes whenever the worker's copy goes out of date."""
        image = self.volume.GetImageData()
        return self.volume.GetID(), image.GetMTime() if image else None, self.affine.tolist()

    def spacing_across(self, plane: str) -> float:
        return float(np.abs(self.affine[2 - PLANES.index(plane), :3]).max())

    def digest(self) -> int:
        """Of a sample of the voxels. Unlike `state`, it is the same after saving and reopening."""
        return zlib.crc32(voxels_of(self.volume.GetImageData())[::5, ::13, ::13].tobytes())

    def from_node(self, node: Node | None) -> Array:
        """The matrix from a node's RAS, or the world's for None, to the scan's LPS."""
        return RAS_TO_LPS @ np.linalg.inv(to_world(self.volume)) @ to_world(node)

    def from_world(self, ras: Sequence[float]) -> list[float]:
        return (self.from_node(None) @ [*ras, 1])[:3].tolist()

    def to_world(self, lps: Sequence[float]) -> list[float]:
        return np.linalg.solve(self.from_node(None), [*lps, 1])[:3].tolist()

    def export(self, folder: Path) -> ScanData:
        voxels = voxels_of(self.volume.GetImageData())
        if not voxels.size:
            raise InputError(f"The volume '{self.volume.GetName()}' has no voxels.")
        np.save(folder / "scan.npy", voxels)
        header = self.volume.GetAttribute(HEADER_ATTRIBUTE)
        return {
            "array_file": str(folder / "scan.npy"),
            "affine": self.affine.tolist(),
            "header": json.loads(header) if header else None,
            "dicom_files": [] if header else self._source_files(),
        }

    def remember_header(self, header: dict[str, Any]) -> None:
        """Keeps the kernel and image numbers for a scene that is reopened away from its DICOM."""
        if any(header.values()):
            self.volume.SetAttribute(HEADER_ATTRIBUTE, json.dumps(header | {"frame_of_reference": None}))

    def _source_files(self) -> list[str]:
        uids, database = self.volume.GetAttribute("DICOM.instanceUIDs"), getattr(slicer, "dicomDatabase", None)
        if uids and database and database.isOpen:
            return [database.fileForInstance(uid) for uid in uids.split()]
        storage = self.volume.GetStorageNode()
        if storage is None or not storage.GetFileName():
            return []
        return [storage.GetFullNameFromNthFileName(n) for n in range(-1, storage.GetNumberOfFileNames())]
