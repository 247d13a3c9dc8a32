"""The scenario of the Find nodules section, which runs inside Slicer."""

import slicer
from driver import open_panel, red_view, rows, screenshot, settle, shown


def listed(section):
    items = map(section.table.topLevelItem, range(section.table.topLevelItemCount))
    return [[item.text(column) for column in range(3)] for item in items]


def is_on_show(candidate):
    return abs(red_view().mrmlSliceNode().GetSliceOffset() - candidate.findings["z_mm"]) < 5


def candidates_are_decided_one_by_one_and_survive_saving(ct, out):
    panel = open_panel()
    section = panel.sections["search"]
    assert not section.find_button.enabled
    slicer.util.loadVolume(ct)
    settle(panel)
    section.find_button.click()
    panel.activity.cancel_button.click()
    settle(panel)
    assert (listed(section), section.find_button.enabled) == ([], True)

    section.find_button.click()
    settle(panel)
    first, second, third = listed(section)
    assert (rows(panel), panel.ui.exportButton.enabled) == ([], False)
    assert is_on_show(section.selected)
    section.accept_button.click()
    settle(panel)
    assert (len(rows(panel)), listed(section)) == (1, [second, third])
    assert rows(panel)[0][1] in first[1]
    assert is_on_show(section.selected)
    assert panel.list.selected is None
    assert not any(box.enabled for box in panel.risk.boxes.values())
    assert shown(panel, "long_axis_mm") == section.selected.findings.display("long_axis_mm")
    screenshot(out / "search.png")
    section.reject_button.click()
    assert (listed(section), section.restore_button.text) == ([third], "Restore 1 rejected")
    assert is_on_show(section.selected)

    assert slicer.util.saveScene(str(out / "scene.mrb"))
    slicer.mrmlScene.Clear()
    settle(panel)
    assert (listed(section), section.accept_button.enabled) == ([], False)
    slicer.util.loadScene(str(out / "scene.mrb"))
    settle(panel)
    assert (len(rows(panel)), listed(section), section.reject_button.enabled) == (1, [third], False)
    section.table.setCurrentItem(section.table.topLevelItem(0))
    assert (is_on_show(section.selected), section.reject_button.enabled) == (True, True)
    assert is_on_show(open_panel("PleuraFindings").list.selected)
    assert is_on_show(open_panel().list.selected)
    section.table.setCurrentItem(section.table.topLevelItem(0))
    panel.ui.noduleTable.selectRow(0)
    assert (section.reject_button.enabled, is_on_show(panel.list.selected)) == (False, True)
    section.restore_button.click()
    for _ in range(2):
        section.accept_button.click()
        settle(panel)
    assert (len(rows(panel)), listed(section)) == (3, [])
    assert (panel.list.selected.name, is_on_show(panel.list.selected)) == ("Nodule 3", True)
    assert section.status.text.startswith("No candidate is waiting")
