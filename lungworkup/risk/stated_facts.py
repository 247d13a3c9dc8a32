"""A model's columns, such as Age or Gender, filled from the facts that were stated for a nodule."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from lungworkup.anatomy.lobes import lobe_at
from lungworkup.cohort.rows import loose_key_of, loose_keys_of
from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import Nodule
from lungworkup.schema.errors import InputError
from lungworkup.schema.facts import FACTS, MARKS, Fact, checked_facts
from lungworkup.schema.measurements import Value
from lungworkup.schema.prediction import DECLARED
from lungworkup.stats.variables import Variable

# These match a column's name without its spaces, underscores and brackets.
OTHER_NAMES = {
    "age": re.compile(r"(patient)?age(at(histological)?(diagnosis|surgery|resection|ct|scan))?(y|yrs|years)?"),
    "sex": re.compile(r"(patient)?(sex|gender)"),
    "cea": re.compile(r"(serum|preop(erative)?)?cea(level)?(ng/?ml|[uμ]g/?l)?"),
}


def fact_for(column: str) -> Fact | None:
    """Find the fact that a column is named as."""
    for name, fact in FACTS.items():
        is_other_name = name in OTHER_NAMES and OTHER_NAMES[name].fullmatch(loose_key_of(column))
        if is_other_name or loose_key_of(name) in loose_keys_of(column):
            return fact
    return None


def facts_taken(variables: Iterable[Variable]) -> list[str]:
    return [fact.name for variable in variables if (fact := fact_for(variable.column))]


def own_columns(variables: Iterable[Variable]) -> dict[str, list[str]]:
    """Give the columns that neither a measurement nor a fact fills, each with its levels."""
    return {one.column: list(one.levels) for one in variables if not (one.column in DECLARED or fact_for(one.column))}


def values_for(variables: Sequence[Variable], scan: Scan, nodule: Nodule) -> dict[str, Value]:
    """Give the nodule's measurements, and what was stated of it under the variables' own names and spellings."""
    facts, values = checked_facts(nodule.segment.annotations.get("facts", {})), nodule.values
    answers = nodule.segment.annotations.get("model_values", {})
    values |= {column: answers[column] for column in own_columns(variables) if column in answers}
    for variable in variables:
        fact = fact_for(variable.column)
        if variable.column == "type":
            values["type"] = _as_in_training(variable, MARKS["type"], values["type"])
        elif fact and fact.name in facts:
            values[variable.column] = _as_in_training(variable, fact, facts[fact.name])
        elif fact and fact.name == "lobe":
            found = nodule["side"] and lobe_at(scan, nodule.findings.centre, nodule["side"])
            values[variable.column] = _as_in_training(variable, fact, found[0] if found else None)
    return values


def _as_in_training(variable: Variable, fact: Fact, value: Value) -> Value:
    """Spell a value as the training table did, such as M for male."""
    for level in variable.levels:
        with suppress(InputError):
            if fact.parsed(level) == value:
                return level
    return value
