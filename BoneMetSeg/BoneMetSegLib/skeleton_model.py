"""The see-through 3D skeleton in which the lesions are shown."""

import numpy as np
from vtkmodules.vtkCommonCore import VTK_UNSIGNED_CHAR
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkCommonTransforms import vtkTransform
from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D, vtkPolyDataNormals, vtkWindowedSincPolyDataFilter
from vtkmodules.vtkFiltersGeneral import vtkTransformPolyDataFilter

from lungworkup.schema.jobs import PackedMask
from LungWorkupLib.scene.drawings import SKELETON_MODEL
from LungWorkupLib.scene.lesion_store import LesionStore
from LungWorkupLib.scene.placement import ARRAY_TO_IJK, vtk_matrix
from LungWorkupLib.scene.scene_scan import Node, voxels_of
from LungWorkupLib.scene.segments import unpacked

COLOUR, OPACITY = (0.95, 0.92, 0.82), 0.3


def skeleton_model(store: LesionStore) -> Node | None:
    return node.GetNodeReference(SKELETON_MODEL) if (node := store.segmentation) else None


def draw_skeleton(store: LesionStore, bones: PackedMask) -> Node:
    node, voxels = store.node(), np.pad(unpacked(bones), 1)
    image = vtkImageData()
    image.SetDimensions(voxels.shape[::-1])
    image.SetOrigin(-1, -1, -1)
    image.AllocateScalars(VTK_UNSIGNED_CHAR, 1)
    voxels_of(image)[...] = voxels
    to_node = vtkTransform()
    to_node.SetMatrix(vtk_matrix(np.linalg.solve(store.scan.from_node(node), np.array(bones["affine"]) @ ARRAY_TO_IJK)))

    surface, smooth = vtkFlyingEdges3D(), vtkWindowedSincPolyDataFilter()
    placed, normals = vtkTransformPolyDataFilter(), vtkPolyDataNormals()
    surface.SetInputData(image)
    surface.SetValue(0, 0.5)
    surface.ComputeScalarsOff()
    surface.ComputeNormalsOff()
    smooth.SetInputConnection(surface.GetOutputPort())
    smooth.SetPassBand(0.02)
    smooth.NormalizeCoordinatesOn()
    placed.SetInputConnection(smooth.GetOutputPort())
    placed.SetTransform(to_node)
    normals.SetInputConnection(placed.GetOutputPort())
    normals.SplittingOff()
    normals.Update()

    name = f"{store.scan.volume.GetName()} skeleton"
    model = skeleton_model(store) or node.GetScene().AddNewNodeByClass("vtkMRMLModelNode", name)
    model.SetAndObservePolyData(normals.GetOutput())
    model.SetAndObserveTransformNodeID(node.GetTransformNodeID())
    model.CreateDefaultDisplayNodes()
    model.GetDisplayNode().SetColor(COLOUR)
    model.GetDisplayNode().SetOpacity(OPACITY)
    node.SetNodeReferenceID(SKELETON_MODEL, model.GetID())
    node.CreateClosedSurfaceRepresentation()
    return model
