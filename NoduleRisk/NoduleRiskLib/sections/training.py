"""Training and evaluating NoduleRisk's models."""

from pathlib import Path
from typing import Any

from LungWorkupLib.widgets.training_section import TrainingSection
from NoduleRiskLib.sections.nodule_section import NoduleSection


class NoduleTraining(NoduleSection, TrainingSection):
    kinds = ("fusion", "invasiveness", "segmenter", "detector", "predict", "evaluate")

    def use_model(self, kind: str, path: Path) -> None:
        sections: dict[str, Any] = self.panel.sections
        if kind == "segmenter":
            self.panel.model_path.currentPath = str(path)
        elif kind == "detector":
            sections["search"].detector_path.currentPath = str(path)
        else:
            sections["risk"].use_model(path)
