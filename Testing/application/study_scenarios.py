"""Reader studies and training, worked as a user does. Runs inside Slicer."""

import re

import qt
import slicer
from driver import answer_next_dialog, drag, idle, open_panel, pause, until

from LungStudyLib.reader_study import tab as study_tab
from LungStudyLib.training import tab as training_tab
from lungworkup.schema.reader_answers import answers_in
from LungWorkupLib import application


def open_tab(name):
    slicer.util.selectModule("LungStudy")
    panel = slicer.util.getModuleWidget("LungStudy").panel
    panel.show(tab := getattr(panel, name))
    pause(0.05)
    return tab


def tick(field, *names):
    """Drops the field's list, and clicks on the names that must change."""
    field.menu.popup(field.widget.mapToGlobal(qt.QPoint(0, field.widget.height)))
    pause(0.02)
    names_in = field.ticks.list
    for item in field.ticks.items:
        if (item.text() in names) != (item.text() in field.chosen):
            names_in.scrollToItem(item)
            click_in(names_in.viewport(), names_in.visualItemRect(item).center())
    field.menu.close()
    assert set(field.chosen) == set(names), field.chosen


def click_in(widget, point):
    for kind, held in ((qt.QEvent.MouseButtonPress, qt.Qt.LeftButton), (qt.QEvent.MouseButtonRelease, qt.Qt.NoButton)):
        event = qt.QMouseEvent(kind, qt.QPointF(point), qt.Qt.LeftButton, held, qt.Qt.NoModifier)
        qt.QApplication.sendEvent(widget, event)


def press(key):
    window = slicer.util.mainWindow()
    qt.QApplication.setActiveWindow(window)
    for kind in (qt.QEvent.KeyPress, qt.QEvent.KeyRelease):
        qt.QApplication.sendEvent(window, qt.QKeyEvent(kind, key, qt.Qt.NoModifier))
    pause(0.02)


def opened_reports(module):
    """Instead of starting a browser."""
    module.open_report = (opened := []).append
    return opened


def all_that_shows():
    """The text of every visible widget, and the names and files of every node."""
    widgets = [widget for widget in slicer.util.mainWindow().findChildren("QWidget") if widget.visible]
    texts = [getattr(widget, name, "") for widget in widgets for name in ("text", "title", "currentText", "toolTip")]
    texts += [action.text for action in slicer.util.mainWindow().findChildren("QAction")]
    for node in slicer.mrmlScene.GetNodes():
        texts += [node.GetName(), node.IsA("vtkMRMLStorageNode") and node.GetFileName()]
    return "\n".join(text for text in texts if isinstance(text, str))


def drawings():
    kinds = ("vtkMRMLSegmentationNode", "vtkMRMLMarkupsNode")
    return [node.GetName() for kind in kinds for node in slicer.util.getNodesByClass(kind)]


def a_study_is_made_read_blind_and_analysed(ct, out):
    new, reports = open_tab("new_study"), opened_reports(study_tab)
    new.table.path.currentPath = str(out / "cohort.csv")
    assert idle(new.table.bar) == "4 rows, 9 columns."
    new.create_button.click()
    assert new.bar.message.text.startswith("Choose the truth")
    new.label.widget.currentText, new.source.currentText = "vpi", "Columns of the table"
    new.score.widget.currentText, new.outlines.widget.currentText = "risk", "found"
    new.washout.value, new.out.currentPath = 0, str(out / "étude 研究")
    tick(new.shown, "Age")
    new.create_button.click()
    idle(new.bar)
    panel = slicer.util.getModuleWidget("LungStudy").panel
    tab = panel.reader_study
    assert tab.widget.visible, new.bar.message.text
    assert tab.bar.message.text.startswith("4 cases, read unassisted and then assisted.")

    slicer.util.loadVolume(ct).SetName("invaded patient")
    assert "invaded" in all_that_shows()
    tab.reader.setEditText("AB")
    answer_next_dialog(qt.QMessageBox.Cancel)
    tab.read_button.click()
    assert tab.reading is None
    answer_next_dialog(qt.QMessageBox.Ok)
    tab.read_button.click()
    form = tab.reading.form
    for module in ("PleuraFindings", "BoneMetSeg", "Data", "NoduleRisk", "LungStudy"):
        slicer.util.selectModule(module)
        pause(0.1)
        leaks = re.findall(r".*(?:invaded|spared|vpi|the threshold|\d{4}\.nrrd|Finding \d).*", all_that_shows())
        assert not leaks, leaks
        assert module == "Data" or (
            form.widget.visible and not slicer.util.getModuleWidget(module).panel.widget.visible
        )
    assert (form.heading.text, form.notes.text[:5], drawings()) == ("Case 1 of 4, unassisted: AB", "Age: ", [])
    press(qt.Qt.Key_Return)
    assert form.message.text.startswith("Rate the case first")
    press(qt.Qt.Key_3)
    press(qt.Qt.Key_P)
    seconds = tab.reading.sitting.answer.seconds
    assert not slicer.app.layoutManager().sliceWidget("Red").visible
    press(qt.Qt.Key_Return)
    pause(1.2)
    assert tab.reading.sitting.answer.seconds == seconds > 0
    press(qt.Qt.Key_P)
    press(qt.Qt.Key_Return)
    assert not any(button.checked for button in form.ratings)
    press(qt.Qt.Key_1)
    slicer.mrmlScene.Clear(0)
    assert panel.widget.visible
    assert tab.status.text == "1 of 4 cases read in the unassisted round."
    tab.read_button.click()
    assert tab.reading.form.ratings[1].checked
    rate(1, 0, 4)
    assert tab.bar.message.text == "The unassisted round is finished."
    assert not slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")
    tab.read_button.click()
    assert ("the threshold" in all_that_shows(), drawings()) == (True, ["Model"])
    rate(4, 4, 0, 2)
    assert [answer.round for answer in answers_in(tab.study)] == ["assisted"] * 4 + ["unassisted"] * 4
    tab.analyse_button.click()
    assert idle(tab.bar).startswith("Mean AUC: unassisted")
    assert [(folder / "report.html").exists() for folder in reports] == [True]
    lesions_are_marked(tab, out)


def rate(*ratings):
    for rating in ratings:
        press(qt.Qt.Key_0 + rating)
        press(qt.Qt.Key_Return)


def lesions_are_marked(tab, out):
    tab.folder.currentPath = str(out / "bone" / "for-readers")
    tab.read_button.click()
    reading = tab.reading
    press(qt.Qt.Key_M)
    for point in ((5, 6, 12), (16, 15, 27)):
        drag(point, point)
        pause(0.1)
    reading.form.undo_button.click()
    pause(0.05)
    assert reading.form.marks_box.title == "Lesions marked: 1"
    reading.form.stop_button.click()
    tab.read_button.click()
    (mark,) = tab.reading.view.marks
    assert [round(value) for value in mark] == [5, 6, 12]
    rate(4)
    assert tab.reading.view.marks == []
    assert [answer.marks for answer in answers_in(tab.study) if answer.finished_at] == [(mark,)]


def training_is_cancelled_run_again_and_put_to_use(_ct, out):
    tab, reports = open_tab("evaluation"), opened_reports(training_tab)
    inputs, fields = tab.inputs, tab.inputs.fields
    inputs.table.path.currentPath = str(out / "scores.csv")
    idle(inputs.table.bar)
    assert inputs.folder == out / "scores evaluate"
    fields["label"].widget.currentText, inputs.out.currentPath = "grade", str(out / "évaluation")
    tab.start_button.click()
    assert tab.bar.message.text == "Tick the outcome's values that mean yes."
    tick(fields["positive"], "G2", "G3")
    tick(fields["score"], "-risk")
    tick(fields["by"], "site")
    column, sign, value = fields["where"].lines[0]
    column.widget.currentText, sign.currentText = "case", "≥"
    tab.start_button.click()
    assert tab.bar.message.text == "The filter on 'case' needs a value."
    value.setEditText("10")
    inputs.more.text = "--resamples many"
    tab.start_button.click()
    assert idle(tab.bar).startswith("argument --resamples")
    inputs.more.text = "--resamples 200"
    tab.start_button.click()
    assert not tab.start_button.enabled
    assert "-risk: AUC 1.000" in idle(tab.bar)
    assert reports == [out / "évaluation"]
    assert (out / "évaluation" / "subgroups.csv").exists()
    assert "--where=case>=10" in inputs.arguments()

    inputs.kind_box.currentText, inputs.out.currentPath = "Analyse survival", str(out / "survival")
    assert not inputs.more.text
    tab.start_button.click()
    assert tab.bar.message.text.startswith("Choose the column with the time")
    fields["time"].widget.currentText, inputs.more.text = "months", "--resamples 200"
    tab.start_button.click()
    assert "-risk: C-index" in idle(tab.bar), tab.bar.message.text

    tab = open_tab("training")
    inputs, fields = tab.inputs, tab.inputs.fields
    inputs.table.path.currentPath = str(out / "scores.csv")
    idle(inputs.table.bar)
    fields["label"].widget.currentText = "grade"
    tick(fields["positive"], "G3")
    tick(fields["clinical"], "site")
    tick(fields["reference"], "site=B")
    fields["shell-mm"].widget.value, fields["test-share"].widget.value = 3, 25
    given = {"--clinical=site", "--reference=site=B", "--shell-mm=3", "--region=shell", "--test-share=0.25"}
    assert given < set(inputs.arguments())
    inputs.kind_box.currentText = "Train an invasiveness model"
    tick(fields["columns"], "long_axis_mm")
    inputs.more.text, inputs.out.currentPath = "--algorithms lr --resamples 200 --jobs 1", str(out / "grade")
    tab.start_button.click()
    assert "Saved in" in idle(tab.bar), tab.bar.message.text
    tab.use_button.click()
    assert reports[-1] == out / "grade"

    inputs.kind_box.currentText = "Fine-tune the segmenter"
    inputs.table.path.currentPath, inputs.out.currentPath = str(out / "outlined.csv"), str(out / "segmenter")
    inputs.more.text = "--steps 100000"
    tab.start_button.click()
    until(lambda: tab.bar.message.text.endswith(" left…"), tab.bar)
    assert tab.bar.progress.maximum == 100000
    tab.bar.cancel_button.click()
    assert (idle(tab.bar), tab.start_button.text) == ("Cancelled.", "Resume")
    inputs.more.text, inputs.out.currentPath = "--steps 2", str(out / "short")
    tab.start_button.click()
    assert "Saved in" in idle(tab.bar)
    panel = open_panel()
    open_tab("training").use_button.click()
    open_panel()
    assert panel.logic.model == str(out / "short" / "segmenter.safetensors")
    assert application.setting(application.RISK_MODEL_SETTING) == str(out / "grade" / "invasiveness.safetensors")
