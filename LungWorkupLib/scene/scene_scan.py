"""A volume node as the core sees it: in the LPS of its file or DICOM, wherever it has been moved since."""

import json
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import slicer
from vtkmodules.util.numpy_support import vtk_to_numpy

from lungworkup.schema.errors import InputError
from lungworkup.schema.jobs import ScanData
from lungworkup.schema.results import PLANES
from LungWorkupLib.scene.placement import (
    ARRAY_TO_IJK,
    RAS_TO_LPS,
    Array,
    Node,
    acquired_stack,
    is_rigid,
    matrix_from,
    to_world,
    vtk_matrix,
)

HEADER_ATTRIBUTE = "LungWorkup.Header"

# By volume ID: when its voxels were last modified, and their checksum.
_digests: dict[str, tuple[int | None, int]] = {}


def voxels_of(image: Any) -> Array:
    """Return an array view of a vtkImageData, with the slices first."""
    scalars = image.GetPointData().GetScalars() if image else None
    if scalars is None or not image.GetNumberOfPoints():
        return np.zeros((0, 0, 0), np.uint8)
    voxels = vtk_to_numpy(scalars)
    return voxels.reshape(image.GetDimensions()[::-1] + voxels.shape[1:])


class SceneScan:
    def __init__(self, volume: Node) -> None:
        self.volume = volume

    @property
    def is_in_scene(self) -> bool:
        scene = self.volume.GetScene()
        return bool(scene and scene.IsNodePresent(self.volume))

    @property
    def affine(self) -> Array:
        affine = RAS_TO_LPS @ matrix_from(self.volume.GetIJKToRASMatrix) @ ARRAY_TO_IJK
        if stack := acquired_stack(self.volume):
            affine[:3, 0], affine[:3, 3] = stack.step, stack.first
        return affine

    @property
    def shape(self) -> tuple[int, ...]:
        shape = voxels_of(self.volume.GetImageData()).shape
        return (len(stack.sources), *shape[1:]) if (stack := acquired_stack(self.volume)) else shape

    @property
    def state(self) -> object:
        """A value that changes whenever the worker's copy goes out of date."""
        image = self.volume.GetImageData()
        return self.volume.GetID(), image.GetMTime() if image else None, self.affine.tolist()

    def spacing_across(self, plane: str) -> float:
        return float(np.abs(self.affine[2 - PLANES.index(plane), :3]).max())

    def digest(self) -> int:
        """Checksum all voxels. Unlike `state`, the result is the same after saving and reopening."""
        image = self.volume.GetImageData()
        modified_at = image.GetMTime() if image else None
        if _digests.get(self.volume.GetID(), (0, 0))[0] != modified_at:
            _digests[self.volume.GetID()] = modified_at, zlib.crc32(voxels_of(image).ravel().data)
        return _digests[self.volume.GetID()][1]

    def from_node(self, node: Node | None) -> Array:
        """Return the matrix from a node's RAS, or the world's for None, to the scan's LPS."""
        return RAS_TO_LPS @ np.linalg.inv(to_world(self._anchor())) @ to_world(node)

    def attach(self, segmentation: Node) -> None:
        """Put a new segmentation on the scan's voxels, and under the transform that moves the scan."""
        segmentation.SetAndObserveTransformNodeID(self._anchor().GetTransformNodeID())
        grid = slicer.vtkOrientedImageData()
        grid.SetImageToWorldMatrix(vtk_matrix(RAS_TO_LPS @ self.affine @ ARRAY_TO_IJK))
        grid.SetDimensions(self.shape[2::-1])
        converter = slicer.vtkSegmentationConverter
        segmentation.GetSegmentation().SetConversionParameter(
            converter.GetReferenceImageGeometryParameterName(), converter.SerializeImageGeometry(grid)
        )
        segmentation.SetNodeReferenceID(segmentation.GetReferenceImageGeometryReferenceRole(), self.volume.GetID())

    def from_world(self, ras: Sequence[float]) -> list[float]:
        return (self.from_node(None) @ [*ras, 1])[:3].tolist()

    def to_world(self, lps: Sequence[float]) -> list[float]:
        return np.linalg.solve(self.from_node(None), [*lps, 1])[:3].tolist()

    def export(self, folder: Path) -> ScanData:
        voxels = voxels_of(self.volume.GetImageData())
        if not voxels.size:
            raise InputError(f"The volume '{self.volume.GetName()}' has no voxels.")
        if (stack := acquired_stack(self.volume)) and stack.is_interpolated:
            voxels, slices = np.empty(self.shape, voxels.dtype), voxels
            stack.fill(voxels, slices)
        np.save(folder / "scan.npy", voxels)
        header = self.volume.GetAttribute(HEADER_ATTRIBUTE)
        return {
            "array_file": str(folder / "scan.npy"),
            "affine": self.affine.tolist(),
            "header": json.loads(header) if header else None,
            "dicom_files": [] if header else self.source_files(),
        }

    def remember_header(self, header: dict[str, Any]) -> None:
        """Keep the kernel and image numbers for a scene that is reopened away from its DICOM."""
        if any(header.values()):
            self.volume.SetAttribute(HEADER_ATTRIBUTE, json.dumps(header | {"frame_of_reference": None}))

    def source_files(self) -> list[str]:
        uids, database = self.volume.GetAttribute("DICOM.instanceUIDs"), getattr(slicer, "dicomDatabase", None)
        if uids and database and database.isOpen:
            return [database.fileForInstance(uid) for uid in uids.split()]
        storage = self.volume.GetStorageNode()
        if storage is None or not storage.GetFileName():
            return []
        return [storage.GetFullNameFromNthFileName(n) for n in range(-1, storage.GetNumberOfFileNames())]

    def _anchor(self) -> Node:
        """Return the node whose coordinates are the scan's."""
        node = self.volume.GetParentTransformNode() if acquired_stack(self.volume) else self.volume
        if not is_rigid(node):
            # It may be a registration, which must not change a size, or a correction of the voxel size, which must.
            raise InputError(
                f"'{self.volume.GetName()}' is under a transform that changes its shape, so in the Data module "
                "remove it to measure the scan as acquired, or harden it to measure what is shown."
            )
        return node
