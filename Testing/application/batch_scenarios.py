"""LungStudy's batches, run and reviewed as a user does. Runs inside Slicer."""

import csv
import time

import qt
import slicer
from driver import answer_next_dialog, open_panel, rows, screenshot, settle, until
from study_scenarios import open_tab

from LungWorkupLib.pleura_store import PleuraStore


def press(panel, button):
    assert button.enabled
    button.click()
    until(lambda: not slicer.util.getModuleWidget("LungStudy").panel.batch.toolbar.activity.is_busy)
    settle(panel)


def table_column(out, column):
    with (out / "nodules.csv").open(newline="", encoding="utf-8-sig") as file:
        return [line[column] for line in csv.DictReader(file)]


def a_cohort_is_run_cancelled_resumed_and_reviewed(cohort, folder):
    """The cohort has three cases of one nodule each, and as its third row one that fails."""
    panel, out = open_panel(), folder / "résultats 结果"
    tab = open_tab("batch")
    toolbar = tab.toolbar
    tab.run_button.click()
    assert "Choose a cohort" in tab.bar.message.text

    tab.cohort.text, tab.out.currentPath = cohort, str(out)
    tab.run_button.click()
    assert not tab.run_button.enabled
    # Without drawing, which on a busy machine can take as long as these cases do.
    while tab.bar.runner.activity and not tab.bar.runner.step:
        time.sleep(0.005)
        tab.bar.runner.poll()
    tab.bar.cancel_button.click()
    until(lambda: tab.run_button.enabled)
    assert "has not finished" in tab.summary.text, tab.bar.runner.output
    tab.run_button.click()
    until(lambda: tab.run_button.enabled)
    assert tab.summary.text == "4 cases, 3 nodules, 1 failed, 0 reviewed.", tab.bar.runner.output

    assert tab.cases.widget.topLevelItem(2).text(2).startswith("failed: ")
    assert open_tab("training").inputs.table.table == out / "nodules.csv"
    assert not toolbar.widget.visible
    press(panel, open_tab("batch").review_button)
    assert slicer.util.selectedModule() == "NoduleRisk"
    assert toolbar.widget.visible
    first = panel.ui.volumeSelector.currentNode()
    assert (first.GetName(), len(rows(panel))) == (table_column(out, "case")[0], 1)
    pleura_panel = open_panel("PleuraFindings")
    assert not toolbar.review.has_changes(first)
    store = PleuraStore(first)
    store.set_sign(store.ids[0], "pleural_relation", "fissure")
    settle(pleura_panel)
    press(pleura_panel, toolbar.accept)
    assert pleura_panel.ui.volumeSelector.currentNode() is toolbar.review.volume is not first
    open_panel()
    assert table_column(out, "review_status") == ["reviewed", "unreviewed", "", "unreviewed"]
    assert table_column(out, "pleural_relation")[0] == "fissure"
    assert toolbar.case_box.currentIndex == 1
    screenshot(folder / "review.png")

    store = PleuraStore(toolbar.review.volume)
    store.remove(store.ids[0])
    asked = answer_next_dialog(qt.QMessageBox.Cancel)
    press(panel, toolbar.next)
    assert asked
    assert toolbar.case_box.currentIndex == 1
    answer_next_dialog(qt.QMessageBox.Save)
    press(panel, toolbar.next)
    assert (toolbar.case_box.currentIndex, table_column(out, "mask")[1]) == (3, "none")
    press(panel, toolbar.previous)
    assert rows(panel) == []
    answer_next_dialog(qt.QMessageBox.Ok)
    press(panel, toolbar.discard)
    assert (len(rows(panel)), table_column(out, "review_status")[1]) == (1, "unreviewed")
    node_count = slicer.mrmlScene.GetNumberOfNodes()
    press(panel, toolbar.next)
    press(panel, toolbar.previous)
    assert slicer.mrmlScene.GetNumberOfNodes() == node_count

    # A saved scene finds its batch again.
    assert slicer.util.saveScene(str(folder / "scene.mrb"))
    slicer.mrmlScene.Clear()
    until(lambda: not toolbar.widget.visible)
    tab.out.currentPath = ""
    slicer.util.loadScene(str(folder / "scene.mrb"))
    settle(panel)
    assert toolbar.case_box.currentIndex == 1
    assert not toolbar.review.has_changes(toolbar.review.volume)
    press(panel, toolbar.accept)
    press(panel, toolbar.accept)
    assert tab.summary.text == "4 cases, 3 nodules, 1 failed, 3 reviewed."
    assert toolbar.activity.message.text == "Every case that could be measured is reviewed."
    press(panel, toolbar.stop)
    assert not toolbar.widget.visible
    assert not slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
