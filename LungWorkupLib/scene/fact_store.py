"""What the reader has stated for the published rules, in the scene."""

from lungworkup.schema.facts import PATIENT_FACTS, Facts, checked_facts, of_the_patient
from LungWorkupLib.scene.nodule_store import NoduleStore

ATTRIBUTE = "LungWorkup.Facts"


class FactStore(NoduleStore):
    """Facts about the patient are on the segmentation, and those about a nodule in its reading."""

    def facts(self, segment_id: str | None = None) -> Facts:
        """The patient's, and the nodule's if one is named."""
        facts = dict(self.annotations(segment_id).get("facts", {})) if segment_id else {}
        for other in self.ids:  # outlines from a file bring the patient's facts with them
            facts |= of_the_patient(self.annotations(other).get("facts", {}))
        facts |= self._versioned(ATTRIBUTE).get("facts", {})
        return {name: value for name, value in facts.items() if value is not None}

    def set_fact(self, name: str, value: object, segment_id: str | None = None) -> None:
        """None takes it back. A fact about a nodule is for that segment, or without one for all."""
        change = {name: checked_facts({name: value}).get(name)}
        if name in PATIENT_FACTS:
            self._set_versioned(ATTRIBUTE, {"facts": self._versioned(ATTRIBUTE).get("facts", {}) | change})
            return
        for id_ in [segment_id] if segment_id else self.ids:
            self._update_annotations(id_, {"facts": checked_facts(self.annotations(id_).get("facts", {}) | change)})
