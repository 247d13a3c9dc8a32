"""The archive through the Extensions Manager, and what it installed. Runs inside Slicer."""

import json
from pathlib import Path

import driver
import numpy as np
import qt
import slicer


def the_archive_is_installed(archive, out):
    """With a manager of its own, since Slicer's keeps its settings beside the application, for every user."""
    app, settings = slicer.app, qt.QSettings(str(out / "profile.ini"), qt.QSettings.IniFormat)
    settings.setValue("Extensions/InstallPath", str(out / "Extensions"))
    settings.sync()
    manager = slicer.qSlicerExtensionsManagerModel()
    manager.interactive = False
    manager.extensionsSettingsFilePath = settings.fileName()
    manager.slicerRevision, manager.slicerOs, manager.slicerArch = app.revision, app.os, app.arch
    assert manager.installExtension(archive)
    assert manager.extensionMetadata("LungWorkup")["category"] == "Quantification"
    (out / "paths.json").write_text(json.dumps(manager.extensionModulePaths("LungWorkup")))


def the_installed_modules_pass_their_tests(tilted_dicom, out):
    import lungworkup
    from lungworkup.schema.demo import SOLID_AT
    from LungWorkupLib.scene.nodule_store import NoduleStore

    assert Path(lungworkup.__file__).is_relative_to(out)
    slicer.util.selectModule("SampleData")
    slicer.util.findChild(slicer.util.mainWindow(), "GeneratedChestPushButton").click()
    assert slicer.util.getNode("GeneratedChest")

    for module in ("BoneMetSeg", "LungStudy", "NoduleRisk", "PleuraFindings"):
        assert Path(slicer.util.modulePath(module)).is_relative_to(out)
        slicer.mrmlScene.Clear()
        slicer.util.selectModule(module)
        driver.pause(0.1)
        assert slicer.util.getModuleWidget(module).panel.widget.visible
        slicer.util.reloadScriptedModule(module)
        slicer.selfTests[module](msec=1)

    slicer.mrmlScene.Clear()
    volume = driver.load_dicom(tilted_dicom, out / "database")
    assert volume.GetParentTransformNode().IsA("vtkMRMLGridTransformNode")
    panel = driver.open_panel()
    driver.click(panel, SOLID_AT)
    (clicked,) = panel.logic.nodules(volume)
    (out / "values.json").write_text(json.dumps(clicked.findings.values))
    driver.screenshot(out / "tilted.png")

    editor = driver.open_editor(panel)
    editor.setActiveEffectByName("Paint")
    editor.activeEffect().setCommonParameter("BrushDiameterIsRelative", 0)
    editor.activeEffect().setCommonParameter("BrushAbsoluteDiameter", 3)
    driver.drag(SOLID_AT, np.add(SOLID_AT, (13, 0, 0)))
    driver.pause(0.3)
    driver.settle(panel)
    assert 19 < panel.list.selected["long_axis_mm"] < 24

    assert slicer.util.saveScene(str(out / "scene.mrb"))
    slicer.mrmlScene.Clear()
    slicer.util.loadScene(str(out / "scene.mrb"))
    store = NoduleStore(slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLScalarVolumeNode"))
    assert store.is_current(clicked.segment_id)
    slicer.mrmlScene.Clear()
    driver.pause(0.2)
