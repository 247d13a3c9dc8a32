"""Points the slice views at a finding."""

from collections.abc import Sequence

import numpy as np
import slicer

from lungworkup.schema.appearance import LUNG_LEVEL_HU, LUNG_WIDTH_HU, field_of_view_mm
from lungworkup.schema.pleura import Trace
from lungworkup.schema.results import PLANES, Findings
from LungWorkupLib.scene.nodule_store import NoduleStore
from LungWorkupLib.scene.scene_scan import Array, Node, SceneScan

# Wider than in the report, since the reader also wants to see where in the chest it is.
CONTEXT, MOST_AROUND_MM = 1.8, 80
TURNED_VIEW, TURNED_ATTRIBUTE = "vtkMRMLSliceNodeRed", "LungWorkup.Turned"
NODULE_OPACITY = 0.6
# The default pale blue hides see-through lungs, and glares beside the slices. A colour that the user chose stays.
SLICERS_BACKGROUND, DARK_BACKGROUND = (0.757, 0.765, 0.91), (0.06, 0.07, 0.09)
USUAL_WINDOW = "LungWorkup.UsualWindow"
# Shows an earlier scan, and so never follows the current one.
PRIOR_VIEW = "LungWorkupPrior"


def show_in_lung_window(volume: Node) -> None:
    show_in_window(volume, LUNG_WIDTH_HU, LUNG_LEVEL_HU)


def show_in_window(volume: Node, width_hu: float, level_hu: float) -> None:
    start_in_window(volume, width_hu, level_hu)
    put_in_views(volume)


def start_in_window(volume: Node, width_hu: float, level_hu: float) -> None:
    """Give a volume a panel's usual window once, and from then on leave it to the reader."""
    volume.CreateDefaultDisplayNodes()
    if (display := volume.GetDisplayNode()).GetAttribute(USUAL_WINDOW) != (usual := f"{width_hu:g} {level_hu:g}"):
        display.SetAttribute(USUAL_WINDOW, usual)
        set_window(volume, width_hu, level_hu)


def set_window(volume: Node, width_hu: float, level_hu: float) -> None:
    display = volume.GetDisplayNode()
    display.AutoWindowLevelOff()
    display.SetWindowLevel(width_hu, level_hu)


def shown_volumes() -> set[Node]:
    composites = slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")
    return set(filter(None, (composite.GetNodeReference("backgroundVolume") for composite in composites)))


def set_mip(slab_mm: float | None) -> None:
    """Show each slice as the maximum over a slab, or with None as itself."""
    for view in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
        if slab_mm:
            view.SetSlabReconstructionType(view.GetSlabReconstructionTypeFromString("Max"))
            view.SetSlabReconstructionThickness(slab_mm)
            # Slicer spaces the slab's samples in units of the view's depth, so any other factor changes its thickness.
            view.SetSlabReconstructionOversamplingFactor(view.GetFieldOfView()[2] / view.GetDimensions()[2])
        view.SetSlabReconstructionEnabled(bool(slab_mm))


def is_mip_on() -> bool:
    return any(view.GetSlabReconstructionEnabled() for view in _following("vtkMRMLSliceNode"))


def put_in_views(volume: Node) -> None:
    slicer.app.applicationLogic().GetSelectionNode().SetActiveVolumeID(volume.GetID())
    for composite in _following("vtkMRMLSliceCompositeNode"):
        if composite.GetBackgroundVolumeID() != volume.GetID():
            composite.SetBackgroundVolumeID(volume.GetID())
            if logic := slicer.app.applicationLogic().GetSliceLogicByLayoutName(composite.GetLayoutName()):
                logic.FitSliceToAll()


def first_composite() -> Node | None:
    """Return the node that says what the red view shows, which loading a volume also changes."""
    return next(iter(_following("vtkMRMLSliceCompositeNode")), None)


def centre_on(world_point: Sequence[float], field_mm: float) -> None:
    for view in _following("vtkMRMLSliceNode"):
        _zoom(view, world_point, field_mm)


def jump_to(scan: SceneScan, findings: Findings, *, measurement: str | None = None) -> None:
    """Zoom in on a nodule."""
    show_in_lung_window(scan.volume)
    size_mm = findings["long_axis_mm"]
    centre_on(scan.to_world(findings.centre), min(CONTEXT * field_of_view_mm(size_mm), size_mm + MOST_AROUND_MM))
    go_to_slices_of(scan, findings, measurement)


def go_to_slices_of(scan: SceneScan, findings: Findings, measurement: str | None = None) -> None:
    """Scroll each view to the slice where its plane's diameters, or this measurement, were taken."""
    calipers = {plane: findings.calipers.get(f"{plane}_long_axis_mm") for plane in PLANES}
    if caliper := findings.calipers.get(measurement or ""):
        calipers[caliper.plane] = caliper
    for view in _following("vtkMRMLSliceNode"):
        caliper = calipers.get(view.GetOrientation().lower())
        view.JumpSliceByOffsetting(*scan.to_world(caliper.middle if caliper else findings.centre))


def turn_to(scan: SceneScan, plane: Trace) -> None:
    """Turn the first view to a plane: its middle, and its directions right and down, in the scan."""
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
    """Aim the 3D view at a nodule from a little off the plane's normal, so that the pleura is not seen edge on."""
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


def look_from_the_front(bounds: Sequence[float]) -> None:
    """Fit a box, given as VTK's bounds in world coordinates, into the 3D views."""
    box = np.reshape(bounds, (3, 2))
    middle, (width, depth, height) = box.mean(axis=1), np.ptp(box, axis=1)
    for view in slicer.util.getNodesByClass("vtkMRMLViewNode"):
        view.SetBoxVisible(False)
        view.SetAxisLabelsVisible(False)
        if np.allclose(view.GetBackgroundColor(), SLICERS_BACKGROUND, atol=0.01):
            view.SetBackgroundColor(DARK_BACKGROUND)
            view.SetBackgroundColor2(DARK_BACKGROUND)
    for camera in slicer.util.getNodesByClass("vtkMRMLCameraNode"):
        distance = depth / 2 + max(width, height) / 2 / np.tan(np.radians(camera.GetViewAngle() / 2))
        camera.SetFocalPoint(middle)
        camera.SetPosition(np.add(middle, [0, distance, 0]))
        camera.SetViewUp(0, 0, 1)
        camera.ResetClippingRange()


def _following(node_class: str) -> list[Node]:
    return [node for node in slicer.util.getNodesByClass(node_class) if node.GetLayoutName() != PRIOR_VIEW]


def _zoom(view: Node, world_point: Sequence[float], field_mm: float) -> None:
    width, height, depth = view.GetFieldOfView()
    scale = field_mm / min(width, height)
    view.SetFieldOfView(width * scale, height * scale, depth)
    view.SetXYZOrigin(0, 0, 0)
    view.JumpSliceByCentering(*world_point)


def _in_world(scan: SceneScan, plane: Trace) -> tuple[Array, Array, Array]:
    middle, right, down = np.array(plane)
    origin = np.array(scan.to_world(middle))
    return origin, scan.to_world(middle + right) - origin, scan.to_world(middle - down) - origin
