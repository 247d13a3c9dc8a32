import sys
from pathlib import Path
from typing import Any

from slicer.ScriptedLoadableModule import ScriptedLoadableModule

# In a checkout, the shared packages are one folder up. Installed, they are beside this file.
if (checkout := Path(__file__).parents[1]).joinpath("LungWorkupLib").is_dir():
    sys.path.append(str(checkout))

from lungworkup.schema.measurements import DISCLAIMER
from LungWorkupLib.panel_widget import PanelWidget
from PleuraFindingsLib.logic import PleuraFindingsLogic
from PleuraFindingsLib.panel import PleuraFindingsPanel

__all__ = ["PleuraFindings", "PleuraFindingsLogic", "PleuraFindingsWidget"]


class PleuraFindings(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = "PleuraFindings"
        parent.categories = ["LungWorkup"]
        parent.dependencies = ["Markups", "Segmentations", "Models"]
        parent.contributors = ["The LungWorkup contributors"]
        parent.helpText = f"Measure a lung nodule's relation to the pleura, and correct it. {DISCLAIMER}"


class PleuraFindingsWidget(PanelWidget):
    panel_class = PleuraFindingsPanel
