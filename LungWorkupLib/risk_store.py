"""A volume's CT findings and predictions in the scene, with the model that the reader chose for it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lungworkup.schema import tags
from lungworkup.schema.ct_signs import CtSigns
from lungworkup.schema.measurements import Value
from lungworkup.schema.prediction import Prediction
from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.scene.segmentation_store import checksum

MODEL_ATTRIBUTE = "LungWorkup.RiskModel"


@dataclass(frozen=True)
class SceneRisk:
    """Without a `prediction`, `problem` says why the model could not be used."""

    signs: CtSigns
    prediction: Prediction | None
    problem: str


class RiskStore(PleuraStore):
    @property
    def model(self) -> str:
        """The path of the chosen model, or an empty text for the bundled one."""
        stored = self.attribute(MODEL_ATTRIBUTE)
        return str(tags.decode(stored)) if stored else ""

    @model.setter
    def model(self, path: str | Path | None) -> None:
        self.node().SetAttribute(MODEL_ATTRIBUTE, tags.encode(str(Path(path).resolve()) if path else ""))

    @property
    def has_chosen_model(self) -> bool:
        return bool(self.attribute(MODEL_ATTRIBUTE))

    def set_ct_signs(self, segment_id: str, changes: dict[str, Value]) -> None:
        """Give signs the reader's yes or no, which may confirm the proposal. None goes back to the proposal."""
        signs = self.annotations(segment_id).get("ct_signs", {}) | changes
        self.annotate(segment_id, {"ct_signs": {name: value for name, value in signs.items() if value}})

    def risk(self, segment_id: str) -> SceneRisk | None:
        """Return the stored result if it is up to date. It stands where the scene has come without its model file."""
        stored = self.read_tag(segment_id, tags.RISK_RESULT)
        if stored.get("digest") != self.risk_digest(segment_id) or self.model_stamp not in (None, stored["model"]):
            return None
        prediction = Prediction(**stored["prediction"]) if "prediction" in stored else None
        return SceneRisk(CtSigns(**stored["signs"]), prediction, stored.get("problem", ""))

    def risk_digest(self, segment_id: str) -> int:
        # The bundled model takes no facts, and one of the user's may.
        stated = self.facts(segment_id), self.annotations(segment_id).get("model_values", {})
        facts = [sorted(each.items()) for each in stated] if self.model else []
        return checksum(self.pleura_digest(segment_id), self.model, *facts)

    @property
    def model_stamp(self) -> int | None:
        """Changes when the model is trained again."""
        return Path(self.model).stat().st_mtime_ns if self.model and Path(self.model).is_file() else None

    def record_risk(self, segment_id: str, result: dict[str, Any], model_stamp: int | None) -> None:
        stored = result | {"digest": self.risk_digest(segment_id), "model": model_stamp}
        self.write_tag(segment_id, tags.RISK_RESULT, stored)
