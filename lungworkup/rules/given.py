"""A rule's inputs, which remember what was read, what was missing, and what rules the patient out."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from lungworkup.schema.facts import FACTS
from lungworkup.schema.measurements import MEASUREMENTS, PLEURAL_MEASUREMENTS, Measurement, Value
from lungworkup.schema.rules import Answer

# A rule's value for the table, and the same in words.
Result = tuple[Value, str]

_LENGTHS = ("long_axis_mm", "mean_diameter_mm", "solid_long_axis_mm", "solid_mean_diameter_mm")
_DECLARED = MEASUREMENTS | PLEURAL_MEASUREMENTS
_SHOWN_AS = {
    **_DECLARED,
    **{
        f"prior_{name}": Measurement(name, f"Prior {m.label.lower()}", m.unit, m.decimals, "")
        for name, m in _DECLARED.items()
    },
    "interval_days": Measurement("interval_days", "Since the prior scan", "days", 0, ""),
}
_LABELS = {
    **{name: declared.label for name, declared in (_SHOWN_AS | FACTS).items()},
    "spiculation": "Spiculation",
    "like_count": "Nodules of its kind",
    "prior": "Prior scan",
    "stated_change": "The reader's verdict",
}


class _NoAnswerError(Exception):
    """Ends a rule: with a reason if it does not apply, and without one if inputs are missing."""


class Given:
    """Measurements and facts by name, as one rule reads them."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values
        self.inputs: dict[str, str] = {}
        self.needs: list[str] = []
        self.notes: list[str] = []

    def peek(self, name: str) -> Any:
        """Return a value without listing it among the inputs."""
        return self._values.get(name)

    def optional(self, name: str) -> Any:
        """Return an input that the rule can do without."""
        if (value := self.peek(name)) is not None:
            self.inputs[_LABELS[name]] = _display(name, value)
        return value

    def only_if(self, name: str, holds: Callable[[Any], bool], otherwise: str) -> None:
        """End the rule if the input lies outside its population. A missing one is asked for."""
        if (value := self._asked(name)) is not None and not holds(value):
            raise _NoAnswerError(otherwise)

    def unless(self, name: str, values: tuple[str, ...], reason: str) -> None:
        """End the rule if an optional input has one of these values."""
        if self.optional(name) in values:
            raise _NoAnswerError(reason)

    def need(self, *names: str) -> list[Any]:
        """Return the inputs' values, or end the rule if any input so far is missing."""
        values = [self._asked(name) for name in names]
        if self.needs:
            raise _NoAnswerError
        return values

    def _asked(self, name: str) -> Any:
        if (value := self.optional(name)) is None and name not in self.needs:
            self.needs.append(name)
        return value


def answer(rule: Callable[[Given], Result], values: Mapping[str, Any]) -> Answer:
    """Apply a rule, and say why if it gives no result."""
    given = Given(values)
    try:
        value, text = rule(given)
    except _NoAnswerError as reason:
        if reason.args:
            return Answer(None, f"does not apply: {reason}", given.inputs)
        return Answer(None, f"needs: {', '.join(_LABELS[name] for name in given.needs)}", given.inputs, given.needs)
    return Answer(value, text, given.inputs, notes=given.notes)


def answer_with_margin(rule: Callable[[Given], Result], values: Mapping[str, Any]) -> Answer:
    """Apply a rule that gives a category, and note the others that a millimetre more or less would give."""
    found = answer(rule, values)
    if found.value is None:
        return found
    lengths = {name: values[name] for name in _LENGTHS if values.get(name)}
    moved = [{name: max(mm + step, 0.1) for name, mm in lengths.items()} for step in (-1, 1)]
    others = [answer(rule, {**values, **sizes}).value for sizes in moved]
    return replace(found, within_a_millimetre=[str(other) for other in others if other not in (None, found.value)])


def rounded(value: float, decimals: int = 0) -> float:
    """Round halves up, as a reader does, where Python rounds them to the even neighbour."""
    return math.floor(value * 10**decimals + 0.5 + 1e-9) / 10**decimals


def _display(name: str, value: Value) -> str:
    if name in _SHOWN_AS:
        return _SHOWN_AS[name].display(value)
    return value if isinstance(value, str) else f"{value:g} {FACTS[name].unit if name in FACTS else ''}".strip()
