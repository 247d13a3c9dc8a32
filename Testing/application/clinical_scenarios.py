"""The rules, follow-up and export sections, worked inside Slicer."""

import json

import numpy as np
import qt
import slicer
from DICOMLib import DICOMUtils
from driver import (
    choose,
    choose_in_next_dialog,
    click,
    open_panel,
    open_section,
    ras,
    screenshot,
    settle,
    type_into,
    until,
)


def rows(tree):
    items = map(tree.topLevelItem, range(tree.topLevelItemCount))
    return [[item.text(column) for column in range(tree.columnCount)] for item in items]


def click_row(panel, tree, row):
    tree.setCurrentItem(tree.topLevelItem(row))
    tree.itemClicked(tree.topLevelItem(row), 0)
    settle(panel)


def middle_of(view):
    return slicer.util.arrayFromVTKMatrix(slicer.mrmlScene.GetNodeByID(f"vtkMRMLSliceNode{view}").GetSliceToRAS())[
        :3, 3
    ]


def two_dicom_scans_are_compared_assessed_and_exported(folder, out):
    case = json.loads((out / "case.json").read_text())
    slicer.util.mainWindow().resize(1500, 980)
    DICOMUtils.openTemporaryDatabase(str(out / "database"))
    DICOMUtils.importDicom(folder)
    prior, current = (slicer.mrmlScene.GetNodeByID(DICOMUtils.loadSeriesByUID([uid])[0]) for uid in case["series"])
    panel = open_panel()
    for volume, points in ((prior, [case["vanished"]]), (current, [case["grown"], case["stable"], case["new"]])):
        panel.ui.volumeSelector.setCurrentNode(volume)
        settle(panel)
        for point in points:
            click(panel, point)
    panel.ui.clickButton.click()
    panel.ui.noduleTable.selectRow(0)

    slicer.util.selectModule("Data")
    rules = open_section(open_panel(), "rules")
    assert "needs: Indication" in rules.answers.text
    facts, indication = open_section(panel, "facts"), panel.conclusion.form.fields["indication"]
    assert "bold" in facts.patient.widget.layout().labelForField(facts.fields["age"]).styleSheet
    type_into(panel, facts.fields["age"], "six")
    assert "must be a number" in panel.activity.message.text
    type_into(panel, facts.fields["age"], "66")
    choose(panel, indication, "first screening")
    stated = {"sex": "female", "ever_smoker": "yes", "previous_cancer": "none"}
    for name, text in (stated | {"family_lung_cancer": "no", "emphysema": "yes"}).items():
        choose(panel, facts.fields[name], text)
    assert "Lung-RADS 4A" in panel.card.advice.whole
    choose(panel, facts.fields["lobe"], "right upper lobe")
    open_section(panel, "rules")
    until(lambda: rules.answers.height >= rules.answers.heightForWidth(rules.answers.width) > 0)
    screenshot(out / "rules.png")
    for words in ("category 4A", "set by the reader", "probability of cancer", "Age: 66 years"):
        assert words in rules.answers.text
    choose(panel, indication, "repeat screening")
    assert "needs: Prior scan" in rules.answers.text

    follow_up = open_section(panel, "follow_up")
    follow_up.compare_button.click()
    assert "Choose another CT" in panel.activity.message.text
    follow_up.prior_selector.setCurrentNode(prior)
    follow_up.compare_button.click()
    settle(panel)
    assert [row[1] for row in rows(follow_up.pairs)] == ["grown", "stable", "new", "vanished"], rows(follow_up.pairs)
    assert follow_up.days_box.value == case["days"]
    assert follow_up.views.is_open
    assert np.linalg.norm(middle_of("LungWorkupPrior") - ras(case["grown before"])) < 5
    screenshot(out / "follow-up.png")
    level = middle_of("LungWorkupPrior")[2]
    slicer.app.layoutManager().sliceWidget("Red").sliceLogic().SetSliceOffset(middle_of("Red")[2] + 10)
    assert abs(middle_of("LungWorkupPrior")[2] - level - 10) < 0.01
    click_row(panel, follow_up.pairs, 3)
    assert np.linalg.norm(middle_of("LungWorkupPrior") - ras(case["vanished"])) < 4
    screenshot(out / "vanished.png")
    panel.ui.noduleTable.selectRow(1)
    settle(panel)
    assert np.linalg.norm(middle_of("Red") - ras(case["stable"])) < 4
    match = follow_up.match_box.currentText
    assert match.startswith("Prior Nodule")
    choose(panel, follow_up.match_box, "none: it is new")
    assert sorted(row[1] for row in rows(follow_up.pairs)) == ["grown", "new", "new", "not compared", "vanished"]
    choose(panel, follow_up.match_box, match)
    choose(panel, follow_up.verdict_box, "shrunk")
    assert rows(follow_up.pairs)[1][1] == "shrunk (reader)"
    choose(panel, follow_up.verdict_box, "as measured")
    assert [row[1] for row in rows(follow_up.pairs)] == ["grown", "stable", "new", "vanished"]

    export = open_section(panel, "export")
    panel.ui.copyButton.click()
    settle(panel)
    text = qt.QApplication.clipboard().text()
    assert "category 4B" in text.partition("IMPRESSION")[2], text
    assert "is no longer seen." in text
    (out / "paragraph.txt").write_text(text, encoding="utf-8")
    screenshot(out / "export.png")

    (out / "saved").mkdir()
    choose_in_next_dialog(out / "saved")
    export.dicom_button.click()
    settle(panel)
    assert "Saved in" in panel.activity.message.text, panel.activity.message.text

    name = current.GetName()
    assert slicer.util.saveScene(str(out / "scene.mrb"))
    slicer.mrmlScene.Clear()
    settle(panel)
    assert export.paragraph.text == ""
    slicer.util.loadScene(str(out / "scene.mrb"))
    settle(panel)
    panel.ui.volumeSelector.setCurrentNode(slicer.util.getFirstNodeByClassByName("vtkMRMLScalarVolumeNode", name))
    settle(panel)
    assert export.paragraph.text == text, export.paragraph.text
