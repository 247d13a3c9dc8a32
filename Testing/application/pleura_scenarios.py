"""Single tags and the surface in PleuraFindings. Runs inside Slicer."""

import numpy as np
import qt
import slicer
from driver import adopt, choose, drag, open_panel, open_section, pause, press_key, screenshot, settle


def tags_and_the_surface_are_the_readers(ct, out):
    slicer.util.mainWindow().resize(1366, 768)
    slicer.util.loadVolume(ct)
    panel = open_panel("PleuraFindings")
    adopt(panel, out / "nodules.seg.nrrd")
    tags = open_section(panel, "tags")
    proposed = panel.list.selected.pleura
    assert tags.rows[0].sizes.text.endswith("proposed")
    area = slicer.util.findChild(slicer.util.mainWindow(), "ModulePanel").findChild(qt.QScrollArea)
    assert area.verticalScrollBar().maximum == 0

    choose(panel, panel.signs.rows["pleural_surface"][0], "mediastinal")
    assert panel.list.selected.pleura.set_by_reader == ["pleural_surface"]
    tags.rows[0].show_button.click()
    pause(0.2)
    choose(panel, tags.rows[0].type_box, "Not a tag")
    assert (panel.list.selected["pleural_relation"], tags.rows[0].show_button.enabled) == ("none", False)

    root, foot = np.array(proposed.tags[0]["path"])[[0, -1]]
    tags.add_button.click()
    drag(root, root + 2 * (foot - root), scroll=False)
    settle(panel)
    tags.add_button.click()
    choose(panel, tags.rows[0].type_box, "3: a cord")
    own = panel.list.selected
    assert (own["pleural_relation"], own["tag_type"]) == ("tag", 3), own.pleura.values
    assert abs(own["tag_length_mm"] - 2 * np.linalg.norm(foot - root)) < 0.6
    screenshot(out / "tags.png")

    press_key("A")
    settle(panel)
    assert all(tick.checked for _, tick in panel.signs.rows.values() if tick.enabled)
    stored = panel.list.selected.pleura
    assert slicer.util.saveScene(str(out / "tags.mrb"))
    slicer.mrmlScene.Clear()
    slicer.util.loadScene(str(out / "tags.mrb"))
    settle(panel)
    assert panel.list.selected.pleura == stored
