"""The LungStudy panel: a tab for each step of a study."""

from pathlib import Path

import qt
from slicer.i18n import tr as _

from LungStudyLib.batch.tab import BatchTab
from LungStudyLib.reader_study.new_study import NewStudyTab
from LungStudyLib.reader_study.tab import ReaderStudyTab
from LungStudyLib.tab import Latest, Tab
from LungStudyLib.training.kinds import EVALUATIONS, TRAININGS
from LungStudyLib.training.tab import TrainingTab


class LungStudyPanel:
    def __init__(self) -> None:
        latest = Latest()
        self.batch = BatchTab(latest)
        self.evaluation = TrainingTab(_("Evaluate"), EVALUATIONS, latest)
        self.training = TrainingTab(_("Train"), TRAININGS, latest)
        self.new_study, self.reader_study = NewStudyTab(latest, self._study_made), ReaderStudyTab(latest)
        self._tabs = self.batch, self.evaluation, self.training, self.new_study, self.reader_study
        self.widget = qt.QTabWidget()
        self.widget.usesScrollButtons = False
        for tab in self._tabs:
            self.widget.addTab(tab.widget, tab.title)
        self.widget.connect("currentChanged(int)", lambda _index: self.enter())

    def show(self, tab: Tab) -> None:
        self.widget.setCurrentWidget(tab.widget)

    def enter(self) -> None:
        tab = self._tabs[self.widget.currentIndex]
        tab.slot(tab.enter)()

    def cleanup(self) -> None:
        for tab in self._tabs:
            tab.cleanup()

    def _study_made(self, folder: Path, summary: str) -> None:
        self.reader_study.folder.currentPath = str(folder)
        self.reader_study.bar.say(summary)
        self.show(self.reader_study)
