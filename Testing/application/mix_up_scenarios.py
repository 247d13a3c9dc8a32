"""The ways in which a reader could take one scan, nodule or model for another. Runs inside Slicer."""

import numpy as np
import qt
import slicer
from driver import (
    answer_next_dialog,
    click,
    drag,
    open_editor,
    open_panel,
    open_section,
    pause,
    red_view,
    rows,
    screenshot,
    settle,
)

from lungworkup.schema.demo import GROUND_GLASS_AT, PART_SOLID_AT, SOLID_AT
from LungWorkupLib.application import DETECTOR_SETTING, set_setting, setting
from LungWorkupLib.display.views import PRIOR_VIEW
from LungWorkupLib.pleura_store import PleuraStore


def load(ct, name):
    return slicer.util.loadVolume(ct, {"name": name})


def start(ct, *points):
    slicer.mrmlScene.Clear()
    volume, panel = load(ct, "first"), open_panel()
    open_section(panel, "sizes")
    for point in points:
        click(panel, point)
    return volume, panel


def chosen_and_shown(panel):
    settle(panel)
    shown = red_view().sliceLogic().GetBackgroundLayer().GetVolumeNode()
    return panel.ui.volumeSelector.currentNode().GetName(), shown and shown.GetName()


def drawn_in(view="Red"):
    kinds = "vtkMRMLSegmentationNode", "vtkMRMLMarkupsLineNode"
    nodes = (node for kind in kinds for node in slicer.util.getNodesByClass(kind))
    return {node.GetName() for node in nodes if node.GetDisplayNode().GetVisibility(f"vtkMRMLSliceNode{view}")}


def is_selected_on_screen(panel):
    return abs(red_view().mrmlSliceNode().GetSliceOffset() - panel.list.selected["z_mm"]) < 5


def stroke(panel, effect, diameter_mm, first, last):
    editor = panel.correction.editor.widget
    editor.setActiveEffectByName(effect)
    editor.activeEffect().setCommonParameter("BrushDiameterIsRelative", 0)
    editor.activeEffect().setCommonParameter("BrushAbsoluteDiameter", diameter_mm)
    drag(np.add(SOLID_AT, first), np.add(SOLID_AT, last))
    pause(0.3)
    settle(panel)


def the_panel_and_the_views_keep_to_one_scan(ct, out):
    first, panel = start(ct, SOLID_AT)
    own = drawn_in()
    second = load(ct, "second")
    assert (chosen_and_shown(panel), drawn_in()) == (("second", "second"), set())
    panel.ui.volumeSelector.setCurrentNode(first)
    assert (chosen_and_shown(panel), drawn_in()) == (("first", "first"), own)
    assert is_selected_on_screen(panel)
    red_view().mrmlSliceCompositeNode().SetBackgroundVolumeID(second.GetID())
    assert (chosen_and_shown(panel), drawn_in()) == (("second", "second"), set())
    panel = open_panel("PleuraFindings")
    panel.ui.volumeSelector.setCurrentNode(first)
    assert chosen_and_shown(panel) == ("first", "first")
    panel = open_panel()
    assert (chosen_and_shown(panel), drawn_in()) == (("first", "first"), own)
    slicer.mrmlScene.RemoveNode(first)
    assert (chosen_and_shown(panel), drawn_in()) == (("second", "second"), set())


def a_deleted_segmentation_leaves_no_lines(ct, out):
    volume, panel = start(ct, SOLID_AT)
    open_editor(panel)
    slicer.mrmlScene.RemoveNode(PleuraStore(volume).segmentation)
    settle(panel)
    assert (rows(panel), drawn_in()) == ([], set())


def the_selection_is_kept_between_modules_and_in_the_scene(ct, out):
    _, panel = start(ct, SOLID_AT, GROUND_GLASS_AT, PART_SOLID_AT)
    panel.ui.noduleTable.selectRow(1)
    assert open_panel("PleuraFindings").list.selected.name == "Nodule 2"
    assert slicer.util.saveScene(str(out / "scene.mrb"))
    slicer.mrmlScene.Clear()
    open_panel()
    slicer.util.loadScene(str(out / "scene.mrb"))
    settle(panel)
    assert (panel.list.selected.name, is_selected_on_screen(panel)) == ("Nodule 2", True)
    answer_next_dialog(qt.QMessageBox.Ok)
    panel.ui.rejectButton.click()
    assert is_selected_on_screen(panel)


def undo_takes_back_the_lines_and_keeps_the_name(ct, out):
    _, panel = start(ct, SOLID_AT)
    before = panel.list.selected["long_axis_mm"]
    open_editor(panel)
    stroke(panel, "Paint", 3, (5, 0, 0), (14, 0, 0))
    stroke(panel, "Paint", 3, (-5, 0, 0), (-14, 0, 0))
    for _ in range(2):
        panel.correction.editor.widget.undo()
        settle(panel)
    assert panel.list.selected["long_axis_mm"] == before
    assert abs(slicer.util.getNode("Nodule 1 long axis").GetLineLengthWorld() - before) < 1e-6
    stroke(panel, "Paint", 3, (5, 0, 0), (14, 0, 0))
    panel.ui.noduleTable.item(0, 0).setText("RUL")
    settle(panel)
    panel.correction.editor.widget.undo()
    settle(panel)
    assert rows(panel)[0][0] == "RUL"


def undo_elsewhere_is_not_taken_for_a_dragged_line(ct, out):
    volume, _ = start(ct, SOLID_AT)
    panel = open_panel("PleuraFindings")
    before, store, history = panel.list.selected.pleura, PleuraStore(volume), slicer.vtkSegmentationHistory()
    history.SetSegmentation(store.segmentation.GetSegmentation())
    history.SaveState()
    mask = slicer.util.arrayFromSegmentBinaryLabelmap(store.segmentation, store.ids[0], volume)
    slicer.util.updateSegmentBinaryLabelmapFromArray(np.roll(mask, 3, 2), store.segmentation, store.ids[0], volume)
    settle(panel)
    assert panel.list.selected.pleura != before
    history.RestorePreviousState()
    settle(panel)
    assert panel.list.selected.pleura == before, panel.list.selected.pleura.set_by_reader


def undo_in_slicers_own_editor_keeps_what_was_said_since(ct, out):
    volume, panel = start(ct, SOLID_AT)
    store, before = PleuraStore(volume), panel.list.selected["volume_mm3"]

    def open_own_editor():
        slicer.util.selectModule("SegmentEditor")
        return slicer.util.getModuleWidget("SegmentEditor").editor

    def grow():
        editor = open_own_editor()
        editor.setSegmentationNode(store.segmentation)
        editor.setCurrentSegmentID(store.ids[0])
        editor.mrmlSegmentEditorNode().SetOverwriteMode(slicer.vtkMRMLSegmentEditorNode.OverwriteNone)
        editor.setActiveEffectByName("Margin")
        editor.activeEffect().setParameter("MarginSizeMm", 2)
        editor.activeEffect().self().onApply()
        return open_panel().list.selected["volume_mm3"]

    assert grow() > before
    open_own_editor().undo()
    assert open_panel().list.selected["volume_mm3"] == before

    grow()
    click(panel, PART_SOLID_AT)
    panel.ui.noduleTable.item(0, 0).setText("RUL")
    store.set_cancer(store.ids[0], True)
    store.set_fact("lobe", "RUL", store.ids[0])
    open_own_editor().undo()
    assert [row[0] for row in rows(open_panel())] == ["RUL", "Nodule 2"]
    assert (store.annotations(store.ids[0])["cancer"], store.facts(store.ids[0])) == (True, {"lobe": "RUL"})


def a_threshold_that_is_changed_meanwhile_counts(ct, out):
    volume, panel = start(ct)
    panel.activity.watch(panel.logic.start_outline_at(volume, [-80, -28, 8]))
    panel.settings.threshold.value = -450
    settle(panel)
    assert panel.list.selected["solid_threshold_hu"] == -450


def a_search_that_ends_late_leaves_the_views_alone(ct, out):
    _, panel = start(ct)
    panel.ui.findButton.click()
    slicer.util.selectModule("Data")
    load(ct, "second")
    assert chosen_and_shown(panel)[1] == "second"
    assert (chosen_and_shown(open_panel()), drawn_in()) == (("second", "second"), set())


def a_prior_is_loaded_compared_and_kept_apart(ct, out):
    _, panel = start(ct, SOLID_AT)
    section = open_section(panel, "follow_up")
    prior = load(ct, "prior")
    assert (chosen_and_shown(panel), section.prior_selector.currentNode()) == (("first", "first"), prior)
    section.days_box.value = 100
    section.compare_button.click()
    section.compare_button.click()
    settle(panel)
    assert len(PleuraStore(prior).ids) == 1
    own, of_prior = drawn_in(), drawn_in(PRIOR_VIEW)
    assert ("first nodules" in own - of_prior, "prior nodules" in of_prior - own) == (True, True)
    screenshot(out / "pair.png")

    drag(PART_SOLID_AT, PART_SOLID_AT, view=PRIOR_VIEW)
    settle(panel)
    assert (len(rows(panel)), "'prior'" in panel.activity.message.text) == (1, True)
    slicer.util.selectModule("Data")
    assert "prior nodules" not in drawn_in()
    open_panel()
    section.compare_button.click()
    open_panel("PleuraFindings")
    settle(panel)
    assert (section.views.is_open, "prior nodules" in drawn_in()) == (False, False)


def a_half_typed_fact_stays_with_its_patient(ct, out):
    _, panel = start(ct, SOLID_AT)
    facts = open_section(panel, "facts")
    facts.fields["age"].insert("66")
    panel.ui.volumeSelector.setCurrentNode(second := load(ct, "second"))
    settle(panel)
    facts.fields["age"].editingFinished()
    assert PleuraStore(second).facts() == {}


def an_emptied_path_box_puts_its_file_away(ct, out):
    _, panel = start(ct)
    settings = panel.settings
    for path in (str(out / "own.safetensors"), ""):
        settings.detector_path.currentPath = settings.segmenter_path.currentPath = path
        assert (panel.logic.model, setting(DETECTOR_SETTING)) == (path, path)
    slicer.util.selectModule("Data")
    set_setting(DETECTOR_SETTING, path := str(out / "trained.safetensors"))
    assert open_panel().settings.detector_path.currentPath == path
    settings.detector_path.currentPath = ""
