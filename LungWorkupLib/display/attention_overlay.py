"""A network's attention map, laid over the CT in the slice views."""

import numpy as np
import slicer

from lungworkup.schema.prediction import Attention
from LungWorkupLib.scene.placement import ARRAY_TO_IJK, vtk_matrix
from LungWorkupLib.scene.scene_scan import Node, SceneScan

OPACITY, FAINTEST = 0.45, 25
COLOURS = "vtkMRMLColorTableNodeFileInferno.txt"


class AttentionOverlay:
    """Shows one map at a time. The map is stored with its nodule, so this node is neither listed nor saved."""

    def __init__(self) -> None:
        self.node: Node | None = None
        self._shown: Attention | None = None
        self._covered: list[tuple[Node, str | None, float]] = []

    def show(self, scan: SceneScan, attention: Attention) -> None:
        if attention == self._shown and self.node and self.node.GetScene():
            return
        self.hide()
        self._shown, self.node = attention, (node := slicer.vtkMRMLScalarVolumeNode())
        node.SetName("Attention")
        node.SetHideFromEditors(True)
        node.SetSaveWithScene(False)
        scene = scan.volume.GetScene()
        scene.AddNode(node)
        # The rim of zeros lets the map fade out instead of ending in a box.
        affine = np.array(attention["affine"])
        affine[:3, 3] -= affine[:3, :3].sum(axis=1)
        slicer.util.updateVolumeFromArray(node, np.pad(np.array(attention["voxels"], np.float32), 1))
        node.SetIJKToRASMatrix(vtk_matrix(np.linalg.inv(scan.from_node(None)) @ affine @ np.linalg.inv(ARRAY_TO_IJK)))
        node.CreateDefaultDisplayNodes()
        display = node.GetDisplayNode()
        display.SetSaveWithScene(False)
        display.SetAndObserveColorNodeID(COLOURS)
        display.SetAutoWindowLevel(False)
        display.SetWindowLevelMinMax(0, 100)
        display.SetThreshold(FAINTEST, 101)
        display.SetApplyThreshold(True)
        for view in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode"):
            if view.GetBackgroundVolumeID() == scan.volume.GetID():
                self._covered.append((view, view.GetForegroundVolumeID(), view.GetForegroundOpacity()))
                view.SetForegroundVolumeID(node.GetID())
                view.SetForegroundOpacity(OPACITY)

    def hide(self) -> None:
        """Give the views their own foreground back."""
        if self.node and (scene := self.node.GetScene()):
            for view, foreground, opacity in self._covered:
                if view.GetForegroundVolumeID() == self.node.GetID():
                    view.SetForegroundVolumeID(foreground)
                    view.SetForegroundOpacity(opacity)
            scene.RemoveNode(self.node)
        self.node, self._shown, self._covered = None, None, []
