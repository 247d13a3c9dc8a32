"""Predictions and CT findings, as a reader meets them. Runs inside Slicer."""

import json

import slicer
import vtk
from driver import click, load_dicom, open_panel, open_section, screenshot, settle

NODULE = (56.2, 86.3, -116.1)


def probability(panel):
    section = panel.sections["risk"]
    settle(panel)
    assert section.view.widget.enabled
    found = panel.logic.risk(panel.ui.volumeSelector.currentNode(), panel.list.selected.segment_id).prediction
    assert found.display.replace(">", "&gt;") in section.view.headline.text
    return found.probability


def foreground():
    return slicer.app.layoutManager().sliceWidget("Red").sliceLogic().GetForegroundLayer().GetVolumeNode()


def a_prediction_follows_the_reader_and_survives_saving(ct, out):
    load_dicom(ct, out / "database")
    slicer.util.mainWindow().resize(1500, 1000)
    slicer.util.setDataProbeVisible(False)
    slicer.util.setModuleHelpSectionVisible(False)
    panel = open_panel()
    section = open_section(panel, "risk")
    click(panel, NODULE)
    panel.ui.clickButton.click()
    panel.ui.noduleTable.cellClicked(0, 0)
    proposed = probability(panel)
    (out / "probability.json").write_text(json.dumps(proposed))
    reasons = panel.card.prediction
    assert "large size" in reasons.whole
    assert ("wavelet" in reasons.whole, "wavelet" in reasons.toolTip) == (False, True)

    section.attention_box.click()
    settle(panel)
    to_indices = vtk.vtkMatrix4x4()
    foreground().GetRASToIJKMatrix(to_indices)
    i, j, k, _ = map(round, to_indices.MultiplyPoint([-NODULE[0], -NODULE[1], NODULE[2], 1]))
    assert slicer.util.arrayFromVolume(foreground())[k, j, i] > 40
    screenshot(out / "prediction.png")

    section.boxes["calcification"].click()
    assert (corrected := probability(panel)) < proposed
    assert "▼ calcification" in panel.card.prediction.toolTip
    assert slicer.util.saveScene(str(out / "scene.mrb"))
    slicer.mrmlScene.Clear()
    slicer.util.loadScene(str(out / "scene.mrb"))
    settle(panel)
    assert probability(panel) == corrected
    assert section.boxes["calcification"].checked
    section.reset_button.click()
    assert abs(probability(panel) - proposed) < 1e-6

    section.use_model(out / "own.safetensors")
    pleura = open_panel("PleuraFindings")
    assert foreground() is None
    pleura.tabs.open("risk")
    probability(pleura)
    assert "Pleural invasion" in pleura.risk.view.headline.text
    screenshot(out / "pleura.png")
