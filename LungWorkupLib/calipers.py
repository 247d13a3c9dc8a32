"""A nodule's diameters, drawn as locked line markups."""

from lungworkup.schema.appearance import CALIPER_COLOUR, SOLID_COLOUR
from lungworkup.schema.measurements import MEASUREMENTS, PART_SOLID
from lungworkup.schema.results import Caliper, Findings
from LungWorkupLib.scene_scan import Node, SceneScan

CALIPER_ROLE = "LungWorkup.Caliper"
SEGMENT_ATTRIBUTE, MEASUREMENT_ATTRIBUTE = "LungWorkup.Segment", "LungWorkup.Measurement"


def lines_of(segmentation: Node) -> dict[tuple[str, str], Node]:
    """By segment ID and measurement name."""
    count = segmentation.GetNumberOfNodeReferences(CALIPER_ROLE)
    lines = filter(None, (segmentation.GetNthNodeReference(CALIPER_ROLE, n) for n in range(count)))
    return {(line.GetAttribute(SEGMENT_ATTRIBUTE), line.GetAttribute(MEASUREMENT_ATTRIBUTE)): line for line in lines}


def draw_calipers(segmentation: Node, segment_id: str, findings: Findings | None, scan: SceneScan) -> None:
    """Leaves the segment with exactly the lines of these findings."""
    wanted = _worth_drawing(findings) if findings else {}
    lines = {name: line for (owner, name), line in lines_of(segmentation).items() if owner == segment_id}
    for name in lines.keys() - wanted.keys():
        segmentation.GetScene().RemoveNode(lines[name])
    for name, caliper in wanted.items():
        line = lines.get(name) or _new_line(segmentation, segment_id, name)
        modifying = line.StartModify()
        line.SetName(
            f"{segmentation.GetSegmentation().GetSegment(segment_id).GetName()} {MEASUREMENTS[name].label.lower()}"
        )
        line.RemoveAllControlPoints()
        line.AddControlPointWorld(scan.to_world(caliper.start), "")
        line.AddControlPointWorld(scan.to_world(caliper.end), "")
        line.EndModify(modifying)
        # Show it on its own slice only.
        half_slice_mm = scan.spacing_across(caliper.plane) / 2
        line.GetDisplayNode().SetLineColorFadingStart(half_slice_mm)
        line.GetDisplayNode().SetLineColorFadingEnd(1.01 * half_slice_mm)


def _worth_drawing(findings: Findings) -> dict[str, Caliper]:
    names = ["long_axis_mm", "short_axis_mm"]
    if findings["long_axis_plane"] != "axial":
        names += ["axial_long_axis_mm", "axial_short_axis_mm"]
    if findings["type"] == PART_SOLID:
        names.append("solid_long_axis_mm")
    return {name: findings.calipers[name] for name in names if name in findings.calipers}


def _new_line(segmentation: Node, segment_id: str, name: str) -> Node:
    scene = segmentation.GetScene()
    selection = scene.GetFirstNodeByClass("vtkMRMLSelectionNode")
    placing = (selection.GetActivePlaceNodeClassName(), selection.GetActivePlaceNodeID()) if selection else None
    line = scene.AddNewNodeByClass("vtkMRMLMarkupsLineNode")
    if placing:
        # Slicer sends the next click to the newest markup, and the user is still placing another.
        selection.SetActivePlaceNodeClassName(placing[0])
        selection.SetActivePlaceNodeID(placing[1])
    line.SetAttribute(SEGMENT_ATTRIBUTE, segment_id)
    line.SetAttribute(MEASUREMENT_ATTRIBUTE, name)
    line.SetAndObserveTransformNodeID(segmentation.GetTransformNodeID())
    # The lines follow the outline; a dragged one would disagree with the numbers.
    line.SetLocked(True)
    line.CreateDefaultDisplayNodes()
    display = line.GetDisplayNode()
    modifying = display.StartModify()
    display.SetSelectedColor(SOLID_COLOUR if name.startswith("solid") else CALIPER_COLOUR)
    display.SetPropertiesLabelVisibility(False)
    display.SetGlyphScale(1.2)
    display.SetLineThickness(0.45)
    display.EndModify(modifying)
    segmentation.AddNodeReferenceID(CALIPER_ROLE, line.GetID())
    return line
