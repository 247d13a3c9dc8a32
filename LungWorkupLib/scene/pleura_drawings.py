"""Pleural findings in the scene: traces as markups that can be dragged, and surfaces as models."""

from collections.abc import Mapping

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData

from lungworkup.schema.appearance import SURFACE_COLOURS
from lungworkup.schema.pleura import Mesh, Trace, trace_label
from LungWorkupLib.scene.calipers import LINE, points_of, set_line
from LungWorkupLib.scene.drawings import SURFACE, TRACE, named_drawings, sync_drawings
from LungWorkupLib.scene.scene_scan import Node, SceneScan

CURVE = "vtkMRMLMarkupsCurveNode"
SHOWN_WITHIN_MM, HANDLE = 2.5, 1.8
SHEET_OPACITY = 0.45


def draw_traces(segmentation: Node, segment_id: str, traces: Mapping[str, Trace], scan: SceneScan) -> None:
    wanted = {name: (LINE if len(trace) == 2 else CURVE, trace_label(name)) for name, trace in traces.items()}
    for name, markup in sync_drawings(segmentation, TRACE, segment_id, wanted).items():
        if markup.IsA(CURVE):
            # So that Slicer gives it the same length as the table does.
            markup.SetCurveTypeToLinear()
        set_line(markup, name, traces[name], scan, SHOWN_WITHIN_MM, HANDLE)


def drawn_traces(segmentation: Node, segment_id: str, scan: SceneScan) -> dict[str, Trace]:
    return {name: points_of(markup, scan) for name, markup in named_drawings(segmentation, TRACE, segment_id).items()}


def draw_surfaces(segmentation: Node, segment_id: str, surfaces: Mapping[str, Mesh], scan: SceneScan) -> None:
    wanted = {name: ("vtkMRMLModelNode", name) for name, mesh in surfaces.items() if mesh["quads"]}
    for name, model in sync_drawings(segmentation, SURFACE, segment_id, wanted).items():
        to_model = np.linalg.inv(scan.from_node(model))
        points, quads, mesh = vtkPoints(), vtkCellArray(), vtkPolyData()
        points.SetData(
            numpy_to_vtk(np.array(surfaces[name]["points"]) @ to_model[:3, :3].T + to_model[:3, 3], deep=True)
        )
        quads.SetData(4, numpy_to_vtkIdTypeArray(np.array(surfaces[name]["quads"], np.int64).ravel(), deep=True))
        mesh.SetPoints(points)
        mesh.SetPolys(quads)
        model.SetAndObservePolyData(mesh)
        # Dragging a point in 3D must not snap it onto these.
        model.SetSelectable(False)
        display = model.GetDisplayNode()
        modifying = display.StartModify()
        display.SetColor(SURFACE_COLOURS[name])
        display.SetOpacity(1 if name == "contact" else SHEET_OPACITY)
        display.SetAmbient(0.35)
        display.SetBackfaceColorHSVOffset(0, 0, 0)
        display.SetVisibility2D(True)
        display.EndModify(modifying)
