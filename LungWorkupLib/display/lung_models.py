"""The see-through lungs of the 3D view, a colour for each lobe."""

from collections.abc import Mapping

import numpy as np
import slicer

from lungworkup.schema.appearance import LOBE_COLOURS
from lungworkup.schema.jobs import PackedMask
from LungWorkupLib.display import views
from LungWorkupLib.scene.placement import is_rigid
from LungWorkupLib.scene.scene_scan import Node, SceneScan
from LungWorkupLib.scene.surface import surface_of

OPACITY, UNDIVIDED_COLOUR = 0.3, (0.8, 0.85, 0.9)


class LungModels:
    """Shows one scan's lungs at a time. They follow from the scan, so the nodes are neither listed nor saved."""

    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}

    def show(self, scan: SceneScan, lobes: Mapping[str, PackedMask]) -> None:
        self.hide()
        bounds = np.zeros((len(lobes), 6))
        for (name, mask), own_bounds in zip(lobes.items(), bounds, strict=True):
            self.nodes[name] = model = slicer.vtkMRMLModelNode()
            model.SetName(name)
            model.SetHideFromEditors(True)
            model.SetSaveWithScene(False)
            model.SetSelectable(False)
            slicer.mrmlScene.AddNode(model)
            model.SetAndObserveTransformNodeID(scan.volume.GetTransformNodeID() if is_rigid(scan.volume) else None)
            model.SetAndObservePolyData(surface_of(mask, scan, model, pass_band=0.01))
            model.CreateDefaultDisplayNodes()
            display = model.GetDisplayNode()
            display.SetSaveWithScene(False)
            display.SetColor(LOBE_COLOURS.get(name, UNDIVIDED_COLOUR))
            display.SetOpacity(OPACITY)
            display.SetBackfaceCulling(True)
            display.SetAmbient(0.3)
            model.GetRASBounds(own_bounds)
        if lobes:
            views.look_from_the_front(np.where([True, False] * 3, bounds.min(axis=0), bounds.max(axis=0)).tolist())

    def hide(self) -> None:
        for model in self.nodes.values():
            if slicer.mrmlScene.IsNodePresent(model):
                slicer.mrmlScene.RemoveNode(model)
        self.nodes = {}
