"""The cohort's columns that the published rules can use, such as age and sex."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from lungworkup.cohort import Row
from lungworkup.images.masks import Segment
from lungworkup.schema.batch import REVIEW_COLUMN
from lungworkup.schema.errors import InputError
from lungworkup.schema.facts import FACTS, Facts


def facts_of(row: Row) -> Facts:
    """A cell that is no such fact is passed over, since a column called sex may well be coded 1 and 2."""
    facts: Facts = {}
    for name in _stated(row):
        with suppress(InputError):
            facts[name] = FACTS[name].parsed(row[name] if FACTS[name].choices else row.number(name))
    return facts


def note_on_unusable(rows: Iterable[Row]) -> list[str]:
    unusable = {name: row[name] for row in rows for name in set(_stated(row)) - set(facts_of(row))}
    listed = ", ".join(f"{name} ('{cell}')" for name, cell in sorted(unusable.items()))
    return [f"The published rules could not use some cells of {listed}."] * bool(unusable)


def with_facts(segment: Segment, facts: Facts) -> Segment:
    annotations = segment.annotations.copy()
    annotations.pop("facts", None)
    return replace(segment, annotations=annotations | {"facts": facts} if facts else annotations)


def _stated(row: Row) -> list[str]:
    # In a table that a batch wrote, `lobe` is a result.
    return [name for name in FACTS if not (row.is_missing(name) or (name == "lobe" and row[REVIEW_COLUMN]))]
