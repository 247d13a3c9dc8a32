"""The smooth surface of a mask, for the 3D view."""

from typing import Any

import numpy as np
from vtkmodules.vtkCommonCore import VTK_UNSIGNED_CHAR
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkCommonTransforms import vtkTransform
from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D, vtkPolyDataNormals, vtkWindowedSincPolyDataFilter
from vtkmodules.vtkFiltersGeneral import vtkTransformPolyDataFilter

from lungworkup.schema.jobs import PackedMask
from LungWorkupLib.scene.placement import ARRAY_TO_IJK, vtk_matrix
from LungWorkupLib.scene.scene_scan import Node, SceneScan, voxels_of
from LungWorkupLib.scene.segments import unpacked


def surface_of(mask: PackedMask, scan: SceneScan, node: Node | None, pass_band: float = 0.02) -> Any:
    """Make a vtkPolyData in a node's coordinates, or the world's for None. A lower `pass_band` smooths more."""
    voxels = np.pad(unpacked(mask), 1)
    image = vtkImageData()
    image.SetDimensions(voxels.shape[::-1])
    image.SetOrigin(-1, -1, -1)
    image.AllocateScalars(VTK_UNSIGNED_CHAR, 1)
    voxels_of(image)[...] = voxels
    to_node = vtkTransform()
    to_node.SetMatrix(vtk_matrix(np.linalg.solve(scan.from_node(node), np.array(mask["affine"]) @ ARRAY_TO_IJK)))

    surface, smooth = vtkFlyingEdges3D(), vtkWindowedSincPolyDataFilter()
    placed, normals = vtkTransformPolyDataFilter(), vtkPolyDataNormals()
    surface.SetInputData(image)
    surface.SetValue(0, 0.5)
    surface.ComputeScalarsOff()
    surface.ComputeNormalsOff()
    smooth.SetInputConnection(surface.GetOutputPort())
    smooth.SetPassBand(pass_band)
    smooth.NormalizeCoordinatesOn()
    placed.SetInputConnection(smooth.GetOutputPort())
    placed.SetTransform(to_node)
    normals.SetInputConnection(placed.GetOutputPort())
    normals.SplittingOff()
    normals.Update()
    return normals.GetOutput()
