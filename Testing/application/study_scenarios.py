"""Reader studies and training, worked as a user does. Runs inside Slicer."""

import re

import qt
import slicer
from driver import answer_next_dialog, drag, idle, open_panel, pause, until
from LungWorkupLib.reader_study import section as study_section

from lungworkup.schema.reader_answers import answers_in
from LungWorkupLib.widgets import training_section


def press(key):
    window = slicer.util.mainWindow()
    qt.QApplication.setActiveWindow(window)
    for kind in (qt.QEvent.KeyPress, qt.QEvent.KeyRelease):
        qt.QApplication.sendEvent(window, qt.QKeyEvent(kind, key, qt.Qt.NoModifier))
    pause(0.02)


def tick(ticks, *names):
    for item in ticks.items:
        item.setCheckState(qt.Qt.Checked if item.text() in names else qt.Qt.Unchecked)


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
    panel, reports = open_panel(), opened_reports(study_section)
    section = panel.sections["reader_study"]
    section.widget.collapsed = section.new.widget.collapsed = False
    new = section.new
    new.table.path.currentPath = str(out / "cohort.csv")
    assert idle(new.table.bar) == "4 rows, 9 columns."
    new.create_button.click()
    assert section.bar.message.text.startswith("Choose the truth")
    new.label.widget.currentText, new.source.currentText = "vpi", "Columns of the table"
    new.score.widget.currentText, new.outlines.widget.currentText = "risk", "found"
    new.washout.value, new.out.currentPath = 0, str(out / "étude 研究")
    tick(new.shown, "Age")
    new.create_button.click()
    assert idle(section.bar).startswith("4 cases, read unassisted and then assisted.")

    slicer.util.loadVolume(ct).SetName("invaded patient")
    assert "invaded" in all_that_shows()
    section.reader.setEditText("AB")
    answer_next_dialog(qt.QMessageBox.Cancel)
    section.read_button.click()
    assert section.reading is None
    answer_next_dialog(qt.QMessageBox.Ok)
    section.read_button.click()
    form = section.reading.form
    for module in ("PleuraFindings", "BoneMetSeg", "Data", "NoduleRisk"):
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
    seconds = section.reading.sitting.answer.seconds
    assert not slicer.app.layoutManager().sliceWidget("Red").visible
    press(qt.Qt.Key_Return)
    pause(1.2)
    assert section.reading.sitting.answer.seconds == seconds > 0
    press(qt.Qt.Key_P)
    press(qt.Qt.Key_Return)
    assert not any(button.checked for button in form.ratings)
    press(qt.Qt.Key_1)
    slicer.mrmlScene.Clear(0)
    assert panel.widget.visible
    assert section.status.text == "1 of 4 cases read in the unassisted round."
    section.read_button.click()
    assert section.reading.form.ratings[1].checked
    rate(1, 0, 4)
    assert section.bar.message.text == "The unassisted round is finished."
    assert not slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")
    section.read_button.click()
    assert ("the threshold" in all_that_shows(), drawings()) == (True, ["Model"])
    rate(4, 4, 0, 2)
    assert [answer.round for answer in answers_in(section.study)] == ["assisted"] * 4 + ["unassisted"] * 4
    section.analyse_button.click()
    assert idle(section.bar).startswith("Mean AUC: unassisted")
    assert [(folder / "report.html").exists() for folder in reports] == [True]
    lesions_are_marked(section, out)


def rate(*ratings):
    for rating in ratings:
        press(qt.Qt.Key_0 + rating)
        press(qt.Qt.Key_Return)


def lesions_are_marked(section, out):
    section.folder.currentPath = str(out / "bone" / "for-readers")
    section.read_button.click()
    reading = section.reading
    press(qt.Qt.Key_M)
    for point in ((5, 6, 12), (16, 15, 27)):
        drag(point, point)
        pause(0.1)
    reading.form.undo_button.click()
    pause(0.05)
    assert reading.form.marks_box.title == "Lesions marked: 1"
    reading.form.stop_button.click()
    section.read_button.click()
    (mark,) = section.reading.view.marks
    assert [round(value) for value in mark] == [5, 6, 12]
    rate(4)
    assert section.reading.view.marks == []
    assert [answer.marks for answer in answers_in(section.study) if answer.finished_at] == [(mark,)]


def training_is_cancelled_run_again_and_put_to_use(_ct, out):
    panel, reports = open_panel(), opened_reports(training_section)
    section = panel.sections["training"]
    section.widget.collapsed, inputs = False, section.inputs
    inputs.kind_box.currentText = "Evaluate scores"
    inputs.table.path.currentPath = str(out / "scores.csv")
    idle(inputs.table.bar)
    inputs.label.widget.currentText, inputs.out.currentPath = "grade", str(out / "évaluation")
    section.start_button.click()
    assert section.bar.message.text == "Tick the label's values that mean yes."
    tick(inputs.positive, "G2", "G3")
    tick(inputs.scores, "-risk")
    inputs.more.text = "--resamples many"
    section.start_button.click()
    assert idle(section.bar).startswith("argument --resamples")
    inputs.more.text = "--resamples 200"
    section.start_button.click()
    assert not section.start_button.enabled
    assert "-risk: AUC 1.000" in idle(section.bar)
    assert (reports, section.use_button.visible) == ([out / "évaluation"], False)

    inputs.kind_box.currentText = "Train an invasiveness model"
    assert not inputs.more.text
    tick(inputs.positive, "G3")
    tick(inputs.predictors, "long_axis_mm")
    inputs.more.text, inputs.out.currentPath = "--algorithms lr --resamples 200 --jobs 1", str(out / "grade")
    section.start_button.click()
    assert "Saved in" in idle(section.bar), section.bar.message.text
    section.use_button.click()
    assert panel.sections["risk"].model_box.currentText == "grade/invasiveness.safetensors"
    assert reports[-1] == out / "grade"

    inputs.kind_box.currentText = "Fine-tune the segmenter"
    inputs.table.path.currentPath, inputs.out.currentPath = str(out / "outlined.csv"), str(out / "segmenter")
    inputs.more.text = "--steps 100000"
    section.start_button.click()
    until(lambda: section.bar.message.text.endswith(" left…"), section.bar)
    assert section.bar.progress.maximum == 100000
    assert not panel.activity.is_busy
    section.bar.cancel_button.click()
    assert (idle(section.bar), section.start_button.text) == ("Cancelled.", "Resume")
    inputs.more.text, inputs.out.currentPath = "--steps 2", str(out / "short")
    section.start_button.click()
    assert "Saved in" in idle(section.bar)
    section.use_button.click()
    assert panel.logic.model == str(out / "short" / "segmenter.safetensors")
