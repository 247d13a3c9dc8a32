"""A nodule's diameters, drawn as locked line markups."""

from lungworkup.schema.appearance import trace_colour
from lungworkup.schema.measurements import MEASUREMENTS, PART_SOLID
from lungworkup.schema.pleura import Trace
from lungworkup.schema.results import PLANES, Caliper, Findings
from LungWorkupLib.scene.drawings import CALIPER, sync_drawings
from LungWorkupLib.scene.scene_scan import Node, SceneScan

LINE, VIEW = "vtkMRMLMarkupsLineNode", "vtkMRMLAbstractViewNode"


def draw_calipers(segmentation: Node, segment_id: str, findings: Findings | None, scan: SceneScan) -> None:
    """Leave the segment with exactly the lines of these findings."""
    calipers = _drawn_calipers(findings) if findings else {}
    lines = sync_drawings(
        segmentation, CALIPER, segment_id, {name: (LINE, MEASUREMENTS[name].label) for name in calipers}
    )
    for name, caliper in calipers.items():
        # The lines follow the outline; a dragged one would disagree with the numbers.
        set_line(
            lines[name], name, [caliper.start, caliper.end], scan, scan.spacing_across(caliper.plane) / 2, locked=True
        )
        _show_in_views_of(lines[name], caliper.plane)


def _show_in_views_of(line: Node, plane: str) -> None:
    """Hide a line in the other planes' views, where it would leave stubs that look like measurements."""
    scene = line.GetScene()
    views = [scene.GetNthNodeByClass(n, VIEW) for n in range(scene.GetNumberOfNodesByClass(VIEW))]
    across = [
        view
        for view in views
        if view.IsA("vtkMRMLSliceNode") and view.GetOrientation().lower() in set(PLANES) - {plane}
    ]
    line.GetDisplayNode().SetViewNodeIDs([view.GetID() for view in views if view not in across] if across else [])


def set_line(markup: Node, name: str, points: Trace, scan: SceneScan, shown_within_mm: float, *, locked: bool) -> None:
    modifying = markup.StartModify()
    markup.SetFixedNumberOfControlPoints(False)
    if markup.GetNumberOfControlPoints() != len(points):
        markup.RemoveAllControlPoints()
        for point in points:
            markup.AddControlPointWorld(scan.to_world(point), "")
    for number, point in enumerate(points):
        markup.SetNthControlPointPositionWorld(number, scan.to_world(point))
    markup.SetFixedNumberOfControlPoints(True)
    markup.SetLocked(locked)
    markup.EndModify(modifying)

    display = markup.GetDisplayNode()
    modifying = display.StartModify()
    display.SetSelectedColor(trace_colour(name))
    display.SetPropertiesLabelVisibility(False)
    display.SetGlyphScale(1.2 if locked else 1.8)
    display.SetLineThickness(0.45 if locked else 0.3)
    display.SetLineColorFadingStart(shown_within_mm)
    display.SetLineColorFadingEnd(1.01 * shown_within_mm)
    display.EndModify(modifying)


def _drawn_calipers(findings: Findings) -> dict[str, Caliper]:
    names = ["long_axis_mm", "short_axis_mm"]
    if findings["long_axis_plane"] != "axial":
        names += ["axial_long_axis_mm", "axial_short_axis_mm"]
    if findings["type"] == PART_SOLID:
        names.append("solid_long_axis_mm")
    return {name: findings.calipers[name] for name in names if name in findings.calipers}
