"""Lines, corrections and taking outlines, with the mouse. Runs inside Slicer."""

import numpy as np
import qt
import slicer
from driver import click, drag, open_panel, open_section, rows, screenshot, settle

from lungworkup.schema.demo import PART_SOLID_AT, SOLID_AT
from LungWorkupLib.scene.overlap import contains


def covers(panel, point):
    return contains(panel.store.outline(panel.list.selected.segment_id), np.array([point]))[0]


def a_line_is_dragged_corrected_and_undone(ct, out):
    slicer.util.loadVolume(ct)
    panel = open_panel()
    ui = panel.ui
    assert not ui.includeButton.enabled
    assert "only part of the lungs" in ui.scanCautionLabel.text
    ui.clickButton.click()
    # Its ends lie in plain lung, where a click finds nothing.
    drag(np.add(SOLID_AT, (-10, 0, 0)), np.add(SOLID_AT, (10, 0, 0)))
    settle(panel)
    drawn = panel.list.selected
    assert drawn, panel.activity.message.text
    assert (abs(drawn["long_axis_mm"] - 14) < 4, ui.undoButton.enabled) == (True, False)

    missed, wrong = np.add(SOLID_AT, (0, 10, 0)), np.add(SOLID_AT, (-5, 0, 0))
    ui.includeButton.click()
    assert (ui.clickButton.checked, ui.includeButton.checked) == (False, True)
    drag(missed, missed)
    settle(panel)
    included = panel.list.selected
    ui.excludeButton.click()
    drag(wrong, wrong)
    settle(panel)
    assert (included["volume_mm3"] > drawn["volume_mm3"], covers(panel, wrong), len(rows(panel))) == (True, False, 1)
    screenshot(out / "corrected.png")

    assert slicer.util.saveScene(str(out / "scene.mrb"))
    slicer.mrmlScene.Clear()
    slicer.util.loadScene(str(out / "scene.mrb"))
    settle(panel)
    for earlier in (included, drawn):
        ui.undoButton.click()
        settle(panel)
        assert abs(panel.list.selected["volume_mm3"] - earlier["volume_mm3"]) < 0.01
    assert not ui.undoButton.enabled

    panel.type_box.currentIndex = panel.type_box.findText("Ground-glass")
    panel.type_box.activated(panel.type_box.currentIndex)
    settle(panel)
    assert rows(panel)[0][1] == "ground-glass"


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
    panel.ui.undoButton.click()
    settle(panel)
    assert panel.list.selected == fragment

    section.segments.items[0].setCheckState(qt.Qt.Checked)
    section.add_button.click()
    settle(panel)
    assert (panel.list.selected.name, covers(panel, PART_SOLID_AT)) == ("Heart", True)
    screenshot(out / "adopted.png")
