"""A nodule's diameters, drawn as line markups that the reader can drag."""

import numpy as np

from lungworkup.schema.appearance import trace_colour
from lungworkup.schema.measurements import MEASUREMENTS, PART_SOLID
from lungworkup.schema.pleura import Trace
from lungworkup.schema.results import PLANES, Caliper, Findings
from LungWorkupLib.scene.drawings import CALIPER, NAME_ATTRIBUTE, SEGMENT_ATTRIBUTE, drawings, sync_drawings
from LungWorkupLib.scene.scene_scan import Node, SceneScan

LINE, VIEW = "vtkMRMLMarkupsLineNode", "vtkMRMLAbstractViewNode"
LABELS = {name: measurement.label for name, measurement in MEASUREMENTS.items()} | {
    "solid_short_axis_mm": "Solid short axis"
}
UNMOVED_MM = 0.01
# In percent of the view. Larger handles would cover a small nodule.
HANDLE, LINE_WIDTH = 1.2, 0.54


def draw_calipers(segmentation: Node, segment_id: str, findings: Findings | None, scan: SceneScan) -> None:
    """Leave the segment with exactly the lines of these findings."""
    calipers = _shown_calipers(findings) if findings else {}
    lines = sync_drawings(segmentation, CALIPER, segment_id, {name: (LINE, LABELS[name]) for name in calipers})
    for name, caliper in calipers.items():
        within_mm = scan.spacing_across(caliper.plane) / 2
        set_line(lines[name], name, [caliper.start, caliper.end], scan, within_mm, HANDLE)
        _show_in_views_of(lines[name], caliper.plane)


def drawn_calipers(segmentation: Node, scan: SceneScan, segment_id: str | None = None) -> dict[str, dict[str, Trace]]:
    """Give the ends of each line as it lies now, by segment ID and by name."""
    ends: dict[str, dict[str, Trace]] = {}
    for line in drawings(segmentation, CALIPER, segment_id):
        own = ends.setdefault(line.GetAttribute(SEGMENT_ATTRIBUTE), {})
        own[line.GetAttribute(NAME_ATTRIBUTE)] = points_of(line, scan)
    return ends


def points_of(markup: Node, scan: SceneScan) -> list[list[float]]:
    points = [[*markup.GetNthControlPointPositionWorld(n), 1] for n in range(markup.GetNumberOfControlPoints())]
    return (np.reshape(points, (-1, 4)) @ scan.from_node(None).T)[:, :3].tolist()


def has_moved(drawn: Trace, known: Trace) -> bool:
    return len(drawn) == len(known) and not np.allclose(drawn, known, 0, UNMOVED_MM)


def _show_in_views_of(line: Node, plane: str) -> None:
    """Hide a line in 3D, and in the other planes' views, where it would leave stubs that look like measurements."""
    scene = line.GetScene()
    views = [scene.GetNthNodeByClass(n, VIEW) for n in range(scene.GetNumberOfNodesByClass(VIEW))]
    facing = [view for view in views if faces(view, plane)]
    display = line.GetDisplayNode()
    display.SetViewNodeIDs([view.GetID() for view in facing] if len(facing) < len(views) else [])
    display.SetVisibility3D(False)


def faces(view: Node, plane: str) -> bool:
    return not view.IsA("vtkMRMLSliceNode") or view.GetOrientation().lower() not in set(PLANES) - {plane}


def set_line(markup: Node, name: str, points: Trace, scan: SceneScan, shown_within_mm: float, handle: float) -> None:
    modifying = markup.StartModify()
    markup.SetFixedNumberOfControlPoints(False)
    if markup.GetNumberOfControlPoints() != len(points):
        markup.RemoveAllControlPoints()
        for point in points:
            markup.AddControlPointWorld(scan.to_world(point), "")
    for number, point in enumerate(points):
        markup.SetNthControlPointPositionWorld(number, scan.to_world(point))
    markup.SetFixedNumberOfControlPoints(True)
    markup.SetLocked(False)
    markup.EndModify(modifying)

    display = markup.GetDisplayNode()
    modifying = display.StartModify()
    display.SetSelectedColor(trace_colour(name))
    display.SetPropertiesLabelVisibility(False)
    display.SetGlyphScale(handle)
    display.SetLineThickness(LINE_WIDTH / handle)
    display.SetLineColorFadingStart(shown_within_mm)
    display.SetLineColorFadingEnd(1.01 * shown_within_mm)
    display.EndModify(modifying)


def _shown_calipers(findings: Findings) -> dict[str, Caliper]:
    names = ["long_axis_mm", "short_axis_mm"]
    if findings["long_axis_plane"] != "axial":
        names += ["axial_long_axis_mm", "axial_short_axis_mm"]
    if findings["type"] == PART_SOLID:
        names += ["solid_long_axis_mm", "solid_short_axis_mm"]
    return {name: findings.calipers[name] for name in names if name in findings.calipers}
