"""Where a node lies, under whatever transforms it has."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import VTK_DOUBLE, vtkPoints
from vtkmodules.vtkCommonMath import vtkMatrix4x4

from lungworkup.schema.errors import InputError
from lungworkup.schema.slices import EvenStack, even_stack

Node = Any
Array = NDArray[Any]

RAS_TO_LPS = np.diag([-1.0, -1, 1, 1])
ARRAY_TO_IJK = np.eye(4)[[2, 1, 0, 3]]
SAMPLES_ACROSS, FLAT_WITHIN_MM = 4, 0.1

_last_stack: dict[object, EvenStack | None] = {}


def matrix_from(fill: Callable[[Any], object]) -> Array:
    """Return the matrix that a VTK getter writes into its argument."""
    matrix = vtkMatrix4x4()
    fill(matrix)
    return np.array([[matrix.GetElement(row, column) for column in range(4)] for row in range(4)])


def vtk_matrix(matrix: Array) -> Any:
    result = vtkMatrix4x4()
    result.DeepCopy(matrix.ravel().tolist())
    return result


def is_warped(node: Node | None) -> bool:
    transform = node.GetParentTransformNode() if node else None
    return transform is not None and not transform.IsTransformToWorldLinear()


def to_world(node: Node | None) -> Array:
    if node is None or (transform := node.GetParentTransformNode()) is None:
        return np.eye(4)
    if is_warped(node):
        raise InputError(f"'{node.GetName()}' is under a transform that warps it, so harden that in the Data module.")
    return matrix_from(transform.GetMatrixTransformToWorld)


def is_rigid(node: Node) -> bool:
    if is_warped(node):
        return False
    axes = to_world(node)[:3, :3]
    return bool(np.allclose(axes.T @ axes, np.eye(3), atol=1e-3) and np.linalg.det(axes) > 0)


def acquired_stack(volume: Node) -> EvenStack | None:
    """Find the true slices in LPS, if the volume is under Slicer's transform for tilted or uneven DICOM."""
    transform, image = volume.GetParentTransformNode(), volume.GetImageData()
    if not (transform and image and transform.IsA("vtkMRMLGridTransformNode") and min(image.GetDimensions()) > 1):
        return None
    to_ras = matrix_from(volume.GetIJKToRASMatrix)
    key = transform.GetTransformToParent().GetMTime(), to_ras.tobytes(), image.GetDimensions()
    if key not in _last_stack:
        corners = _slice_corners(transform.GetTransformToParent(), to_ras, image.GetDimensions())
        _last_stack.clear()
        _last_stack[key] = None if corners is None else even_stack(corners.tolist(), f"'{volume.GetName()}'")
    return _last_stack[key]


def _slice_corners(transform: Any, to_ras: Array, size: tuple[int, int, int]) -> Array | None:
    """Find where each slice starts, or None unless the transform moves each slice as a whole."""
    across = [np.linspace(0, length, SAMPLES_ACROSS) for length in size[:2]]
    k, j, i = np.meshgrid(np.arange(size[2]), across[1], across[0], indexing="ij")
    ras = np.stack([i, j, k], axis=-1).reshape(-1, 3) @ to_ras[:3, :3].T + to_ras[:3, 3]
    before, after = vtkPoints(), vtkPoints()
    before.SetData(numpy_to_vtk(ras, deep=True))
    after.SetDataType(VTK_DOUBLE)
    transform.TransformPoints(before, after)
    moved = vtk_to_numpy(after.GetData()).reshape(size[2], -1, 3)
    if np.ptp(moved - ras.reshape(moved.shape), axis=1).max() > FLAT_WITHIN_MM:
        return None
    return moved[:, 0] @ RAS_TO_LPS[:3, :3]
