"""Points the slice views at a finding."""

import numpy as np
import slicer

from lungworkup.schema.appearance import LUNG_LEVEL_HU, LUNG_WIDTH_HU, field_of_view_mm
from lungworkup.schema.pleura import Trace
from lungworkup.schema.results import PLANES, Findings
from LungWorkupLib.nodule_store import NoduleStore
from LungWorkupLib.scene_scan import Array, Node, SceneScan

# Wider than in the report, since the reader also wants to see where in the chest it is.
CONTEXT = 1.8
TURNED_VIEW, TURNED_ATTRIBUTE = "vtkMRMLSliceNodeRed", "LungWorkup.Turned"
NODULE_OPACITY = 0.6


def show_in_lung_window(volume: Node) -> None:
    volume.CreateDefaultDisplayNodes()
    display = volume.GetDisplayNode()
    display.AutoWindowLevelOff()
    display.SetWindowLevel(LUNG_WIDTH_HU, LUNG_LEVEL_HU)
    composites = slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")
    if any(composite.GetBackgroundVolumeID() != volume.GetID() for composite in composites):
        slicer.util.setSliceViewerLayers(background=volume, fit=True)


def jump_to(scan: SceneScan, findings: Findings, *, measurement: str | None = None, zoom: bool = True) -> None:
    """Each view goes to the slice where its plane's diameters, or this one, were measured."""
    show_in_lung_window(scan.volume)
    calipers = {plane: findings.calipers[f"{plane}_long_axis_mm"] for plane in PLANES}
    if caliper := findings.calipers.get(measurement or ""):
        calipers[caliper.plane] = caliper
    for view in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
        caliper = calipers.get(view.GetOrientation().lower())
        on_slice = scan.to_world(caliper.middle if caliper else findings.centre)
        if zoom:
            width, height, depth = view.GetFieldOfView()
            scale = CONTEXT * field_of_view_mm(findings["long_axis_mm"]) / min(width, height)
            view.SetFieldOfView(width * scale, height * scale, depth)
            view.SetXYZOrigin(0, 0, 0)
            view.JumpSliceByCentering(*scan.to_world(findings.centre))
        view.JumpSliceByOffsetting(*on_slice)


def turn_to(scan: SceneScan, plane: Trace) -> None:
    """Turns the first view to a plane: its middle, and its directions right and down, in the scan."""
    if view := slicer.mrmlScene.GetNodeByID(TURNED_VIEW):
        middle, right, up = _in_world(scan, plane)
        matrix = np.eye(4)
        matrix[:3] = np.column_stack([right, up, np.cross(right, up), middle])
        slicer.util.updateVTKMatrixFromArray(view.GetSliceToRAS(), matrix)
        view.SetAttribute(TURNED_ATTRIBUTE, "1")
        view.UpdateMatrices()


def turn_back() -> None:
    view = slicer.mrmlScene.GetNodeByID(TURNED_VIEW)
    if view and view.GetAttribute(TURNED_ATTRIBUTE):
        view.RemoveAttribute(TURNED_ATTRIBUTE)
        view.SetOrientationToDefault()


def show_in_3d(store: NoduleStore, findings: Findings, plane: Trace) -> None:
    """From a little off the plane's normal, so that the pleura is not seen edge on."""
    if (segmentation := store.segmentation) is None:
        return
    segmentation.CreateClosedSurfaceRepresentation()
    segmentation.GetDisplayNode().SetOpacity3D(NODULE_OPACITY)
    middle, right, up = _in_world(store.scan, plane)
    centre = np.array(store.scan.to_world(findings.centre))
    inward = (centre - middle) / max(float(np.linalg.norm(centre - middle)), 1e-6)
    towards_camera = np.cross(right, up) + 0.5 * inward
    distance = 2.6 * field_of_view_mm(findings["long_axis_mm"]) + 2 * np.linalg.norm(centre - middle)
    for camera in slicer.util.getNodesByClass("vtkMRMLCameraNode"):
        camera.SetFocalPoint((centre + middle) / 2)
        camera.SetPosition(centre + distance * towards_camera / np.linalg.norm(towards_camera))
        camera.SetViewUp(up)
        camera.ResetClippingRange()


def _in_world(scan: SceneScan, plane: Trace) -> tuple[Array, Array, Array]:
    middle, right, down = np.array(plane)
    origin = np.array(scan.to_world(middle))
    return origin, scan.to_world(middle + right) - origin, scan.to_world(middle - down) - origin
