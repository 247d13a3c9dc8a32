"""Runs a `lungworkup` command line in a process of its own, so that the worker stays free for clicks."""

import json
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path

from lungworkup.schema.errors import InputError
from lungworkup.schema.progress import ERROR_MARK, PROGRESS_MARK, PROGRESS_VARIABLE, Step
from LungWorkupLib.process.child_process import ChildProcess
from LungWorkupLib.process.worker_client import Python, WorkerError, log, start_python

Arguments = Sequence[str | Path | int | float]
ENVIRONMENT = {PROGRESS_VARIABLE: "1", "PYTHONUNBUFFERED": "1"}


class CommandRunner:
    """One command at a time. Poll it until it is done."""

    def __init__(self, python: Callable[[], Python]) -> None:
        self._python = python
        self._child: ChildProcess | None = None
        self.future: Future[list[str]] = Future()
        self._label = ""
        self.step: Step | None = None
        self.output: list[str] = []

    @property
    def activity(self) -> str | None:
        return str(self.step or self._label) if self._child else None

    def submit(self, label: str, arguments: Arguments) -> Future[list[str]]:
        """Start a command. The future gives the lines that it printed, or its refusal as an `InputError`."""
        if self._child:
            raise InputError("Wait for what is running, or cancel it.")
        self._child = start_python(self._python(), "LungWorkupLib.process.command_host", ENVIRONMENT)
        self._child.send(json.dumps([str(argument) for argument in arguments]))
        self.future, self._label, self.step, self.output = Future(), label, None, []
        return self.future

    def wait(self, future: Future[list[str]]) -> list[str]:
        while not future.done():
            time.sleep(0.02)
            self.poll()
        return future.result()

    def poll(self) -> None:
        if not self._child:
            return
        exit_code = self._child.exit_code
        for line in self._child.new_lines():
            if line.startswith(PROGRESS_MARK):
                self.step = Step(**json.loads(line.removeprefix(PROGRESS_MARK)))
            else:
                self.output.append(line)
                log.info("Command: %s", line)
        if exit_code is not None:
            self._end_child()
            if exit_code:
                self.future.set_exception(self._error(exit_code))
            else:
                self.future.set_result(self.output)

    def cancel(self) -> None:
        if self._child:
            self._end_child()
            self.future.cancel()

    def _end_child(self) -> None:
        if self._child:
            self._child.stop()
        self._child = self.step = None

    def _error(self, exit_code: int) -> Exception:
        if refusals := [line for line in self.output if line.startswith(ERROR_MARK)]:
            return InputError(refusals[-1].removeprefix(ERROR_MARK))
        reason = self.output[-1] if self.output and exit_code > 0 else f"exit code {exit_code}"
        return WorkerError(f"The background process stopped ({reason}).")
