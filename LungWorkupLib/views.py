"""Points the slice views at a finding."""

import slicer

from lungworkup.schema.appearance import LUNG_LEVEL_HU, LUNG_WIDTH_HU, field_of_view_mm
from lungworkup.schema.results import PLANES, Findings
from LungWorkupLib.scene_scan import Node, SceneScan

# Wider than in the report, since the reader also wants to see where in the chest it is.
CONTEXT = 1.8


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
