"""Works the panel as a user does. Runs inside Slicer."""

import time

import numpy as np
import qt
import slicer
from DICOMLib import DICOMUtils


def ras(lps):
    return [-lps[0], -lps[1], lps[2]]


def open_panel(module="NoduleRisk"):
    slicer.util.selectModule(module)
    panel = slicer.util.getModuleWidget(module).panel
    if hasattr(panel, "activity"):
        panel.activity.progress.setRange(0, 1)  # without a GPU, its animation takes the worker's time
    settle(panel)
    return panel


def open_section(panel, name):
    """In NoduleRisk, a section is a tab, or is in the last one."""
    if tabs := getattr(panel, "tabs", None):
        tabs.open(name if name in tabs.areas else "more")
    panel.sections[name].is_open = True
    settle(panel)
    return panel.sections[name]


def open_editor(panel):
    open_section(panel, "correction").editor_frame.collapsed = False
    settle(panel)
    return panel.correction.editor.widget


def choose(panel, box, text):
    index = box.findText(text)
    assert index >= 0, text
    box.currentIndex = index
    box.activated(index)
    settle(panel)


def type_into(panel, field, text):
    field.selectAll()
    field.insert(text)
    field.editingFinished()
    settle(panel)


def press_key(key, focus=None):
    """As the window system sends it, by default with the focus in a slice view. It does not wait for the result."""
    slicer.util.mainWindow().activateWindow()
    (focus or red_view().sliceView()).setFocus()
    pause(0.1)  # for the window system to hand the keyboard over
    until(qt.QApplication.focusWidget)
    code, text = getattr(qt.Qt, f"Key_{key}"), key.lower() if len(key) == 1 else ""
    qt.QApplication.sendEvent(qt.QApplication.focusWidget(), qt.QKeyEvent(qt.QEvent.KeyPress, code, 0, text))


def pause(seconds):
    loop = qt.QEventLoop()
    qt.QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec_()


def until(condition, bar=None):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline, bar and f"still at: {bar.message.text}"
        pause(0.02)


def idle(bar):
    until(lambda: not bar.is_busy, bar)
    return bar.message.text


def settle(panel):
    pause(0.02)
    until(lambda: panel.is_settled, panel.activity)


def load_dicom(folder, database_folder):
    DICOMUtils.openTemporaryDatabase(str(database_folder))
    DICOMUtils.importDicom(str(folder))
    (patient,) = slicer.dicomDatabase.patients()
    node_id, *_ = DICOMUtils.loadPatientByUID(patient)  # a tilted series also brings a transform
    return slicer.mrmlScene.GetNodeByID(node_id)


def red_view():
    return slicer.app.layoutManager().sliceWidget("Red")


def drag(start_lps, end_lps, *, scroll=True, view="Red"):
    """With the left button, after scrolling to that slice. Returns the LPS point of the pixel where it ended."""
    widget = slicer.app.layoutManager().sliceWidget(view)
    view = widget.mrmlSliceNode()
    if scroll:
        view.JumpSliceByOffsetting(*ras(start_lps))
    pause(0.02)
    # A section that opens or closes resizes the views, one level of layouts at each turn of the event loop.
    for _ in range(20):
        slicer.app.processEvents()
    to_pixels = np.linalg.inv(slicer.util.arrayFromVTKMatrix(view.GetXYToRAS()))
    start, end = (np.rint(to_pixels @ [*ras(point), 1])[:2].astype(int).tolist() for point in (start_lps, end_lps))
    # Markups take a press only where the mouse has first hovered.
    interactor = widget.sliceView().interactor()
    interactor.SetEventPosition(*start)
    interactor.MouseMoveEvent()
    hit = ras(view.GetXYToRAS().MultiplyPoint([*end, 0, 1]))
    slicer.util.clickAndDrag(widget, start=start, end=end, steps=1 if start == end else 8)
    return hit


def click(panel, lps):
    if not panel.ui.clickButton.checked:
        panel.ui.clickButton.click()
    hit = drag(lps, lps)
    settle(panel)
    return hit


def adopt(panel, path):
    """Takes the tumours of a segmentation's file, and hides that."""
    source, section = slicer.util.loadSegmentation(str(path)), panel.sections["adopt"]
    source.SetDisplayVisibility(False)
    section.source.setCurrentNode(source)
    section.add_button.click()
    settle(panel)


def rows(panel):
    table = panel.ui.noduleTable
    return [[table.item(row, column).text() for column in range(table.columnCount)] for row in range(table.rowCount)]


def column(panel, heading):
    table = panel.ui.noduleTable
    index = [table.horizontalHeaderItem(n).text() for n in range(table.columnCount)].index(heading)
    return [row[index] for row in rows(panel)]


def shown(panel, measurement):
    item, column = panel.measurements.cells[measurement]
    return item.text(column)


def on_next_dialog(action):
    def look():
        if dialog := slicer.app.activeModalWidget():
            action(dialog)
        else:
            on_next_dialog(action)

    qt.QTimer.singleShot(50, look)


def choose_in_next_dialog(path):
    def choose(dialog):
        slicer.util.findChild(dialog, "fileNameEdit").text = str(path)
        dialog.accept()

    on_next_dialog(choose)


def answer_next_dialog(button):
    """Returns a list that receives the dialog's text."""
    asked = []

    def answer(dialog):
        asked.append(dialog.text)
        dialog.button(button).click()

    on_next_dialog(answer)
    return asked


def screenshot(path):
    pause(0.3)
    slicer.util.forceRenderAllViews()
    assert slicer.util.mainWindow().grab().save(str(path))
