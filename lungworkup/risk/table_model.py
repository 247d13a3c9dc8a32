"""A model of a table's columns, applied to a measured nodule."""

from dataclasses import replace

from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import Nodule
from lungworkup.risk.invasiveness.model import InvasivenessModel
from lungworkup.risk.stated_facts import facts_taken, own_columns, values_for
from lungworkup.schema.prediction import Prediction, usual_meaning


class TableModel(InvasivenessModel):
    def look_at(self, _scan: Scan, _nodule: Nodule) -> None:
        """It needs nothing of the image."""

    def predict_nodule(self, scan: Scan, nodule: Nodule, _site: str = "", _seen: None = None) -> Prediction:
        """Predict from the nodule's measurements. A column such as age or sex comes from its stated facts."""
        prediction = self.predict(values_for(self.variables, scan, nodule))
        meaning = self.card.get("meaning") or usual_meaning(prediction.outcome)
        return replace(
            prediction, meaning=meaning, facts=facts_taken(self.variables), own_columns=own_columns(self.variables)
        )
