"""A read, from the search to the pasted text. Runs inside Slicer."""

import json

import numpy as np
import qt
import slicer
from DICOMLib import DICOMUtils
from driver import (
    answer_next_dialog,
    choose,
    click,
    column,
    open_panel,
    open_section,
    pause,
    press_key,
    ras,
    red_view,
    rows,
    screenshot,
    settle,
    shown,
    until,
)
from mix_up_scenarios import drawn_in

from lungworkup.schema.demo import SOLID_AT
from LungWorkupLib.pleura_store import PleuraStore


def names(panel):
    return [row[0] for row in rows(panel)]


def statuses(panel):
    return [row.status for row in panel.list.rows]


def is_on_show(row):
    return abs(red_view().mrmlSliceNode().GetSliceOffset() - row.findings["z_mm"]) < 5


def pasted():
    return qt.QApplication.clipboard().text()


def places(panel):
    """Where the parts of the read are in the window. Each must be there whole."""
    ui, window, found = panel.ui, slicer.util.mainWindow(), []
    for widget in (ui.noduleTable, ui.acceptButton, ui.rejectButton, ui.cardFrame, ui.conclusionFrame, ui.copyButton):
        corner, whole = widget.mapTo(window, qt.QPoint(0, 0)), widget.visibleRegion().boundingRect()
        assert (whole.width(), whole.height()) == (widget.width, widget.height), widget.name
        found.append((corner.x(), corner.y(), widget.width, widget.height))
    panel_area = slicer.util.findChild(window, "ModulePanel").findChild(qt.QScrollArea, "ScrollArea")
    assert (panel_area.verticalScrollBar().maximum, ui.noduleTable.verticalScrollBar().maximum) == (0, 0)
    return found, (window.width, window.height)


class Mouse:
    """Counts the reader's clicks, each on something that can be seen."""

    def __init__(self):
        self.clicks = 0

    def click(self, widget, at=None):
        at = qt.QPointF(at or widget.rect.center())
        assert widget.visibleRegion().contains(at.toPoint())
        self.clicks += 1
        for kind, held in ((qt.QEvent.MouseButtonPress, qt.Qt.LeftButton), (qt.QEvent.MouseButtonRelease, 0)):
            qt.QApplication.sendEvent(widget, qt.QMouseEvent(kind, at, qt.Qt.LeftButton, held, 0))

    def choose(self, box, text):
        self.click(box)
        view = box.view()
        until(lambda: view.visible)
        pause(0.6)  # or the list takes the release for the end of the first click
        self.click(view.viewport(), view.visualRect(view.model().index(box.findText(text), 0)).center())
        assert box.currentText == text


def a_dozen_candidates_are_read_to_pasted_text(ct, out):
    slicer.util.mainWindow().resize(1366, 768)
    slicer.util.loadVolume(ct)
    panel, mouse = open_panel(), Mouse()
    pause(0.3)
    at_first = places(panel)
    assert at_first[1] == (1366, 768)

    mouse.choose(panel.conclusion.form.fields["indication"], "first screening")
    mouse.click(panel.ui.findButton)
    settle(panel)
    assert names(panel) == [f"Candidate {number}" for number in range(1, 13)]
    assert all(all(cell not in ("", "…", "–") for cell in row) for row in rows(panel)), rows(panel)
    assert "12 candidates" in panel.conclusion.limits.whole
    screenshot(out / "candidates.png")
    sizes = [row.findings["mean_diameter_mm"] for row in panel.list.rows]
    largest, rejected = int(np.argmax(sizes)), set(np.argsort(sizes)[:2].tolist())

    qt.QApplication.clipboard().setText("The last patient's findings")
    for index in range(12):  # as fast as keys come, without waiting for the worker
        row = panel.list.current
        assert (panel.list.rows.index(row), row.status, is_on_show(row)) == (index, "undecided", True), statuses(panel)
        label = panel.marks.layers["Red"].labels[[mark.is_selected for mark in panel.marks.shown].index(True)]
        assert (label.GetInput(), label.GetVisibility()) == (str(index + 1), True)
        press_key("X" if index in rejected else "A")
        pause(0.01)
        assert places(panel) == at_first
    mouse.click(panel.ui.copyButton)
    assert pasted() == ""
    settle(panel)

    assert names(panel) == [f"{'Candidate' if index in rejected else 'Nodule'} {index + 1}" for index in range(12)]
    findings, impression = pasted().split("IMPRESSION")
    assert "category 4B" in impression.splitlines()[1], pasted()
    assert f"decided by Nodule {largest + 1}," in impression
    assert ("other nodules under 6 mm" in findings, "undecided" in impression) == (True, False)
    assert panel.conclusion.headline.whole == f"Lung-RADS 4B, decided by Nodule {largest + 1}: diagnostic work-up."
    assert (mouse.clicks, places(panel)) == (4, at_first)
    (out / "pasted.txt").write_text(pasted(), encoding="utf-8")

    mouse.click(panel.conclusion.headline)
    settle(panel)
    assert panel.card.title.whole.startswith(f"Nodule {largest + 1}: solid")
    screenshot(out / "read.png")
    for name in panel.tabs.areas:
        panel.tabs.open(name)
        settle(panel)
        assert places(panel) == at_first, name

    panel.ui.noduleTable.horizontalHeader().setSortIndicator(3, qt.Qt.DescendingOrder)
    assert column(panel, "Size") == [f"{mm:.1f} mm" for mm in sorted(sizes, reverse=True)]
    mouse.click(panel.ui.foldBox, qt.QPoint(8, panel.ui.foldBox.height // 2))
    assert len(rows(panel)) == sum(mm >= 5.95 for mm in sizes) < 12
    press_key("P", panel.ui.noduleTable)
    assert (panel.list.current, is_on_show(panel.list.current)) == (panel.list.rows[-1], True)
    assert places(panel) == at_first


def candidates_are_decided_one_by_one_and_survive_saving(ct, out):
    panel = open_panel()
    ui = panel.ui
    assert not ui.findButton.enabled
    slicer.util.loadVolume(ct)
    settle(panel)
    ui.findButton.click()
    panel.activity.cancel_button.click()
    settle(panel)
    assert (rows(panel), ui.findButton.enabled) == ([], True)

    ui.findButton.click()
    settle(panel)
    first = rows(panel)[0]
    assert (statuses(panel), is_on_show(panel.list.current)) == (["undecided"] * 3, True)
    ui.acceptButton.click()
    settle(panel)
    assert rows(panel)[0] == ["Nodule 1", *first[1:]]
    assert (panel.list.selected, panel.list.current.number, is_on_show(panel.list.current)) == (None, 2, True)
    assert not any(box.enabled for box in panel.risk.boxes.values())
    assert shown(panel, "long_axis_mm") == panel.list.current.findings.display("long_axis_mm")
    ui.rejectButton.click()
    assert (statuses(panel), is_on_show(panel.list.current)) == (["nodule", "rejected", "undecided"], True)
    press_key("C")
    settle(panel)
    assert "from the automatic search is undecided" in pasted()
    panel.logic.export(panel.volume, out / "saved")
    assert "from the automatic search is undecided" in (out / "saved" / "report.html").read_text(encoding="utf-8")

    assert slicer.util.saveScene(str(out / "scene.mrb"))
    slicer.mrmlScene.Clear()
    settle(panel)
    assert (rows(panel), ui.acceptButton.enabled, panel.conclusion.headline.whole) == ([], False, "")
    slicer.util.loadScene(str(out / "scene.mrb"))
    settle(panel)
    assert (statuses(panel), ui.acceptButton.enabled) == (["nodule", "rejected", "undecided"], False)
    ui.noduleTable.selectRow(2)
    assert (is_on_show(panel.list.current), ui.acceptButton.enabled) == (True, True)
    assert is_on_show(open_panel("PleuraFindings").list.selected)
    press_key("A")  # which is no key of that panel
    assert (is_on_show(open_panel().list.selected), statuses(panel)[2]) == (True, "undecided")

    press_key("N")
    for _ in range(2):  # the rejected one too
        press_key("A")
        settle(panel)
    assert names(panel) == ["Nodule 1", "Nodule 2", "Nodule 3"]
    assert (panel.list.selected.name, is_on_show(panel.list.selected)) == ("Nodule 3", True)
    assert panel.activity.message.text.startswith("No candidate is left")
    answer_next_dialog(qt.QMessageBox.Cancel)
    press_key("X")
    assert len(rows(panel)) == 3


def windows_are_kept_and_the_mip_spans_its_slab(ct, out):
    def red_value(lps):
        view, layer = red_view().mrmlSliceNode(), red_view().sliceLogic().GetBackgroundLayer()
        x, y = np.linalg.solve(slicer.util.arrayFromVTKMatrix(view.GetXYToRAS()), [*ras(lps), 1])[:2]
        layer.GetReslice().Update()
        return layer.GetReslice().GetOutput().GetScalarComponentAsDouble(round(x), round(y), 0, 0)

    def reach_of_the_nodule():
        heights = np.arange(0, 20, 0.25)
        for height in heights:
            red_view().mrmlSliceNode().JumpSliceByOffsetting(*ras(point := np.add(SOLID_AT, (0, 0, height))))
            if red_value(point) < -400:
                return height
        return None

    display = slicer.util.loadVolume(ct).GetDisplayNode()
    panel = open_panel()
    click(panel, SOLID_AT)
    assert [name for name, button in panel.windows.buttons.items() if button.checked] == ["lung"]
    press_key("F6")
    press_key("N")
    assert (display.GetWindow(), display.GetLevel(), panel.windows.buttons["mediastinum"].checked) == (400, 40, True)
    drawn = drawn_in()
    press_key("H")
    settle(panel)
    assert (drawn_in(), panel.marks.layers) == (set(), {})
    press_key("H")
    settle(panel)
    assert drawn_in() == drawn != set()
    thin = reach_of_the_nodule()
    press_key("F8")
    assert abs(reach_of_the_nodule() - thin - 4) <= 1, (thin, reach_of_the_nodule())
    slicer.util.selectModule("Data")
    assert (reach_of_the_nodule(), panel.marks.layers, panel.lungs.nodes) == (thin, {}, {})


def a_negative_scan_is_confirmed_and_reported(ct, out):
    slicer.util.loadVolume(ct)
    panel = open_panel()
    assert list(panel.lungs.nodes) == ["RUL", "RML", "RLL", "LUL", "LLL"]
    choose(panel, panel.conclusion.form.fields["indication"], "first screening")
    assert "category" not in panel.conclusion.headline.whole
    assert "No reader has confirmed" in panel.conclusion.limits.whole
    panel.ui.negativeBox.click()
    press_key("C")
    settle(panel)
    assert "No lung nodule.\nLung-RADS v2022 category 1" in pasted()
    assert "category 1" in panel.conclusion.headline.whole
    panel.logic.export(panel.volume, out / "saved")
    assert "category 1" in (out / "saved" / "report.html").read_text(encoding="utf-8")

    panel.logic.outline_across(panel.volume, ras((-72, 0, 0)), ras((-62, 0, 0)))
    settle(panel)
    assert (panel.ui.negativeBox.enabled, panel.ui.negativeBox.checked) == (False, False)
    answer_next_dialog(qt.QMessageBox.Ok)
    panel.ui.rejectButton.click()
    settle(panel)
    assert (rows(panel), "category" in panel.conclusion.headline.whole) == ([], False)


def facts_are_offered_and_carried(folder, out):
    DICOMUtils.openTemporaryDatabase(str(out / "database"))
    DICOMUtils.importDicom(folder)
    series = json.loads((out / "series.json").read_text())
    thin, thick, later, stranger = (
        slicer.mrmlScene.GetNodeByID(DICOMUtils.loadSeriesByUID([uid])[0]) for uid in series
    )
    panel = open_panel()

    def facts_of(volume):
        panel.choose_volume(volume)
        settle(panel)
        return PleuraStore(volume).facts()

    facts = open_section(panel, "facts")
    assert (facts_of(thin), facts.offer_button.text) == ({}, "Use age 66, sex female")
    facts.offer_button.click()
    choose(panel, facts.fields["ever_smoker"], "yes")
    panel.ui.negativeBox.click()
    assert facts_of(thick) == {"age": 66, "sex": "female", "ever_smoker": "yes"}
    choose(panel, facts.fields["emphysema"], "yes")
    assert PleuraStore(thin).facts()["emphysema"] == "yes"
    assert (facts_of(later), facts.offer_button.text) == ({}, "Use age 67, sex female, ever smoked yes")
    assert (facts_of(stranger), facts.offer_button.enabled) == ({}, False)


def a_released_scene_opens_whole(scene, out):
    panel = open_panel()
    slicer.util.loadScene(scene)
    panel.choose_volume(slicer.util.getFirstNodeByClassByName("vtkMRMLScalarVolumeNode", "current"))
    settle(panel)
    assert names(panel) == ["Tumour é|肺", "Candidate 1", "Nodule 2", "Candidate 3"], names(panel)
    assert (statuses(panel)[1::2], panel.list.selected.name) == (["rejected", "undecided"], "Nodule 2")
    assert (rows(panel)[0][1], panel.settings.threshold.value) == ("RUL", -250)
    assert panel.conclusion.form.fields["indication"].currentText == "incidental"
    assert open_section(panel, "facts").fields["age"].text == "66"
    assert open_section(panel, "follow_up").days_box.value == 120
    text = open_section(panel, "export").paragraph.text
    assert all(words in text for words in ("It shows spiculation", "has grown", "is undecided")), text
    screenshot(out / "released.png")
