"""A tab that starts a training or an evaluation, and offers what comes of it."""

import shlex
from collections.abc import Sequence
from pathlib import Path

import qt
import slicer
from slicer.i18n import tr as _

from LungStudyLib.tab import Latest, Tab
from LungStudyLib.training.form import TrainingForm
from LungStudyLib.training.kinds import Kind
from lungworkup.schema.results import REPORT_FILE
from LungWorkupLib import application
from LungWorkupLib.widgets.export import open_report
from LungWorkupLib.widgets.model_choice import remember_model

LINES_SHOWN = 6


class TrainingTab(Tab):
    def __init__(self, title: str, kinds: Sequence[Kind], latest: Latest) -> None:
        super().__init__(title, latest)
        self._finished: tuple[Kind, Path] | None = None
        self._cancelled: tuple[Kind, str] | None = None
        self.inputs = TrainingForm(self.form, kinds)
        self.copy_button = self.add_button(
            _("Copy command"), _("The same work as a command line, for a server or a methods section."), self._copy
        )
        self.report_button = self.add_button(_("Open report"), "", self._open_report)
        self.use_button = self.add_button(_("Use this model"), _("For the scans that you open from now on."), self._use)
        resume = _("An interrupted training goes on where it stopped, given the same output folder.")
        self.start_button = self.add_button(_("Start"), resume, self._start, is_main=True)
        self.use_button.visible = any(kind.setting for kind in kinds)

        self.inputs.kind_box.connect("currentIndexChanged(int)", self.slot(self._show_buttons))
        self.inputs.out.connect("currentPathChanged(QString)", self.slot(self._show_buttons))
        self._show_buttons()

    def enter(self) -> None:
        if not self.bar.is_busy:
            self.inputs.table.catch_up(self.latest.table)
            if self.latest.model and not (model := self.inputs.fields["model"].widget).currentPath:
                model.currentPath = str(self.latest.model)

    def cleanup(self) -> None:
        super().cleanup()
        self.inputs.table.bar.close()

    @property
    def _work(self) -> tuple[Kind, str]:
        return self.inputs.kind, self.inputs.out.currentPath

    def _show_buttons(self) -> None:
        resumes = self._cancelled == self._work and self.inputs.kind.resumes
        self.start_button.text = _("Resume") if resumes else _("Start")
        kind, out = self._finished or (None, Path())
        self.report_button.enabled = bool(kind and (out / REPORT_FILE).exists())
        self.use_button.enabled = bool(kind and (out / kind.model_file).exists())

    def _set_busy(self, is_busy: bool) -> None:
        super()._set_busy(is_busy)
        self.start_button.enabled = not is_busy
        self._cancelled = self._work if self.bar.runner.future.cancelled() else None
        self._show_buttons()

    def _start(self) -> None:
        arguments, kind, out = self.inputs.arguments(), self.inputs.kind, self.inputs.folder
        is_taken = (out / REPORT_FILE).exists() or (out / kind.model_file).exists()
        if not is_taken or slicer.util.confirmOkCancelDisplay(_("This folder already holds a result. Replace it?")):
            self._finished = None
            _remove_spent_checkpoints(kind, out)
            self.bar.run(_("Starting"), arguments, lambda printed: self._done(kind, out, printed))

    def _done(self, kind: Kind, out: Path, printed: list[str]) -> None:
        self._finished = kind, out
        if kind.setting == application.RISK_MODEL_SETTING:
            self.latest.model = out / kind.model_file
            remember_model(self.latest.model)
        # Lines with the folder in them say how to go on at the command line.
        findings = [line for line in printed if str(out) not in line][-LINES_SHOWN:]
        self.bar.say("\n".join([*findings, _("Saved in {folder}.").format(folder=out)]))
        self._open_report()

    def _open_report(self) -> None:
        if self._finished and (self._finished[1] / REPORT_FILE).exists():
            open_report(self._finished[1])

    def _use(self) -> None:
        if self._finished:
            kind, out = self._finished
            application.set_setting(kind.setting, str(out / kind.model_file))
            in_use = _("{module} now uses {model}.")
            if kind.setting == application.RISK_MODEL_SETTING:
                in_use = _("{module} now uses {model}, except for scans that were read with another model.")
            self.bar.say(in_use.format(module=kind.used_in, model=out / kind.model_file))

    def _copy(self) -> None:
        qt.QApplication.clipboard().setText(shlex.join(["lungworkup", *self.inputs.arguments()]))
        self.bar.say(_("The command is on the clipboard."))


def _remove_spent_checkpoints(kind: Kind, out: Path) -> None:
    """Remove the finished model's checkpoints. Later ones are of an interrupted run, which can go on."""
    model = out / kind.model_file
    for checkpoint in (out / name for name in kind.checkpoints):
        if model.exists() and checkpoint.exists() and checkpoint.stat().st_mtime <= model.stat().st_mtime:
            checkpoint.unlink()
