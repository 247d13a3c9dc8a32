"""The selected nodule's prediction, and the CT findings that the reader can correct."""

from functools import partial
from pathlib import Path

import qt
from slicer.i18n import tr as _

from lungworkup.schema.measurements import CT_SIGNS, SIGN_MEASUREMENTS, Value
from lungworkup.schema.pleura import NO, YES
from LungWorkupLib import application
from LungWorkupLib.display.attention_overlay import AttentionOverlay
from LungWorkupLib.nodule_logic import NoduleLogic
from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.risk_store import RiskStore, SceneRisk
from LungWorkupLib.scene.nodule_store import SceneNodule
from LungWorkupLib.widgets.form_fields import MODELS
from LungWorkupLib.widgets.model_choice import remember_model, remembered_models
from LungWorkupLib.widgets.model_facts import ModelFactsForm
from LungWorkupLib.widgets.nodule_section import NoduleHost, NoduleSection
from LungWorkupLib.widgets.prediction_view import PredictionView
from LungWorkupLib.widgets.section import side_by_side

BUNDLED_TITLE = _("Bundled: malignancy suspicion")
SIGN_COLUMNS = 3


class RiskSection(NoduleSection):
    """`risk` is the selected nodule's, once it is known. A panel may move `signs_widget` to another place."""

    title = _("Prediction and CT findings")
    starts_open = True

    def __init__(self, host: NoduleHost, logic: NoduleLogic) -> None:
        super().__init__(host)
        self._logic, self.overlay, self.view = logic, AttentionOverlay(), PredictionView()
        self._store: RiskStore | None = None
        self._segment_id = ""
        self.risk: SceneRisk | None = None
        self.facts = ModelFactsForm(host.refresh)
        self._asked_for: object = None
        self._models = [""]

        self.model_box, self.open_button = qt.QComboBox(), qt.QPushButton(_("Open…"))
        self.model_box.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
        self.open_button.toolTip = _("Use a model file from 'train fusion' or 'train invasiveness'.")
        self.attention_box = qt.QCheckBox(_("Attention map"))
        self.attention_box.toolTip = _("Show on the CT where the network looked.")
        self.confirm_button, self.reset_button = qt.QToolButton(), qt.QToolButton()
        self.confirm_button.text, self.reset_button.text = _("Confirm"), _("Reset")
        self.confirm_button.toolTip = _("Findings are proposals until you confirm or change them, and then are bold.")
        self.reset_button.toolTip = _("Go back to the proposed findings.")
        self.boxes = {name: qt.QCheckBox(SIGN_MEASUREMENTS[name].label) for name in CT_SIGNS}
        self.signs_widget = qt.QWidget()
        grid = qt.QGridLayout(self.signs_widget)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(0)
        buttons = qt.QVBoxLayout()
        for button in (self.confirm_button, self.reset_button):
            button.setSizePolicy(qt.QSizePolicy.Minimum, qt.QSizePolicy.Fixed)
            buttons.addWidget(button)
        grid.addLayout(buttons, 0, SIGN_COLUMNS, len(CT_SIGNS) // SIGN_COLUMNS, 1)
        for number, (name, box) in enumerate(self.boxes.items()):
            grid.addWidget(box, *divmod(number, SIGN_COLUMNS))
            box.connect("clicked(bool)", self.slot(partial(self._toggle, name)))
        models = side_by_side(self.model_box, self.open_button, self.attention_box)
        models.setStretch(0, 1)
        self.form.addRow(self.view.widget)
        self.form.addRow(self.facts.widget)
        self.form.addRow(self.signs_widget)
        self.form.addRow(_("Model:"), models)

        self.attention_box.connect("toggled(bool)", self.slot(self.update))
        self.model_box.connect(
            "activated(int)", self.slot(lambda: self.use_model(self._models[self.model_box.currentIndex]))
        )
        self.open_button.connect("clicked()", self.slot(self._open_model))
        self.confirm_button.connect("clicked()", self.slot(self._confirm))
        self.reset_button.connect("clicked()", self.slot(lambda: self._set_signs(dict.fromkeys(CT_SIGNS))))

    def show(self, store: PleuraStore | None, nodule: SceneNodule | None) -> None:
        self._store = RiskStore(store.scan.volume) if store and store.segmentation else None
        self._segment_id = nodule.segment_id if nodule else ""
        super().show(store, nodule)

    def put_tools_away(self) -> None:
        self._store, self._asked_for = None, None
        self.overlay.hide()

    def use_model(self, path: str | Path) -> None:
        """Use a model for this volume, and for later ones that have no choice of their own."""
        if path:
            remember_model(path)
        application.set_setting(application.RISK_MODEL_SETTING, str(path))
        if self._store:
            self._store.model = path
        self.host.refresh()

    def update(self) -> None:
        store, risk, usual = self._store, None, application.setting(application.RISK_MODEL_SETTING)
        usual = usual if Path(usual).is_file() else ""
        if store and not store.has_chosen_model:
            # Also where that is the bundled one, so that the scene reopens with the model that it was read with.
            store.model = usual
        self._list_models(store.model if store else usual)
        is_wanted = bool(store and self._segment_id in store.ids and self.is_open)
        if store and is_wanted and (risk := store.risk(self._segment_id)) is None:
            self._ask(store)
        self._show_risk(risk, "…" if is_wanted else "")
        self.facts.show(store if self._segment_id else None, self._segment_id, risk.prediction if risk else None)

    def _ask(self, store: RiskStore) -> None:
        """Ask for the prediction once for each state of the nodule, so that a failed job does not repeat itself."""
        inputs = store.scan.state, self._segment_id, store.risk_digest(self._segment_id), store.model_stamp
        if inputs != self._asked_for and not application.packages_are_missing():
            self._asked_for = inputs
            self.activity.watch(self._logic.start_risk(store.scan.volume, self._segment_id), self.slot(self._answered))

    def _answered(self) -> None:
        self._asked_for = None
        self.update()
        self.host.refresh()

    def _list_models(self, chosen: str) -> None:
        models = list(dict.fromkeys(["", *remembered_models(), chosen]))
        if models != self._models or not self.model_box.count:
            self._models = models
            self.model_box.clear()
            self.model_box.addItems([BUNDLED_TITLE, *("/".join(Path(path).parts[-2:]) for path in models[1:])])
        self.model_box.currentIndex = models.index(chosen)

    def _show_risk(self, risk: SceneRisk | None, otherwise: str) -> None:
        self.risk, prediction = risk, risk.prediction if risk else None
        if risk or not otherwise:
            self.view.show(prediction, risk.problem if risk else "")
        # While it waits, the last answer keeps its room, but not its figure.
        self.view.widget.enabled = risk is not None
        if otherwise and not risk:
            self.view.headline.text = f"<b style='font-size: x-large'>{otherwise}</b>"
        for name, box in self.boxes.items():
            box.enabled = risk is not None
            if risk or not otherwise:
                box.checked = bool(risk and risk.signs[name] == YES)
                box.styleSheet = "font-weight: bold" if risk and name in risk.signs.set_by_reader else ""
            notes = [SIGN_MEASUREMENTS[name].meaning]
            box.text = SIGN_MEASUREMENTS[name].label
            if risk and name in risk.signs.missing:
                box.text += "?"
                notes.append(_("Not known: {why}.").format(why=risk.signs.missing[name]))
            if prediction and not prediction.missing and name not in prediction.drivers:
                notes.append(_("This model does not use it."))
            box.toolTip = " ".join(notes)
        self.confirm_button.enabled = risk is not None
        self.reset_button.enabled = bool(risk and risk.signs.set_by_reader)
        attention = prediction.attention if prediction else None
        self.attention_box.enabled = attention is not None
        if self._store and attention and self.attention_box.checked:
            self.overlay.show(self._store.scan, attention)
        else:
            self.overlay.hide()

    def _open_model(self) -> None:
        if path := qt.QFileDialog.getOpenFileName(self.page, _("Open a risk model"), "", MODELS):
            self.use_model(path)

    def _toggle(self, name: str) -> None:
        self._set_signs({name: YES if self.boxes[name].checked else NO})

    def _confirm(self) -> None:
        if self.risk:
            self._set_signs({name: self.risk.signs[name] for name in CT_SIGNS})

    def _set_signs(self, changes: dict[str, Value]) -> None:
        if self._store and self._segment_id:
            self._store.set_ct_signs(self._segment_id, changes)
            self.update()
