"""Whose scan a volume is, so that the header's age and sex are offered, and facts are stated only once."""

import re
from dataclasses import dataclass

import pydicom
from pydicom.errors import InvalidDicomError

from lungworkup.schema.facts import Facts
from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.scene.fact_store import ATTRIBUTE
from LungWorkupLib.scene.scene_scan import Node, SceneScan

# It confirms that one series has no nodule, which says nothing of another.
OF_ONE_SERIES = "nodule_count"
LASTING = "sex", "ever_smoker", "pack_years", "family_lung_cancer"
VOLUME = "vtkMRMLScalarVolumeNode"
# By the names of a volume's source.
_headers: dict[tuple[str | None, str | None], "Patient"] = {}


@dataclass(frozen=True)
class Patient:
    """What the DICOM header says. `person` and `study` are empty where it does not say."""

    person: tuple[str, ...]
    study: str
    facts: Facts


def patient_of(volume: Node) -> Patient:
    storage = volume.GetStorageNode()
    source = volume.GetAttribute("DICOM.instanceUIDs"), storage and storage.GetFileName()
    if source not in _headers:
        _headers[source] = _read(SceneScan(volume).source_files())
    return _headers[source]


def state_fact(store: PleuraStore, name: str, value: object) -> None:
    """State a fact about the patient, also for the other series of the study that have been read."""
    store.set_fact(name, value)
    if name != OF_ONE_SERIES:
        for other in _others(store, same_study=True):
            other.set_fact(name, value)


def carry_facts(store: PleuraStore) -> Node | None:
    """Give a series without facts those of another in its study, and return that one."""
    if store.attribute(ATTRIBUTE) or store.facts():
        return None
    for other in _others(store, same_study=True):
        if facts := {name: value for name, value in other.facts().items() if name != OF_ONE_SERIES}:
            for name, value in facts.items():
                store.set_fact(name, value)
            return other.scan.volume
    return None


def offered_facts(store: PleuraStore) -> Facts:
    """Give what the header and the patient's other studies say, of the facts that are not yet stated.

    They are only offered, since anonymised scans of different people can share a name, an ID and an age.
    """
    offered: Facts = {}
    for other in _others(store, same_study=False):
        offered |= {name: value for name, value in other.facts().items() if name in LASTING}
    stated = store.facts()
    return {
        name: value for name, value in (patient_of(store.scan.volume).facts | offered).items() if name not in stated
    }


def _others(store: PleuraStore, *, same_study: bool) -> list[PleuraStore]:
    scene, own = store.scan.volume.GetScene(), patient_of(store.scan.volume)
    if not (own.study if same_study else own.person):
        return []
    volumes = (scene.GetNthNodeByClass(n, VOLUME) for n in range(scene.GetNumberOfNodesByClass(VOLUME)))
    read = (PleuraStore(volume) for volume in volumes if volume is not store.scan.volume)
    patients = ((other, patient_of(other.scan.volume)) for other in read if other.segmentation)
    return [other for other, its in patients if its.person == own.person and (its.study == own.study) == same_study]


def _read(files: list[str]) -> Patient:
    try:
        header = pydicom.dcmread(files[0], stop_before_pixels=True)
    except (IndexError, InvalidDicomError, OSError):
        return Patient((), "", {})
    keywords = "PatientID", "PatientName", "PatientBirthDate", "PatientSex", "PatientAge", "StudyDate"
    identifier, name, born, sex, age, date = (str(header.get(keyword) or "").strip() for keyword in keywords)
    facts: Facts = {"age": _years(age, born, date), "sex": {"F": "female", "M": "male"}.get(sex.upper()[:1])}
    person = (identifier, name, born) if identifier else ()
    return Patient(person, str(header.get("StudyInstanceUID") or ""), {k: v for k, v in facts.items() if v})


def _years(age: str, born: str, date: str) -> int | None:
    """Anonymisers leave an age of 0, or a birth in 1900."""
    if stated := re.fullmatch(r"(\d{1,3})Y", age):
        years = int(stated[1])
    elif re.fullmatch(r"\d{8} \d{8}", f"{born} {date}") and born > "19001231":
        years = (int(date) - int(born)) // 10_000
    else:
        return None
    return years if 0 < years <= 120 else None
