"""What a cohort's columns say of a patient or nodule: facts for the rules, and the radiologists' own signs and type."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal

from lungworkup.cohort.rows import LABELS, Row, category_of
from lungworkup.schema.annotations import Annotations
from lungworkup.schema.errors import InputError
from lungworkup.schema.facts import FACTS, MARKS, Facts, of_the_patient
from lungworkup.schema.measurements import CT_SIGNS, Value
from lungworkup.schema.pleura import NO, SIGNS, YES

READER_COLUMN = "set_by_reader"
# The results that a reader may state instead, with the values that each can take.
READABLE: dict[str, tuple[Value, ...]] = {"type": MARKS["type"].choices, **SIGNS, **dict.fromkeys(CT_SIGNS, (YES, NO))}
OTHER_NAMES = {
    "type": ("nodule_type", "ct_type", "nodule_density", "density", "attenuation", "texture"),
    "spiculation": ("spiculated", "spiculation_sign"),
    "lobulation": ("lobulated", "lobulation_sign"),
    "pleural_indentation": ("pleural_retraction", "pleural_indentation_sign"),
    "bridge_tag_sign": ("bridge_tag",),
    "jellyfish_sign": ("jellyfish",),
}
GROUPS: tuple[Literal["facts", "signs", "ct_signs"], ...] = ("facts", "signs", "ct_signs")
ROMAN = {"i": "1", "ii": "2", "iii": "3"}


def annotations_of(row: Row) -> Annotations:
    """Give all that the row states, as a nodule's annotations."""
    readings = readings_of(row)
    annotations: Annotations = {}
    if facts := facts_of(row):
        annotations["facts"] = facts
    if signs := {name: value for name, value in readings.items() if name in SIGNS}:
        annotations["signs"] = signs
    if ct_signs := {name: value for name, value in readings.items() if name in CT_SIGNS}:
        annotations["ct_signs"] = ct_signs
    if "type" in readings:
        annotations["type"] = str(readings["type"])
    return annotations


def of_the_patient_only(annotations: Annotations) -> Annotations:
    """Keep what holds for every nodule of the scan."""
    facts = of_the_patient(annotations.get("facts", {}))
    return {"facts": facts} if facts else {}


def merged(under: Annotations, over: Annotations) -> Annotations:
    """Combine two sets of annotations, fact by fact and sign by sign. Where both speak, `over` holds."""
    combined = under | over
    for group in GROUPS:
        if group in combined:
            combined[group] = under.get(group, {}) | over.get(group, {})
    return combined


def without(annotations: Annotations, stated: Annotations) -> Annotations:
    """Drop the facts, signs and type that only repeat what is `stated`."""
    rest = annotations.copy()
    for group in GROUPS:
        given = stated.get(group, {})
        if own := {name: value for name, value in rest.pop(group, {}).items() if given.get(name) != value}:
            rest[group] = own
    if rest.get("type") == stated.get("type"):
        rest.pop("type", None)
    return rest


def facts_of(row: Row) -> Facts:
    """Give the facts for the published rules. A cell that is no such fact, such as a sex of 2, is passed over."""
    return {name: value for name in FACTS if _states(row, name) and (value := _fact(row, name)) is not None}


def readings_of(row: Row) -> dict[str, Value]:
    """Give the reader's own type and signs, by LungWorkup's names and in its spelling."""
    readings: dict[str, Value] = {}
    for name, choices in READABLE.items():
        for column in (name, *OTHER_NAMES.get(name, ())):
            if _states(row, column) and (value := _reading(row, column, choices)) is not None:
                readings[name] = value
                break
    return readings


def unusable_cells(rows: Iterable[Row]) -> dict[str, str]:
    """Give a cell of each column that is named like a fact, sign or type, and holds something else."""
    unusable: dict[str, str] = {}
    for row in rows:
        used = facts_of(row) | readings_of(row)
        unusable |= {name: row[name] for name in (*FACTS, *READABLE) if name not in used and _states(row, name)}
    return unusable


def _states(row: Row, column: str) -> bool:
    """In a table that LungWorkup wrote, the lobe, type and signs are its own, unless `set_by_reader` lists them."""
    if row.is_missing(column):
        return False
    if column in ("lobe", *READABLE) and row.header.has(READER_COLUMN):
        return column in row[READER_COLUMN].split()
    return True


def _fact(row: Row, name: str) -> Value:
    fact = FACTS[name]
    if fact.choices == (YES, NO):
        return _yes_or_no(row, name)
    with suppress(InputError):
        return fact.parsed(category_of(row[name]) if fact.choices else row.number(name))
    return None


def _reading(row: Row, column: str, choices: tuple[Value, ...]) -> Value:
    if choices == (YES, NO):
        return _yes_or_no(row, column)
    if choices == READABLE["type"]:
        with suppress(InputError):
            return MARKS["type"].parsed(category_of(row[column]).removesuffix(" nodule"))
        return None
    text = re.sub(r"^type[ _-]?", "", category_of(row[column]))
    return next((choice for choice in choices if str(choice) == ROMAN.get(text, text)), None)


def _yes_or_no(row: Row, column: str) -> Value:
    """On a scale, such as LIDC-IDRI's 1 to 5 for spiculation, a 1 does not mean yes."""
    cell = category_of(row[column])
    if cell.isdecimal() and row.header.key(column) in row.header.graded:
        return None
    return None if cell not in LABELS else YES if LABELS[cell] else NO
