"""Lines, corrections and taking outlines, with the mouse. Runs inside Slicer."""

import numpy as np
import qt
import slicer
from driver import choose, click, column, drag, open_panel, open_section, rows, screenshot, settle, shown

from lungworkup.schema.demo import PART_SOLID_AT, SOLID_AT
from LungWorkupLib.scene.overlap import contains


def covers(panel, point):
    return contains(panel.store.outline(panel.list.selected.segment_id), np.array([point]))[0]


def a_line_is_dragged_corrected_and_undone(ct, out):
    slicer.util.loadVolume(ct)
    panel = open_panel()
    ui, tools = panel.ui, panel.correction
    assert not tools.include_button.enabled
    assert "only part of the lungs" in panel.conclusion.limits.whole
    ui.clickButton.click()
    # Its ends lie in plain lung, where a click finds nothing.
    drag(np.add(SOLID_AT, (-10, 0, 0)), np.add(SOLID_AT, (10, 0, 0)))
    settle(panel)
    drawn = panel.list.selected
    assert drawn, panel.activity.message.text
    assert (abs(drawn["long_axis_mm"] - 14) < 4, tools.undo_button.enabled) == (True, False)

    missed, wrong = np.add(SOLID_AT, (0, 10, 0)), np.add(SOLID_AT, (-5, 0, 0))
    tools.include_button.click()
    assert (ui.clickButton.checked, tools.include_button.checked) == (False, True)
    drag(missed, missed)
    settle(panel)
    included = panel.list.selected
    tools.exclude_button.click()
    drag(wrong, wrong)
    settle(panel)
    assert (included["volume_mm3"] > drawn["volume_mm3"], covers(panel, wrong), len(rows(panel))) == (True, False, 1)
    screenshot(out / "corrected.png")

    assert slicer.util.saveScene(str(out / "scene.mrb"))
    slicer.mrmlScene.Clear()
    slicer.util.loadScene(str(out / "scene.mrb"))
    settle(panel)
    for earlier in (included, drawn):
        tools.undo_button.click()
        settle(panel)
        assert abs(panel.list.selected["volume_mm3"] - earlier["volume_mm3"]) < 0.01
    assert not tools.undo_button.enabled

    choose(panel, tools.type_box, "Ground-glass")
    assert column(panel, "Type") == ["ground-glass"]


def lines_are_the_readers_and_two_findings_are_merged(ct, out):
    slicer.util.loadVolume(ct)
    panel = open_panel()
    tools = open_section(panel, "correction")
    click(panel, SOLID_AT)
    panel.ui.clickButton.click()
    panel.ui.noduleTable.cellClicked(0, 0)
    measured = panel.list.selected
    choose(panel, tools.plane_box, "Coronal")
    assert "coronal" in panel.card.sizes.whole
    choose(panel, tools.plane_box, "Axial")
    line = panel.list.selected.findings.calipers["long_axis_mm"]
    drag(line.end, np.add(line.end, np.subtract(line.end, line.start) * 4 / line.length_mm))
    settle(panel)
    assert abs(panel.list.selected["long_axis_mm"] - line.length_mm - 4) < 0.5
    assert shown(panel, "long_axis_mm").endswith("(reader)")
    tools.draw_button.click()
    drag(np.add(SOLID_AT, (-10, 0, 0)), np.add(SOLID_AT, (10, 0, 0)))
    settle(panel)
    assert (abs(panel.list.selected["long_axis_mm"] - 20) < 0.5, tools.draw_button.checked) == (True, False)
    tools.reset_lines_button.click()
    choose(panel, tools.plane_box, "Plane as measured")
    assert panel.list.selected.findings == measured.findings

    panel.ui.clickButton.click()
    drag(np.add(SOLID_AT, (-3, 18, 0)), np.add(SOLID_AT, (3, 18, 0)))
    settle(panel)
    panel.select(measured.segment_id)
    tools.merge_menu.aboutToShow()
    (with_the_other,) = tools.merge_menu.actions()
    with_the_other.trigger()
    settle(panel)
    assert [row[0] for row in rows(panel)] == ["Nodule 1"], panel.activity.message.text
    assert panel.list.selected["volume_mm3"] > measured["volume_mm3"]
    tools.undo_button.click()
    settle(panel)
    assert [row[0] for row in rows(panel)] == ["Nodule 1", "Nodule 2"]
    assert panel.list.selected["volume_mm3"] == measured["volume_mm3"]


def segments_are_chosen_and_a_fragment_is_extended(ct, out):
    slicer.util.loadVolume(ct)
    panel = open_panel()
    section = open_section(panel, "adopt")
    section.source.setCurrentNode(source := slicer.util.loadSegmentation(str(out / "plan.seg.nrrd")))
    source.SetDisplayVisibility(False)
    section.add_button.click()
    settle(panel)
    assert [row[0] for row in rows(panel)] == ["GTV"]
    assert panel.activity.message.text == "Left out, since they are not tumours: Heart."
    fragment = panel.list.selected
    click(panel, np.add(SOLID_AT, (4, 0, 0)))
    assert (len(rows(panel)), panel.activity.message.text) == (1, "GTV was extended. Undo takes that back.")
    assert panel.list.selected["volume_mm3"] > 2 * fragment["volume_mm3"]
    panel.correction.undo_button.click()
    settle(panel)
    assert panel.list.selected == fragment

    section.segments.items[0].setCheckState(qt.Qt.Checked)
    section.add_button.click()
    settle(panel)
    assert (panel.list.selected.name, covers(panel, PART_SOLID_AT)) == ("Heart", True)
    screenshot(out / "adopted.png")
