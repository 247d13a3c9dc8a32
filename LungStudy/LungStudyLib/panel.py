"""The LungStudy panel: a tab for each step of a study."""

import qt

from LungStudyLib.batch.tab import BatchTab
from LungStudyLib.reader_study.tab import ReaderStudyTab
from LungStudyLib.training.kinds import KINDS
from LungStudyLib.training.tab import TrainingTab


class LungStudyPanel:
    def __init__(self) -> None:
        self.batch, self.training, self.reader_study = BatchTab(), TrainingTab(list(KINDS)), ReaderStudyTab()
        self._tabs = self.batch, self.training, self.reader_study
        self.widget = qt.QTabWidget()
        for tab in self._tabs:
            self.widget.addTab(tab.widget, tab.title)
        self.widget.connect("currentChanged(int)", lambda _: self.enter())

    def enter(self) -> None:
        tab = self._tabs[self.widget.currentIndex]
        tab.slot(tab.enter)()

    def cleanup(self) -> None:
        for tab in self._tabs:
            tab.cleanup()
