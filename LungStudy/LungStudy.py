import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleWidget

# In a checkout, the shared packages are one folder up. Installed, they are beside this file.
if (checkout := Path(__file__).parents[1]).joinpath("LungWorkupLib").is_dir():
    sys.path += [str(checkout), str(checkout / "NoduleRisk")]

from LungStudyLib.panel import LungStudyPanel
from LungStudyLib.table_picker import columns_in
from lungworkup.schema.columns import NUMBER, YES_OR_NO
from lungworkup.schema.measurements import DISCLAIMER
from LungWorkupLib import application, self_test
from LungWorkupLib.command_runner import CommandRunner
from LungWorkupLib.widgets.headroom import Headroom

__all__ = ["LungStudy", "LungStudyTest", "LungStudyWidget"]


class LungStudy(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = "LungStudy"
        parent.categories = ["LungWorkup"]
        parent.dependencies = ["Markups", "Segmentations", "NoduleRisk"]
        parent.contributors = ["The LungWorkup contributors"]
        purpose = _("Measure and review a cohort, train and evaluate models, and run reader studies.")
        parent.helpText = f"{purpose} {DISCLAIMER}"


class LungStudyWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        super().setup()
        self.panel = LungStudyPanel()
        self._headroom = Headroom()
        self.layout.addWidget(self.panel.widget)

    def enter(self) -> None:
        self._headroom.take()
        self.panel.enter()

    def exit(self) -> None:
        self._headroom.give_back()

    def cleanup(self) -> None:
        self._headroom.give_back()
        self.panel.cleanup()


class LungStudyTest(self_test.SelfTest):
    def test_a_command_tells_a_tables_outcome_from_its_score(self) -> None:
        runner = CommandRunner(application.python)
        with TemporaryDirectory() as folder:
            table = Path(folder, "cohort.csv")
            table.write_text("invasion,size\nyes,21.5\nno,8\nno,12\n", encoding="utf-8")
            _rows, columns = columns_in(runner.wait(runner.submit("Reading the table", ["columns", table, "--json"])))
        self.expect("The kinds of column", [column.kind for column in columns], [YES_OR_NO, NUMBER])
        self.delayDisplay("Test passed")
