"""What the reader has stated for the published rules, in the scene."""

from lungworkup.schema.facts import PATIENT_FACTS, Facts, check_lobe, checked_facts, of_the_patient
from LungWorkupLib.scene.nodule_store import NoduleStore

ATTRIBUTE = "LungWorkup.Facts"


class FactStore:
    """Facts about the patient are on the segmentation, and those about a nodule in its annotations."""

    def __init__(self, nodules: NoduleStore) -> None:
        self._nodules = nodules

    def stated(self, segment_id: str | None = None) -> Facts:
        """Return the patient's facts, with those of the nodule if one is named."""
        facts = dict(self._of_nodule(segment_id)) if segment_id else {}
        for other in self._nodules.ids:  # outlines from a file bring the patient's facts with them
            facts |= of_the_patient(self._of_nodule(other))
        facts |= self._of_patient()
        return {name: value for name, value in facts.items() if value is not None}

    def state(self, name: str, value: object, segment_id: str | None = None) -> None:
        change = {name: checked_facts({name: value}).get(name)}
        if name in PATIENT_FACTS:
            self._nodules.write_record(ATTRIBUTE, {"facts": self._of_patient() | change})
            return
        ids = [segment_id] if segment_id else self._nodules.ids
        for nodule in map(self._nodules.nodule, ids):
            check_lobe(change.get("lobe"), nodule["side"] if nodule.findings else None, nodule.name)
        for id_ in ids:
            self._nodules.annotate(id_, {"facts": checked_facts(self._of_nodule(id_) | change)})

    def _of_patient(self) -> Facts:
        return self._nodules.read_record(ATTRIBUTE).get("facts", {})

    def _of_nodule(self, segment_id: str) -> Facts:
        return self._nodules.annotations(segment_id).get("facts", {})
