"""Asks the reader for what the chosen model takes besides the scan, such as age, sex and CEA."""

from collections.abc import Callable

import qt

from lungworkup.schema.facts import FACTS, Fact
from lungworkup.schema.prediction import Prediction
from LungWorkupLib.risk_store import RiskStore
from LungWorkupLib.widgets.activity_bar import REFUSALS
from LungWorkupLib.widgets.fact_form import FactForm
from LungWorkupLib.widgets.section import plain_label

# A model with more, such as one of radiomic columns, is for tables.
MOST_OWN_COLUMNS = 12
ANY_NUMBER = (-(10**9), 10**9)


class ModelFactsForm:
    """Hidden unless the model asks. `on_change` is told when an answer has been stored."""

    def __init__(self, on_change: Callable[[], object]) -> None:
        self._on_change = on_change
        self._store: RiskStore | None = None
        self._segment_id = ""
        self._subject: object = None
        self._facts: dict[str, Fact] = {}
        self._own: dict[str, Fact] = {}
        self.form, self.refusal, self.widget = FactForm({}, self._answer), plain_label(), qt.QWidget()
        layout = qt.QVBoxLayout(self.widget)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.refusal)
        self.widget.visible = self.refusal.visible = False

    def show(self, store: RiskStore | None, segment_id: str, prediction: Prediction | None) -> None:
        """Follow the selected nodule. The fields stay while its prediction is awaited, so that typing goes on."""
        subject = store and (store.scan.volume, store.model, segment_id)
        if subject != self._subject:
            self.form.drop_typing()
            self.refusal.visible = False
        if prediction or subject != self._subject:
            self._ask_for(prediction)
        self._store, self._segment_id, self._subject = store, segment_id, subject
        if store and (self._facts or self._own):
            stated = store.facts(segment_id) | store.annotations(segment_id).get("model_values", {})
            # Another model may have had a column of the same name, with other levels.
            for name, fact in self._own.items():
                if name in stated and not _fits(fact, stated[name]):
                    del stated[name]
            self.form.show_stated(stated)
            is_waiting = bool(prediction and prediction.probability is None)
            self.form.show_needs(self.form.fields.keys() - stated.keys() if is_waiting else (), {})

    def _ask_for(self, prediction: Prediction | None) -> None:
        facts = {name: FACTS[name] for name in prediction.facts} if prediction else {}
        columns = prediction.own_columns if prediction and len(prediction.own_columns) <= MOST_OWN_COLUMNS else {}
        own = {name: Fact(name, name, "", tuple(levels), ANY_NUMBER) for name, levels in columns.items()}
        if (facts, own) != (self._facts, self._own):
            self.form.widget.hide()
            self.form.widget.deleteLater()
            self._facts, self._own, self.form = facts, own, FactForm(facts | own, self._answer)
            self.form.widget.layout().setContentsMargins(0, 0, 0, 0)
            self.widget.layout().insertWidget(0, self.form.widget)
            self.widget.visible = bool(facts or own)

    def _answer(self, name: str, text: str) -> None:
        if self._store is None:
            return
        try:
            if fact := self._own.get(name):
                answers = self._store.annotations(self._segment_id).get("model_values", {})
                answers.pop(name, None)
                if text:
                    answers[name] = text if fact.choices else fact.parsed(text)
                self._store.annotate(self._segment_id, {"model_values": answers or None})
            else:
                self._store.set_fact(name, text or None, self._segment_id)
        except REFUSALS as error:
            self.refusal.text, self.refusal.visible = str(error), True
        else:
            self.refusal.visible = False
        self._on_change()


def _fits(fact: Fact, value: object) -> bool:
    return value in fact.choices if fact.choices else not isinstance(value, str)
