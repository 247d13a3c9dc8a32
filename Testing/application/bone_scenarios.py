"""BoneMetSeg, worked as a reader does. Runs inside Slicer."""

import json

import qt
import slicer
from driver import answer_next_dialog, drag, idle, open_panel, pause, ras, red_view, settle
from study_scenarios import opened_reports

from LungWorkupLib.widgets import training_section
from LungWorkupLib.widgets.outline_editor import EFFECTS


def press(panel, key, focus=None):
    """As the window system sends it, by default with the focus in a slice view."""
    slicer.util.mainWindow().activateWindow()
    (focus or red_view().sliceView()).setFocus()
    pause(0.05)
    qt.QApplication.sendEvent(
        qt.QApplication.focusWidget(), qt.QKeyEvent(qt.QEvent.KeyPress, ord(key), qt.Qt.NoModifier, key.lower())
    )
    settle(panel)


def cells(table):
    return [[table.item(row, column).text() for column in range(table.columnCount)] for row in range(table.rowCount)]


def centre(lesion):
    return [lesion[f"{axis}_mm"] for axis in "xyz"]


def bone_candidates_are_reviewed_corrected_and_kept(ct, out):
    slicer.util.mainWindow().resize(1600, 1000)
    slicer.util.setDataProbeVisible(False)
    volume = slicer.util.loadVolume(ct)
    panel = open_panel("BoneMetSeg")
    ui = panel.ui
    assert "synthetic lesions in chest scans" in ui.noteLabel.text
    assert "does not exclude" in ui.noteLabel.text

    ui.searchButton.click()
    settle(panel)
    first, second, third, *_ = found = panel.list.lesions
    (out / "found.json").write_text(json.dumps([lesion.values for lesion in found]))
    assert cells(ui.totalsTable) == [["all", "0", "0 mm³"]]
    assert volume.GetDisplayNode().GetLevel() == 400
    assert abs(red_view().sliceLogic().GetSliceOffset() - first["z_mm"]) < 0.01
    assert slicer.util.getNode("* skeleton").GetPolyData().GetNumberOfPoints() > 1000

    for key in "AXNP":
        press(panel, key)
    assert [row[1] for row in cells(ui.lesionTable)[:3]] == ["accepted", "rejected", "candidate"]
    assert panel.list.selected.name == third.name
    assert abs(red_view().sliceLogic().GetSliceOffset() - third["z_mm"]) < 0.01
    assert cells(ui.totalsTable)[-1] == ["all", "1", f"{first['volume_mm3']:.0f} mm³"]

    panel.sections["training_set"].widget.collapsed = False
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
    assert (added.name, added["status"], added["score"]) == ("Lesion 1", "accepted", None), panel.activity.message.text
    assert 0.5 < added["volume_mm3"] / third["volume_mm3"] < 2
    assert not ui.clickButton.checked
    ui.siteBox.currentIndex = ui.siteBox.findText("pelvis")
    ui.siteBox.activated(ui.siteBox.currentIndex)
    settle(panel)
    assert ["pelvis", "1", f"{added['volume_mm3']:.0f} mm³"] in cells(ui.totalsTable)

    panel.correction.widget.collapsed = False
    settle(panel)
    editor = panel.correction.editor.widget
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
    panel.correction.widget.collapsed = True

    panel.select(first.segment_id)
    while any(lesion["status"] == "candidate" for lesion in panel.list.lesions):
        press(panel, "A")
    panel.sections["training_set"].add_button.click()
    settle(panel)
    assert panel.activity.message.text.startswith("Saved as case-"), panel.activity.message.text
    panel.logic.export(volume, out / "exported")
    panel.select(added.segment_id)
    listed, totals = cells(ui.lesionTable), cells(ui.totalsTable)

    slicer.util.selectModule("Data")
    press(panel, "X")
    assert slicer.util.saveScene(str(out / "scene.mrb"))
    slicer.mrmlScene.Clear()
    slicer.util.loadScene(str(out / "scene.mrb"))
    panel = open_panel("BoneMetSeg")
    assert (cells(ui.lesionTable), cells(ui.totalsTable)) == (listed, totals)
    assert listed[1][:2] == [second.name, "rejected"]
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
    assert panel.activity.message.text == "Nothing in 'boneless' is as dense as bone."
    panel.ui.volumeSelector.setCurrentNode(volume)
    assert state() == (volume, volume, {1})
    slicer.util.selectModule("Data")
    open_panel("BoneMetSeg")
    assert state() == (volume, volume, {1})
    panel.ui.searchButton.click()
    slicer.mrmlScene.RemoveNode(volume)
    assert state() == (other, other, {0})


def a_model_is_trained_again_used_and_put_away(panel, out):
    section, reports = panel.sections["training"], opened_reports(training_section)
    section.inputs.table.path.currentPath = str(out / "set" / "cohort.csv")
    idle(section.inputs.table.bar)
    section.inputs.out.currentPath, section.inputs.more.text = str(out / "model"), "--steps 1 --batch-size 1"
    answer_next_dialog(qt.QMessageBox.Ok)
    section.start_button.click()
    assert "Saved in" in idle(section.bar), section.bar.message.text
    assert reports == [out / "model"]
    section.use_button.click()
    panel.ui.searchButton.click()
    settle(panel)
    assert "fine-tuned on 1 scan," in panel.ui.noteLabel.text
    panel.models.path.currentPath = ""
    assert not panel.logic.model
