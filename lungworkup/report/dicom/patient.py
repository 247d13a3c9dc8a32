"""The CT's patient and study attributes, as text that is valid in our own objects."""

import re
from collections.abc import Iterable
from contextlib import suppress

from pydicom import Dataset
from pydicom.tag import BaseTag, Tag
from pydicom.valuerep import DA, TM, PersonName

UTF_8 = "ISO_IR 192"
PATIENT_GROUP, CLINICAL_TRIAL_GROUP = 0x0010, 0x0012
# They must be present, though they may be empty, and anonymisers often remove them.
MAY_BE_EMPTY = (
    "PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID", "StudyDate",
    "StudyTime", "ReferringPhysicianName",
)  # fmt: skip
IDENTIFYING = ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID")
OPTIONAL = ("StudyDescription", "IssuerOfAccessionNumberSequence", "PositionReferenceIndicator")
SEXES = {"M": "M", "MALE": "M", "F": "F", "FEMALE": "F", "O": "O", "OTHER": "O"}


def patient_and_study(image: Dataset) -> Dataset:
    """Copy the attributes that an archive files by. A date, time, age or sex that is none is left empty."""
    named = set(map(Tag, (*MAY_BE_EMPTY, *IDENTIFYING, *OPTIONAL)))
    tags = list(image.keys())
    copy = _decoded(image, (tag for tag in tags if tag in named or tag.group in (PATIENT_GROUP, CLINICAL_TRIAL_GROUP)))
    for keyword in MAY_BE_EMPTY:
        copy.setdefault(keyword, "")
    copy.PatientSex = SEXES.get(str(copy.PatientSex).strip().upper(), "")
    if not re.fullmatch(r"\d{3}[DWMY]", str(copy.get("PatientAge"))):
        copy.pop("PatientAge", None)
    copy.SpecificCharacterSet = UTF_8
    return copy


def _decoded(dataset: Dataset, tags: Iterable[BaseTag]) -> Dataset:
    """Copy these elements as Python text, so that they no longer depend on the source's character set."""
    copy = Dataset()
    for tag in tags:
        with suppress(ValueError, TypeError):  # such as a weight of "70,5" or a date of "anonymous"
            element = dataset[tag]
            value = element.value
            if element.VR == "SQ":
                value = [_decoded(item, list(item.keys())) for item in value]
            elif element.VR == "DA" and value:
                value = str(DA(re.sub(r"[-./ ]", "", str(value))))
            elif element.VR == "TM" and value:
                value = str(TM(re.sub(r"[: ]", "", str(value))))
            elif element.VR in ("DS", "IS") and isinstance(value, str):  # pydicom could not read it as a number
                continue
            elif isinstance(value, PersonName):
                value = str(value)
            copy.add_new(tag, element.VR, value)
    return copy
