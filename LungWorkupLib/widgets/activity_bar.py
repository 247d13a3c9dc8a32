"""The strip that shows what is running, cancels it, and says how it ended."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Protocol, TypeVar

import qt
import slicer
from slicer.i18n import tr as _

from lungworkup.schema.errors import InputError
from LungWorkupLib import application
from LungWorkupLib.process.packages import Installation
from LungWorkupLib.process.worker_client import WorkerError, log
from LungWorkupLib.widgets.fitted_label import CAUTION_STYLE, plain_tip

T = TypeVar("T")
# Errors whose message is for the user.
REFUSALS = (InputError, WorkerError, OSError)
CORE_NEEDS = _("LungWorkup needs PyTorch, MONAI and a few other Python packages: about 1.5 GB, or 6 GB with CUDA.")
RESEARCH_NEEDS = _(
    "Studies and batches need scikit-learn, statsmodels, matplotlib, XGBoost and LightGBM: about 0.5 GB."
)
QUESTION = _(
    "They go in a folder of their own, and Slicer's packages stay as they are.\n\nDownload and install them now?"
)


class Runner(Protocol):
    @property
    def activity(self) -> str | None: ...
    def poll(self) -> None: ...
    def cancel(self) -> None: ...


class ActivityBar:
    # A click's answer must come at once, and a long job's need not.
    poll_ms, slow_poll_ms, slow_after_ms = 5, 40, 2000
    # A bar that showed for every click would only flicker.
    show_after_ms = 300

    def __init__(self, worker: Runner, on_busy: Callable[[bool], object] = lambda _: None) -> None:
        self._worker, self._on_busy = worker, on_busy
        self._installation: Installation | None = None
        self._after_installation: list[Callable[[], object]] = []
        self._busy_since = qt.QElapsedTimer()
        self._outcome = ""
        # Is told each message, and whether it is a problem.
        self.on_message: Callable[[str, bool], object] = lambda *_: None

        self.widget = qt.QWidget()
        self.message = qt.QLabel()
        self.message.setTextFormat(qt.Qt.PlainText)
        self.message.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Preferred)
        # After the size policy, which would otherwise forget that the height depends on the width.
        self.message.setWordWrap(True)
        self.progress = qt.QProgressBar()
        self.progress.setRange(0, 0)
        self.progress.setMaximumWidth(90)
        self.cancel_button = qt.QPushButton(_("Cancel"))
        self.cancel_button.clicked.connect(self.cancel)
        layout = qt.QHBoxLayout(self.widget)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.message, 1)
        layout.addWidget(self.progress)
        layout.addWidget(self.cancel_button)
        self.message.minimumHeight = self.cancel_button.sizeHint.height()
        self.progress.visible = self.cancel_button.visible = False
        self._timer = qt.QTimer(self.widget)
        self._timer.timeout.connect(self._poll)

    @property
    def is_busy(self) -> bool:
        return bool(self._timer.active)

    def say(self, sentence: str, *, is_problem: bool = False) -> None:
        self._outcome = self.message.text = sentence
        self.message.toolTip, self.message.styleSheet = plain_tip(sentence), CAUTION_STYLE if is_problem else ""
        self.on_message(sentence, is_problem)

    def report(self, error: BaseException) -> None:
        if not isinstance(error, InputError | WorkerError):
            log.error("Unexpected error", exc_info=error)
        self.say(str(error), is_problem=True)

    def slot(self, action: Callable[[], object]) -> Callable[..., None]:
        """Make a slot that drops a signal's arguments, and shows a refusal here instead of as a traceback."""

        def guarded(*_: object) -> None:
            try:
                action()
            except REFUSALS as error:
                self.report(error)

        return guarded

    def watch(self, future: Future[T], on_result: Callable[[T], object] = lambda _: None) -> None:
        def done(_: object) -> None:
            if future.cancelled():
                return
            if error := future.exception():
                self.report(error)
                return
            try:
                on_result(future.result())
            except REFUSALS as refusal:
                self.report(refusal)

        future.add_done_callback(done)
        self._start_polling()
        self._worker.poll()

    def with_packages(self, action: Callable[[], object], *, research: bool = False) -> None:
        """Run the action now, or after an installation that the user has agreed to."""
        if not application.packages_are_missing(research=research):
            action()
        elif self._installation or slicer.util.confirmOkCancelDisplay(_question(research), "LungWorkup"):
            self._install_then(action, research)

    def cancel(self) -> None:
        if self._installation:
            self._installation.stop()
            self._installation = None
        self._worker.cancel()
        self.say(_("Cancelled."))

    def close(self) -> None:
        self.cancel()
        self._timer.stop()

    def _install_then(self, action: Callable[[], object], research: bool) -> None:
        if application.packages_are_missing(research=research):
            self._installation = application.start_installation()
            self._after_installation = [lambda: self._install_then(action, research)]
            self._start_polling()
        else:
            action()

    def _start_polling(self) -> None:
        if not self.is_busy:
            self._busy_since.start()
            self._timer.start(self.poll_ms)
            self._on_busy(True)

    def _poll(self) -> None:
        self._poll_installation()
        self._worker.poll()
        activity = self._installation.activity if self._installation else self._worker.activity
        is_long = activity is not None and self._busy_since.elapsed() >= self.show_after_ms
        self.progress.visible = self.cancel_button.visible = is_long
        self.message.text = f"{activity}…" if is_long else self._outcome
        if self._busy_since.elapsed() >= self.slow_after_ms:
            self._timer.setInterval(self.slow_poll_ms)
        if activity is None:
            self._timer.stop()
            self._on_busy(False)

    def _poll_installation(self) -> None:
        try:
            if self._installation and self._installation.poll():
                self._installation = None
                self._after_installation.pop()()
        except (WorkerError, OSError) as error:
            self._installation = None
            self.report(error)


def _question(research: bool) -> str:
    needs = [CORE_NEEDS] if application.packages_are_missing() else []
    if research:
        needs.append(RESEARCH_NEEDS)
    return " ".join([*needs, QUESTION])
