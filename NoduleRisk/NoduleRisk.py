import sys
from pathlib import Path
from typing import Any

from slicer.ScriptedLoadableModule import ScriptedLoadableModule

# In a checkout, the shared packages are one folder up. Installed, they are beside this file.
if (checkout := Path(__file__).parents[1]).joinpath("LungWorkupLib").is_dir():
    sys.path.append(str(checkout))

from lungworkup.schema.measurements import DISCLAIMER
from LungWorkupLib.panel_widget import PanelWidget
from NoduleRiskLib.logic import NoduleRiskLogic
from NoduleRiskLib.panel import NoduleRiskPanel

__all__ = ["NoduleRisk", "NoduleRiskLogic", "NoduleRiskWidget"]


class NoduleRisk(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = "NoduleRisk"
        parent.categories = ["LungWorkup"]
        parent.dependencies = ["Markups", "Segmentations", "SegmentEditor"]
        parent.contributors = ["The LungWorkup contributors"]
        parent.helpText = f"Click a lung nodule on a CT to outline and measure it. {DISCLAIMER}"
        parent.acknowledgementText = "The segmenter was trained on LIDC-IDRI (Armato et al., CC BY 3.0)."


class NoduleRiskWidget(PanelWidget):
    panel_class = NoduleRiskPanel
