"""Clicking, correcting and the pleura, as a user does them. Runs inside Slicer."""

import csv
import json
import os
import signal
import sys

import numpy as np
import qt
import slicer
from driver import (
    adopt,
    answer_next_dialog,
    click,
    column,
    drag,
    load_dicom,
    open_editor,
    open_panel,
    pause,
    ras,
    red_view,
    rows,
    screenshot,
    settle,
    shown,
    until,
)

SOLID, PART_SOLID, GROUND_GLASS = (-78, -22, 20), (80, 28, 8), (-72, 34, -24)


def lines():
    return slicer.util.getNodesByClass("vtkMRMLMarkupsLineNode")


def values(nodules):
    return [dict(nodule.findings.values) for nodule in nodules]


def clicking_lists_nodules_and_selecting_jumps(ct, out):
    volume = slicer.util.loadVolume(ct)
    panel = open_panel()
    for point in (SOLID, PART_SOLID, GROUND_GLASS):
        click(panel, point)
    assert [(row[0], row[1], row[4]) for row in rows(panel)] == [
        ("Nodule 1", "right", "solid"),
        ("Nodule 2", "left", "part-solid"),
        ("Nodule 3", "right", "ground-glass"),
    ]
    drag((130, 0, 0), (130, 0, 0))
    until(lambda: panel.view_message.label and "drag a line across it" in panel.view_message.label.text)
    assert (panel.view_message.label.visible, panel.view_message.label.parent().className()) == (True, "qMRMLSliceView")
    screenshot(out / "message.png")
    settle(panel)
    assert "drag a line across it" in panel.activity.message.text
    click(panel, np.add(SOLID, 2))
    assert len(rows(panel)) == 3
    assert panel.list.selected.name == "Nodule 1"
    assert not any(
        node.GetNumberOfDefinedControlPoints() for node in slicer.util.getNodesByClass("vtkMRMLMarkupsFiducialNode")
    )

    assert (volume.GetDisplayNode().GetWindow(), volume.GetDisplayNode().GetLevel()) == (1500, -600)
    volume.GetDisplayNode().SetWindowLevel(450, 30)
    panel.ui.noduleTable.selectRow(1)
    findings = panel.list.selected.findings
    assert abs(red_view().mrmlSliceNode().GetSliceOffset() - findings.calipers["axial_long_axis_mm"].start[2]) < 0.01
    assert (volume.GetDisplayNode().GetWindow(), volume.GetDisplayNode().GetLevel()) == (450, 30)
    assert shown(panel, "ctr") == findings.display("ctr")
    assert abs(slicer.util.getNode("Nodule 2 long axis").GetLineLengthWorld() - findings["long_axis_mm"]) < 1e-6
    screenshot(out / "panel.png")

    panel.ui.noduleTable.item(1, 0).setText("<b>LLL</b>")
    settle(panel)
    assert slicer.util.getNode("<b>LLL</b> long axis")
    answer_next_dialog(qt.QMessageBox.Ok)
    panel.ui.rejectButton.click()
    settle(panel)
    assert [row[0] for row in rows(panel)] == ["Nodule 1", "Nodule 3"]
    assert not any("LLL" in line.GetName() for line in lines())
    assert "torch" not in sys.modules


def corrections_change_the_numbers_and_survive_saving(ct, out):
    volume = slicer.util.loadVolume(ct)
    panel = open_panel()
    click(panel, PART_SOLID)
    before = panel.list.selected
    editor = open_editor(panel)

    def paint(start, end):
        editor.setActiveEffectByName("Paint")
        editor.activeEffect().setCommonParameter("BrushDiameterIsRelative", 0)
        editor.activeEffect().setCommonParameter("BrushAbsoluteDiameter", 3)
        drag(np.add(PART_SOLID, start), np.add(PART_SOLID, end))
        pause(0.3)
        settle(panel)
        return panel.list.selected

    assert paint((8, 0, 0), (16, 0, 0))["long_axis_mm"] > before["long_axis_mm"] + 4
    editor.undo()
    settle(panel)
    assert panel.list.selected["volume_mm3"] == before["volume_mm3"]

    editor.setCurrentSegmentID(
        editor.segmentationNode().GetSegmentation().GetSegmentIdBySegmentName("Nodule 1 solid part")
    )
    edited = paint((0, 0, 0), (7, 0, 0))
    assert edited["solid_part_source"] == "edited"
    assert edited["solid_long_axis_mm"] > before["solid_long_axis_mm"] + 2
    assert edited["volume_mm3"] == before["volume_mm3"]
    screenshot(out / "editor.png")

    listed, stored, line_count = rows(panel), values(panel.logic.nodules(volume)), len(lines())
    assert slicer.util.saveScene(str(out / "scene.mrb"))
    slicer.mrmlScene.Clear()
    settle(panel)
    assert rows(panel) == []
    slicer.util.loadScene(str(out / "scene.mrb"))
    settle(panel)
    volume = panel.ui.volumeSelector.currentNode()
    assert (rows(panel), values(panel.logic.nodules(volume)), len(lines())) == (listed, stored, line_count)

    panel.settings.threshold.value = -250
    settle(panel)
    assert shown(panel, "solid_threshold_hu") == "−250 HU"
    assert panel.list.selected["solid_volume_mm3"] == edited["solid_volume_mm3"]
    open_editor(panel)
    panel.correction.reset_solid_button.click()
    settle(panel)
    assert shown(panel, "solid_part_source") == "automatic"


def outlines_are_taken_from_a_segmentation_and_exported(ct, out):
    volume = slicer.util.loadVolume(ct)
    panel = open_panel()
    for _ in range(2):
        adopt(panel, out / "nodules.seg.nrrd")
    assert panel.activity.message.text == "Listed already: Nodule 1, Nodule 2, Nodule 3."
    assert column(panel, "Type") == ["solid", "part-solid", "ground-glass"]
    panel.logic.export(volume, out / "exported")
    with (out / "exported" / "nodules.csv").open() as file:
        assert [row["solid_part_source"] for row in csv.DictReader(file)] == ["automatic"] * 3


def the_window_lives_on_and_work_can_be_cancelled(ct, out):
    slicer.util.loadVolume(ct)
    panel = open_panel()
    panel.ui.clickButton.click()
    settle(panel)
    # Frozen, the worker cannot finish before a slow window has shown the button.
    os.killpg(panel.logic.worker._child._process.pid, signal.SIGSTOP)
    drag(SOLID, SOLID)
    until(lambda: panel.activity.cancel_button.visible, panel.activity)
    assert panel.activity.message.text == "Outlining…", repr(panel.activity.message.text)
    panel.activity.cancel_button.click()
    settle(panel)
    assert (panel.activity.message.text, rows(panel)) == ("Cancelled.", [])
    click(panel, SOLID)
    assert len(rows(panel)) == 1

    drag(PART_SOLID, PART_SOLID)
    pause(0)
    slicer.mrmlScene.Clear()
    settle(panel)
    assert rows(panel) == []
    assert not slicer.util.getNodesByClass("vtkMRMLSegmentationNode")


def declining_the_installation_installs_nothing(ct, out):
    from LungWorkupLib import application

    slicer.util.loadVolume(ct)
    panel = open_panel()
    asked = answer_next_dialog(qt.QMessageBox.Cancel)
    panel.ui.clickButton.click()
    settle(panel)
    assert "install" in asked[0]
    assert not panel.ui.clickButton.checked
    assert not application.own_packages().parent.exists()


def a_script_needs_no_main_window(ct, out):
    from NoduleRisk import NoduleRiskLogic

    assert slicer.util.mainWindow() is None
    nodule = NoduleRiskLogic().outline_at(slicer.util.loadVolume(ct), ras(PART_SOLID))
    (out / "values.json").write_text(json.dumps(values([nodule])[0]))


def a_real_dicom_series_is_clicked(ct, out):
    slicer.util.mainWindow().resize(1500, 900)
    volume = load_dicom(ct, out / "database")
    panel = open_panel()
    (out / "point.json").write_text(json.dumps(click(panel, (56.2, 86.3, -116.1))))
    (nodule,) = panel.logic.nodules(volume)
    (out / "values.json").write_text(json.dumps(values([nodule])[0]))
    panel.ui.clickButton.click()
    panel.ui.noduleTable.cellClicked(0, 0)
    slicer.util.setDataProbeVisible(False)
    screenshot(out / "panel.png")
    panel = open_panel("PleuraFindings")
    (out / "pleura.json").write_text(json.dumps(panel.list.selected.pleura.values))
    panel.ui.planeButton.click()
    screenshot(out / "pleura.png")


def pleural_findings_are_corrected_and_survive_saving(ct, out):
    slicer.util.loadVolume(ct)
    panel = open_panel("PleuraFindings")
    adopt(panel, out / "nodules.seg.nrrd")
    proposed = panel.list.selected.pleura
    assert (rows(panel)[0][-1], proposed["tag_type"], list(proposed.set_by_reader)) == ("tag", 2, [])
    assert slicer.util.getNode("Label 1 pleura").GetPolyData().GetNumberOfCells() > 100
    assert "194" not in panel.invasion.evidence.text

    panel.ui.planeButton.click()
    pause(0.2)
    to_view = np.linalg.inv(slicer.util.arrayFromVTKMatrix(red_view().mrmlSliceNode().GetSliceToRAS()))
    chord, depth = proposed.traces["indentation_chord_mm"], proposed.traces["indentation_depth_mm"]
    assert all(abs((to_view @ [*ras(point), 1])[2]) < 0.01 for point in [*chord, *depth])
    drag(chord[0], np.add(chord[0], np.subtract(chord[0], chord[1]) / 2), scroll=False)
    settle(panel)
    assert abs(panel.list.selected["pif"] - proposed["pif"] / 1.5) < 0.02, panel.list.selected.pleura.values
    assert shown(panel, "pif").endswith("(reader)")

    choice, confirmed = panel.signs.rows["bridge_tag_sign"]
    choice.currentIndex = 0
    choice.activated(0)
    panel.invasion.cancer_box.click()
    settle(panel)
    assert confirmed.checked
    assert "23 of 194" in panel.invasion.evidence.text
    screenshot(out / "pleura.png")

    stored = panel.list.selected.pleura
    assert slicer.util.saveScene(str(out / "scene.mrb"))
    slicer.mrmlScene.Clear()
    slicer.util.loadScene(str(out / "scene.mrb"))
    settle(panel)
    volume = panel.ui.volumeSelector.currentNode()
    assert panel.list.selected.pleura == stored
    assert (stored["bridge_tag_sign"], "pif" in stored.set_by_reader) == ("yes", True)
    panel.logic.export(volume, out / "exported")

    answer_next_dialog(qt.QMessageBox.Ok)
    panel.ui.discardButton.click()
    settle(panel)
    assert panel.list.selected["pif"] == proposed["pif"]

    x, y, z = panel.list.selected.findings.centre
    panel.ui.noduleTable.cellClicked(0, 0)
    panel.fissure.place_button.click()
    for point in ((x - 15, y, z - 6), (x + 15, y, z - 6), (x + 12, y, z + 8)):
        drag(point, point)
        settle(panel)
    assert panel.list.selected["fissure_relation"] == "crossing"
    open_panel("NoduleRisk")
    assert not slicer.util.getNode("Label 1 pleura").GetDisplayVisibility()
    assert slicer.util.getNode("Label 1 long axis").GetDisplayVisibility()
