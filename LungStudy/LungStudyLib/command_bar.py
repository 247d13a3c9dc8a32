"""The strip that runs a long command for a section: its progress, time left, Cancel, and how it ended."""

from collections.abc import Callable

import slicer

from LungWorkupLib import application
from LungWorkupLib.command_runner import Arguments, CommandRunner
from LungWorkupLib.widgets.activity_bar import ActivityBar


class CommandBar(ActivityBar):
    poll_ms = 100
    show_after_ms = 0

    def __init__(self, on_busy: Callable[[bool], object] = lambda _: None) -> None:
        """`on_busy` hears when work starts and when it ends, however it ends: the place to disable buttons."""
        self.runner = CommandRunner(application.python)
        super().__init__(self.runner, on_busy)
        slicer.app.aboutToQuit.connect(self.runner.cancel)

    def run(
        self, label: str, arguments: Arguments, on_done: Callable[[list[str]], object], *, research: bool = True
    ) -> None:
        """Run `lungworkup ARGUMENTS`, after any installation. `on_done` gets the printed lines, if it succeeds."""
        self.say("")
        start = self.slot(lambda: self.watch(self.runner.submit(label, arguments), on_done))
        self.with_packages(start, research=research)

    def _poll(self) -> None:
        super()._poll()
        step = self.runner.step
        # After the last step there is often more to do, of unknown length.
        done, total = (step.done, step.total) if step and step.done < step.total else (0, 0)
        self.progress.setRange(0, total)
        self.progress.setValue(done)
