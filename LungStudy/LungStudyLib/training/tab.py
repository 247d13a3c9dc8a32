"""The section that starts `lungworkup train` or `lungworkup evaluate`, and offers what comes of it."""

import shlex
from collections.abc import Sequence
from pathlib import Path

import qt
import slicer

from LungStudyLib.tab import Tab
from LungStudyLib.training.form import TrainingForm
from LungStudyLib.training.kinds import KINDS, RISK_KINDS
from lungworkup.schema.results import REPORT_FILE
from LungWorkupLib import application
from LungWorkupLib.widgets.export import open_report
from LungWorkupLib.widgets.model_choice import remember_model
from LungWorkupLib.widgets.section import side_by_side

LINES_SHOWN = 6
MODEL_SETTINGS = dict.fromkeys(RISK_KINDS, application.RISK_MODEL_SETTING) | {
    "segmenter": application.MODEL_SETTING,
    "detector": application.DETECTOR_SETTING,
    "bone": "LungWorkup/BoneModel",
}


class TrainingTab(Tab):
    title = "Train and evaluate"

    def __init__(self, kinds: Sequence[str]) -> None:
        super().__init__()
        self._finished: tuple[str, Path] | None = None
        self._cancelled: tuple[str, str] | None = None
        self.inputs = TrainingForm(kinds)
        self.start_button, self.copy_button = qt.QPushButton("Start"), qt.QPushButton("Copy command")
        self.report_button, self.use_button = qt.QPushButton("Open report"), qt.QPushButton("Use this model")
        self.start_button.toolTip = "An interrupted training goes on where it stopped, given the same output folder."
        self.copy_button.toolTip = "The same work as a command line, for a server or a methods section."
        self.form.addRow(self.inputs.widget)
        self.form.addRow(side_by_side(self.start_button, self.copy_button))
        self.form.addRow(side_by_side(self.report_button, self.use_button))

        self.inputs.kind_box.connect("currentIndexChanged(int)", self.slot(self._show_buttons))
        self.inputs.out.connect("currentPathChanged(QString)", self.slot(self._show_buttons))
        self.start_button.clicked.connect(self.slot(self._start))
        self.copy_button.clicked.connect(self.slot(self._copy))
        self.report_button.clicked.connect(self.slot(self._open_report))
        self.use_button.clicked.connect(self.slot(self._use))
        self._show_buttons()

    def cleanup(self) -> None:
        self.bar.close()
        self.inputs.table.bar.close()

    @property
    def _work(self) -> tuple[str, str]:
        return self.inputs.kind, self.inputs.out.currentPath

    def _show_buttons(self) -> None:
        resumes = self._cancelled == self._work and KINDS[self.inputs.kind].resumes
        self.start_button.text = "Resume" if resumes else "Start"
        self.report_button.visible = bool(self._finished and (self._finished[1] / REPORT_FILE).exists())
        self.use_button.visible = bool(self._finished and _model_file(*self._finished).exists())

    def _set_busy(self, busy: bool) -> None:
        self.inputs.widget.enabled = self.start_button.enabled = not busy
        self._cancelled = self._work if self.bar.runner.future.cancelled() else None
        self._show_buttons()

    def _start(self) -> None:
        arguments, kind, out = self.inputs.arguments(), self.inputs.kind, self.inputs.folder
        is_taken = (out / REPORT_FILE).exists() or _model_file(kind, out).exists()
        if not is_taken or slicer.util.confirmOkCancelDisplay("This folder already holds a result. Replace it?"):
            self._finished = None
            _remove_spent_checkpoints(kind, out)
            self.bar.run("Starting", arguments, lambda printed: self._done(kind, out, printed))

    def _done(self, kind: str, out: Path, printed: list[str]) -> None:
        self._finished = kind, out
        if kind in RISK_KINDS:
            remember_model(_model_file(kind, out))
        # Lines with the folder in them say how to go on at the command line.
        findings = [line for line in printed if str(out) not in line][-LINES_SHOWN:]
        self.bar.say("\n".join([*findings, f"Saved in {out}."]))
        self._open_report()

    def _open_report(self) -> None:
        if self._finished and (self._finished[1] / REPORT_FILE).exists():
            open_report(self._finished[1])

    def _use(self) -> None:
        if self._finished:
            path = _model_file(*self._finished)
            application.set_setting(MODEL_SETTINGS[self._finished[0]], str(path))
            self.bar.say(f"{path} is now in use.")

    def _copy(self) -> None:
        qt.QApplication.clipboard().setText(shlex.join(["lungworkup", *self.inputs.arguments()]))
        self.bar.say("The command is on the clipboard.")


def _remove_spent_checkpoints(kind: str, out: Path) -> None:
    """Remove the finished model's checkpoints. Later ones are of an interrupted run, which can go on."""
    model = _model_file(kind, out)
    for checkpoint in (out / name for name in KINDS[kind].checkpoints):
        if model.exists() and checkpoint.exists() and checkpoint.stat().st_mtime <= model.stat().st_mtime:
            checkpoint.unlink()


def _model_file(kind: str, out: Path) -> Path:
    return out / f"{kind}.safetensors"
