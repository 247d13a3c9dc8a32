"""The see-through 3D skeleton in which the lesions are shown."""

from lungworkup.schema.jobs import PackedMask
from LungWorkupLib.scene.drawings import SKELETON_MODEL
from LungWorkupLib.scene.lesion_store import LesionStore
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.scene.surface import surface_of

COLOUR, OPACITY = (0.95, 0.92, 0.82), 0.3


def skeleton_model(store: LesionStore) -> Node | None:
    return node.GetNodeReference(SKELETON_MODEL) if (node := store.segmentation) else None


def draw_skeleton(store: LesionStore, bones: PackedMask) -> Node:
    node, name = store.node(), f"{store.scan.volume.GetName()} skeleton"
    model = skeleton_model(store) or node.GetScene().AddNewNodeByClass("vtkMRMLModelNode", name)
    model.SetAndObservePolyData(surface_of(bones, store.scan, node))
    model.SetAndObserveTransformNodeID(node.GetTransformNodeID())
    model.CreateDefaultDisplayNodes()
    model.GetDisplayNode().SetColor(COLOUR)
    model.GetDisplayNode().SetOpacity(OPACITY)
    node.SetNodeReferenceID(SKELETON_MODEL, model.GetID())
    node.CreateClosedSurfaceRepresentation()
    return model
