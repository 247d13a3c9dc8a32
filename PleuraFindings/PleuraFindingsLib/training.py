"""Training and evaluating a model of pleural invasion."""

from pathlib import Path

from LungWorkupLib.widgets.activity_bar import ActivityBar
from LungWorkupLib.widgets.risk_section import RiskSection
from LungWorkupLib.widgets.training_section import TrainingSection


class PleuraTraining(TrainingSection):
    kinds = ("fusion", "predict", "evaluate")

    def __init__(self, activity: ActivityBar, risk: RiskSection) -> None:
        self._risk = risk
        super().__init__(activity)

    def use_model(self, kind: str, path: Path) -> None:
        self._risk.widget.collapsed = False
        self._risk.use_model(path)
