"""The tab in which a reader study is read and analysed."""

from datetime import UTC, datetime

import slicer
from slicer.i18n import tr as _

from LungStudyLib.reader_study.reading import Reading
from LungStudyLib.reader_study.sitting import Sitting
from LungStudyLib.tab import Latest, Tab
from lungworkup.schema.errors import InputError
from lungworkup.schema.reader_answers import answers_in, reader_key, standing
from lungworkup.schema.reader_study import KEY_FOLDER, REPORT_FOLDER, Study, open_study
from LungWorkupLib import application
from LungWorkupLib.widgets.export import open_report
from LungWorkupLib.widgets.form_fields import narrow_box, path_box, path_in
from LungWorkupLib.widgets.section import plain_label

STUDY_SETTING = "LungWorkup/ReaderStudy"
DATA_CLASSES = ("vtkMRMLDisplayableNode", "vtkMRMLTableNode", "vtkMRMLTextNode", "vtkMRMLSequenceNode")
CLOSE_SCENE = _("Reading needs an empty scene. Close this one, and lose what is not saved?")


class ReaderStudyTab(Tab):
    def __init__(self, latest: Latest) -> None:
        super().__init__(_("Reader study"), latest)
        self.study: Study | None = None
        self.reading: Reading | None = None
        self._groups: dict[str, str] = {}
        self.folder = path_box(_("A study, or only its folder 'for-readers'."))
        self.reader, self.group, self.status = narrow_box(), narrow_box(), plain_label()
        self.reader.editable = self.group.editable = True
        # Completing "A" to an earlier reader's "AB" would file the answers under the wrong name.
        self.reader.setCompleter(None)
        self.reader.lineEdit().placeholderText = _("Name or initials")
        self.group.addItems(["", "junior", "senior"])
        self.group.lineEdit().placeholderText = _("Optional: the report gives each group's mean")
        self.form.addRow(
            plain_label(_("Read a study's cases. If you stop, the same name takes you back to your place."))
        )
        self.form.addRow(_("Study:"), self.folder)
        self.form.addRow(_("Reader:"), self.reader)
        self.form.addRow(_("Group:"), self.group)
        self.form.addRow(self.status)
        for_organiser = _("For the organiser, whose copy of the study has the key.")
        self.analyse_button = self.add_button(_("Analyse"), for_organiser, self._analyse)
        self.read_button = self.add_button(_("Start reading"), "", self._read, is_main=True)

        self.folder.currentPath = application.setting(STUDY_SETTING)
        self.folder.connect("currentPathChanged(QString)", self.slot(self._open))
        self.reader.connect("editTextChanged(QString)", self.slot(self._show_reader))
        self._enable()

    def enter(self) -> None:
        self._open()

    def _set_busy(self, is_busy: bool) -> None:
        self._enable()

    def cleanup(self) -> None:
        if self.reading:
            self.reading.close()
        super().cleanup()

    def _open(self) -> None:
        self.study, self.status.text, typed = None, "", self.reader.currentText
        try:
            if self.folder.currentPath:
                study = open_study(path_in(self.folder, _("a study's folder")))
                answers = {reader_key(answer.reader): answer for answer in answers_in(study)}
                self._groups = {key: answer.group for key, answer in answers.items()}
                self.reader.clear()
                self.reader.addItems([answers[key].reader for key in sorted(answers)])
                self.reader.setEditText(typed)
                self.study = study
                application.set_setting(STUDY_SETTING, self.folder.currentPath)
        except (InputError, OSError) as error:
            self.status.text = str(error)
        self._show_reader()

    def _show_reader(self) -> None:
        if self.study:
            key = reader_key(name := self.reader.currentText)
            if key in self._groups:
                self.group.setEditText(self._groups[key])
                self.status.text = str(standing(self.study, name, datetime.now(UTC)))
            else:
                rounds = _(" and then ").join(self.study.rounds)
                plan = _("{count} cases, read {rounds}.").format(count=len(self.study.cases), rounds=rounds)
                self.status.text = _("A new reader. {plan}").format(plan=plan) if key else plan
            self.group.enabled = key not in self._groups
        self._enable()

    def _enable(self) -> None:
        study, is_idle = self.study, not self.bar.is_busy
        self.read_button.enabled = is_idle and study is not None
        self.analyse_button.enabled = bool(is_idle and study and (study.folder.parent / KEY_FOLDER).is_dir())

    def _read(self) -> None:
        if self.study:
            self.bar.say("")
            sitting = Sitting(self.study, self.reader.currentText, self.group.currentText)
            if _scene_is_empty() or slicer.util.confirmOkCancelDisplay(CLOSE_SCENE, "LungWorkup"):
                self.reading = Reading(sitting, self._ended)
                self.reading.start()

    def _ended(self, reason: str) -> None:
        self.bar.say(reason)
        self._open()

    def _analyse(self) -> None:
        if self.study:
            root = self.study.folder.parent

            def analysed(printed: list[str]) -> None:
                self.bar.say("\n".join(printed[-2:]))
                open_report(root / REPORT_FOLDER)

            self.bar.run(_("Analysing"), ["reader-study", "analyse", root], analysed)


def _scene_is_empty() -> bool:
    nodes = (node for kind in DATA_CLASSES for node in slicer.util.getNodesByClass(kind))
    return not any(node.GetSaveWithScene() and not node.GetHideFromEditors() for node in nodes)
