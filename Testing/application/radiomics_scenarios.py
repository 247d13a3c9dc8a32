"""The Radiomics section's scenarios, which scenarios.py runs inside Slicer."""

import slicer
from driver import (
    adopt,
    choose_in_next_dialog,
    load_dicom,
    open_editor,
    open_panel,
    open_section,
    pause,
    screenshot,
    settle,
)

MEAN = "original_firstorder_Mean"


def visible_lines(section):
    columns = range(1, section.tree.widget.columnCount)
    lines = section.tree.lines.items()
    return {
        name: [line.text(n) for n in columns]
        for name, line in lines
        if not (line.isHidden() or line.parent().isHidden())
    }


def save_as(panel, path):
    choose_in_next_dialog(path)
    panel.sections["radiomics"].export_button.click()
    settle(panel)


def features_follow_the_selection_the_options_and_a_saved_scene(ct, out):
    slicer.util.loadVolume(ct)
    panel = open_panel()
    assert not panel.sections["radiomics"].widget.enabled
    adopt(panel, out / "mask.seg.nrrd")
    section = open_section(panel, "radiomics")
    assert len(visible_lines(section)) == 1223
    section.search.text = "ORIGINAL mean"
    assert len(visible_lines(section)) == 4
    (solid_mean,) = visible_lines(section)[MEAN]

    panel.ui.noduleTable.selectRow(1)
    section.regions["solid"].click()
    section.regions["shell"].click()
    section.shell_box.value = 3
    settle(panel)
    ground_glass_mean, solid_part, shell = visible_lines(section)[MEAN]
    assert (ground_glass_mean[:2], solid_part, shell[:2]) == ("−6", "–", "−8"), visible_lines(section)
    assert ground_glass_mean != solid_mean
    assert section.note.text == "Solid part: the nodule has no solid part."

    (out / "params.yaml").write_text("imageType: {LBP3D: {}}")
    section.params_path.currentPath = str(out / "params.yaml")
    settle(panel)
    assert "LBP3D" in section.note.text
    assert visible_lines(section)[MEAN] == []
    (out / "params.yaml").write_text("featureClass: {firstorder: [Mean], shape: [VoxelVolume]}")
    section.search.text = ""
    panel.ui.noduleTable.selectRow(0)
    settle(panel)
    before = visible_lines(section)
    assert list(before) == ["original_shape_VoxelVolume", MEAN]

    save_as(panel, out / "features")
    assert (out / "features.csv").read_text().count("\n") == 7

    assert slicer.util.saveScene(str(out / "scene.mrb"))
    slicer.mrmlScene.Clear()
    settle(panel)
    assert not section.tree.widget.enabled
    slicer.util.loadScene(str(out / "scene.mrb"))
    settle(panel)
    assert (visible_lines(section), section.shell_box.value) == (before, 3)

    editor = open_editor(panel)
    editor.setActiveEffectByName("Margin")
    editor.activeEffect().setParameter("MarginSizeMm", 2)
    editor.activeEffect().self().onApply()
    pause(0.3)
    settle(panel)
    assert visible_lines(section)[MEAN][0] != before[MEAN][0]


def features_of_a_real_series_are_saved(ct, out):
    slicer.util.mainWindow().resize(1500, 1000)
    load_dicom(ct, out / "database")
    panel = open_panel()
    adopt(panel, out / "mask.seg.nrrd")
    section = open_section(panel, "radiomics")
    section.regions["solid"].click()
    section.regions["shell"].click()
    settle(panel)
    save_as(panel, out / "features.csv")
    panel.ui.noduleTable.cellClicked(0, 0)
    slicer.util.setDataProbeVisible(False)
    screenshot(out / "panel.png")
