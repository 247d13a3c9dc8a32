"""A form for the facts that the published rules or a model need."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import qt
from slicer.i18n import tr as _

from lungworkup.schema.facts import FACTS, LOBES, Fact
from lungworkup.schema.measurements import Value
from LungWorkupLib.widgets.section import SteadyComboBox, plain_label


class FactForm:
    def __init__(self, facts: Mapping[str, Fact], on_change: Callable[[str, str], None]) -> None:
        self.widget = qt.QWidget()
        self._facts, self._on_change = facts, on_change
        self._layout = qt.QFormLayout(self.widget)
        self._layout.setVerticalSpacing(2)
        self.fields = {name: self._add(fact) for name, fact in facts.items()}

    def show_stated(self, stated: Mapping[str, Value]) -> None:
        for name, field in self.fields.items():
            value, choices = stated.get(name), self._facts[name].choices
            if choices:
                field.currentIndex = (None, *choices).index(value)
            elif not field.modified:
                field.text = "" if value is None else f"{value:g}"

    def drop_typing(self) -> None:
        for name, field in self.fields.items():
            if not self._facts[name].choices:
                field.modified = False

    def show_needs(self, needed: Collection[str], proposed: Mapping[str, Value]) -> None:
        for name, field in self.fields.items():
            self._layout.labelForField(field).styleSheet = "font-weight: bold" if name in needed else ""
            unstated = (
                "" if proposed.get(name) is None else _("{value} (proposed)").format(value=_in_words(proposed[name]))
            )
            if self._facts[name].choices:
                field.setItemText(0, unstated)
            else:
                field.placeholderText = unstated or self._facts[name].unit

    def _add(self, fact: Fact) -> Any:
        if fact.choices:
            field = SteadyComboBox()
            field.addItems(["", *(map(_in_words, fact.choices) if fact.name in FACTS else fact.choices)])
            field.connect("activated(int)", lambda index: self._on_change(fact.name, ("", *fact.choices)[index]))
        else:
            field = qt.QLineEdit()
            field.connect("editingFinished()", lambda: self._typed(fact.name))
        field.toolTip = fact.meaning
        self._layout.addRow(label := plain_label(f"{fact.label}:"), field)
        label.wordWrap = False
        return field

    def _typed(self, name: str) -> None:
        if (field := self.fields[name]).modified:
            field.modified = False
            self._on_change(name, field.text.strip())


def _in_words(value: Value) -> str:
    return LOBES.get(str(value)) or str(value).replace("-", " ")
