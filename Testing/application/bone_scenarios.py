"""BoneMetSeg, worked as a reader does. Runs inside Slicer."""

import json

import qt
import slicer
from driver import (
    answer_next_dialog,
    choose,
    drag,
    idle,
    open_panel,
    open_section,
    pause,
    press_key,
    ras,
    red_view,
    screenshot,
    settle,
)
from study_scenarios import click_in, open_tab, opened_reports

from LungStudyLib.training import tab as training_tab
from LungWorkupLib.scene.lesion_store import STAND_IN
from LungWorkupLib.widgets.outline_editor import EFFECTS


def press(panel, key, focus=None):
    press_key(key, focus)
    settle(panel)


def cells(table):
    return [[table.item(row, column).text() for column in range(table.columnCount)] for row in range(table.rowCount)]


def centre(lesion):
    return [lesion[f"{axis}_mm"] for axis in "xyz"]


def bone_candidates_are_reviewed_corrected_and_kept(ct, out):
    slicer.util.mainWindow().resize(1366, 768)
    volume = slicer.util.loadVolume(ct)
    panel = open_panel("BoneMetSeg")
    ui = panel.ui
    assert "does not exclude" in panel.note.whole
    assert volume.GetDisplayNode().GetLevel() == 400
    pause(0.2)
    accept_at = ui.acceptButton.mapToGlobal(qt.QPoint())

    ui.searchButton.click()
    settle(panel)
    first, second, third, *_ = found = panel.list.lesions
    (out / "found.json").write_text(json.dumps([lesion.values for lesion in found]))
    assert cells(panel.totals.table.widget) == [["all", "0", "0 mm³"]]
    assert abs(red_view().sliceLogic().GetSliceOffset() - first["z_mm"]) < 0.01
    assert slicer.util.getNode("* skeleton").GetPolyData().GetNumberOfPoints() > 1000

    for key in "AXNP":
        press(panel, key)
    assert [row[1] for row in cells(ui.lesionTable)[:3]] == ["accepted", "rejected", "candidate"]
    assert panel.list.selected.name == third.name
    assert abs(red_view().sliceLogic().GetSliceOffset() - third["z_mm"]) < 0.01
    assert cells(panel.totals.table.widget)[-1] == ["all", "1", f"{first['volume_mm3']:.0f} mm³"]

    assert ui.acceptButton.mapToGlobal(qt.QPoint()) == accept_at
    assert not slicer.util.findChild(slicer.util.mainWindow(), "ScrollArea").verticalScrollBar().maximum

    open_section(panel, "training_set")
    press(panel, "A", panel.sections["training_set"].patient)
    assert (panel.sections["training_set"].patient.text, panel.list.selected["status"]) == ("a", "candidate")
    panel.sections["training_set"].folder.currentPath = "relative"
    panel.sections["training_set"].add_button.click()
    assert panel.activity.message.text == "Choose a folder for the training set."
    panel.sections["training_set"].folder.currentPath = str(out / "set")
    panel.sections["training_set"].add_button.click()
    settle(panel)
    assert "Accept or reject the remaining" in panel.activity.message.text

    # A lesion that the search missed is made by deleting its candidate.
    panel.store.node().RemoveSegment(third.segment_id)
    settle(panel)
    press(panel, "M")
    red_view().mrmlSliceNode().JumpSliceByCentering(*ras(centre(third)))
    drag(centre(third), centre(third))
    settle(panel)
    added = panel.list.selected
    assert (added.name, added["status"], added["score"]) == ("Lesion 3", "accepted", None), panel.activity.message.text
    assert 0.5 < added["volume_mm3"] / third["volume_mm3"] < 2
    assert not ui.clickButton.checked
    for name, choice in (("site", "rib"), ("side", "left"), ("level", "6")):
        choose(panel, panel.lesion.boxes[name], choice)
    assert cells(ui.lesionTable)[-1][2] == "left 6th rib"
    assert ["rib", "1", f"{added['volume_mm3']:.0f} mm³"] in cells(panel.totals.table.widget)

    panel.lesion.exclude_button.click()
    edge = [centre(added)[0] + 0.35 * added["longest_diameter_mm"], *centre(added)[1:]]
    drag(edge, edge)
    settle(panel)
    assert panel.list.selected["volume_mm3"] < added["volume_mm3"], panel.activity.message.text
    panel.lesion.undo_button.click()
    settle(panel)
    assert (panel.list.selected["volume_mm3"], panel.lesion.undo_button.enabled) == (added["volume_mm3"], False)
    panel.lesion.exclude_button.click()

    editor = open_section(panel, "paint").editor.widget
    width = panel.widget.width
    for effect in EFFECTS:
        editor.setActiveEffectByName(effect)
        pause(0.02)
        assert panel.widget.width == width, effect
    editor.setActiveEffectByName("Erase")
    editor.activeEffect().setCommonParameter("BrushDiameterIsRelative", 0)
    editor.activeEffect().setCommonParameter("BrushAbsoluteDiameter", 6)
    drag(centre(added), [centre(added)[0] + 2, *centre(added)[1:]])
    pause(0.3)
    settle(panel)
    assert panel.list.selected["volume_mm3"] < added["volume_mm3"]
    panel.select(second.segment_id)
    press(panel, "A")
    editor.undo()
    settle(panel)
    assert panel.store.lesion(second.segment_id)["status"] == "accepted"
    press(panel, "X")
    open_section(panel, "lesion")

    panel.select(first.segment_id)
    while any(lesion["status"] == "candidate" for lesion in panel.list.lesions):
        press(panel, "A")
    panel.sections["training_set"].add_button.click()
    settle(panel)
    assert panel.activity.message.text.startswith("Saved as case-"), panel.activity.message.text
    panel.logic.export(volume, out / "exported")
    panel.select(added.segment_id)
    listed, totals = cells(ui.lesionTable), cells(panel.totals.table.widget)

    slicer.util.selectModule("Data")
    press(panel, "X")
    assert slicer.util.saveScene(str(out / "scene.mrb"))
    slicer.mrmlScene.Clear()
    slicer.util.loadScene(str(out / "scene.mrb"))
    panel = open_panel("BoneMetSeg")
    assert (cells(ui.lesionTable), cells(panel.totals.table.widget)) == (listed, totals)
    assert listed[1][:2] == ["2", "rejected"]
    assert abs(red_view().sliceLogic().GetSliceOffset() - panel.list.selected["z_mm"]) < 0.01

    for lesion in panel.list.lesions:
        panel.logic.review(panel.store.scan.volume, lesion.segment_id, status="rejected")
    asked = answer_next_dialog(qt.QMessageBox.Cancel)
    panel.sections["training_set"].add_button.click()
    assert "one that has none" in asked[0]
    a_second_volume_has_the_views_to_itself(panel, out)
    a_model_is_trained_again_used_and_put_away(panel, out)


def a_second_volume_has_the_views_to_itself(panel, out):
    volume, findings = panel.store.scan.volume, [panel.store.node(), slicer.util.getNode("* skeleton")]

    def state():
        settle(panel)
        shown = red_view().sliceLogic().GetBackgroundLayer().GetVolumeNode()
        return panel.store.scan.volume, shown, {node.GetDisplayVisibility() for node in findings}

    other = slicer.util.loadVolume(str(out / "boneless.nrrd"))
    assert state() == (other, other, {0})
    panel.ui.searchButton.click()
    settle(panel)
    assert panel.activity.message.text == "No bone was found in 'boneless'."
    panel.ui.volumeSelector.setCurrentNode(volume)
    assert state() == (volume, volume, {1})
    open_panel("PleuraFindings")
    assert not any(node.GetDisplayVisibility() for node in findings)
    open_panel("BoneMetSeg")
    assert state() == (volume, volume, {1})
    panel.ui.searchButton.click()
    slicer.mrmlScene.RemoveNode(volume)
    assert state() == (other, other, {0})


def a_model_is_trained_again_used_and_put_away(panel, out):
    tab, reports = open_tab("training"), opened_reports(training_tab)
    tab.inputs.kind_box.currentText = "Train a bone model"
    tab.inputs.table.path.currentPath = str(out / "set" / "cohort.csv")
    idle(tab.inputs.table.bar)
    tab.inputs.out.currentPath, tab.inputs.more.text = str(out / "model"), "--steps 1 --batch-size 1"
    answer_next_dialog(qt.QMessageBox.Ok)
    tab.start_button.click()
    assert "Saved in" in idle(tab.bar), tab.bar.message.text
    assert reports == [out / "model"]
    tab.use_button.click()
    open_panel("BoneMetSeg").ui.searchButton.click()
    settle(panel)
    assert "fine-tuned on 1 scan," in panel.note.whole
    panel.models.path.currentPath = ""
    assert not panel.logic.model


def the_spine_and_ribs_lead_to_the_slices(ct, out):
    """On a whole chest."""
    slicer.util.mainWindow().resize(1366, 768)
    slicer.util.loadVolume(ct)
    panel = open_panel("BoneMetSeg")
    canvas = panel.overview.canvas
    for button, cuts in ((panel.ui.ribsButton, 1), (panel.ui.spineButton, 2)):
        button.click()
        settle(panel)
        pause(0.3)
        assert (canvas.visible, canvas.picture.cuts) == (True, cuts), panel.activity.message.text
    assert not panel.ui.ribsButton.checked

    def click_on(row, column):
        scale, left, top = canvas.placement()
        click_in(canvas, qt.QPoint(round(left + scale * (column + 0.5)), round(top + scale * (row + 0.5))))
        settle(panel)

    rows, columns = canvas.picture.grey.shape
    click_on(*(in_a_body := (rows // 2, 3 * columns // 4)))
    x, y, z = canvas.picture.points[in_a_body].tolist()
    assert abs(red_view().sliceLogic().GetSliceOffset() - z) <= 1
    press(panel, "M")
    drag((x - 6, y, z), (x + 6, y, z))
    settle(panel)
    assert panel.activity.message.text == panel.lesion.caution.whole == STAND_IN
    assert [key for key, *_ in canvas.rings] == [panel.list.selected.segment_id] * 2
    screenshot(out / "spine.png")
    click_on(rows // 4, columns // 4)
    click_on(*in_a_body)
    assert abs(red_view().sliceLogic().GetSliceOffset() - panel.list.selected["z_mm"]) < 0.01
    slicer.util.selectModule("Data")
    assert not canvas.visible
