"""A model of a table's columns, applied to a measured nodule."""

from contextlib import suppress
from dataclasses import replace

from lungworkup.anatomy.lobes import lobe_at
from lungworkup.cohort.rows import loose_key_of, loose_keys_of
from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import Nodule
from lungworkup.risk.invasiveness.model import InvasivenessModel
from lungworkup.schema.errors import InputError
from lungworkup.schema.facts import FACTS, Fact, checked_facts
from lungworkup.schema.measurements import Value
from lungworkup.schema.prediction import Prediction, usual_meaning


class TableModel(InvasivenessModel):
    def predict_nodule(self, scan: Scan, nodule: Nodule, _site: str = "") -> Prediction:
        """A column such as age or sex comes from the facts that were stated for the published rules."""
        facts = checked_facts(nodule.segment.annotations.get("facts", {}))
        if "lobe" in self.columns and "lobe" not in facts:
            found = nodule["side"] and lobe_at(scan, nodule.findings.centre, nodule["side"])
            facts["lobe"] = found[0] if found else None
        stated = {
            column: self._as_in_training(column, FACTS[name], value)
            for column in self.columns
            for name, value in facts.items()
            if loose_key_of(name) in loose_keys_of(column)
        }
        prediction = self.predict(nodule.values | stated)
        return replace(prediction, meaning=usual_meaning(prediction.outcome))

    def _as_in_training(self, column: str, fact: Fact, value: Value) -> Value:
        """Such as M for male."""
        for level in self.card["inputs"][column].get("levels", ()):
            with suppress(InputError):
                if fact.parsed(level) == value:
                    return str(level)
        return value
