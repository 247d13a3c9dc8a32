"""Runs jobs in the worker one at a time, without blocking the application."""

import json
import logging
import os
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import lungworkup.schema.jobs
from lungworkup.schema.errors import InputError, NoNoduleError
from lungworkup.schema.jobs import REPLY_MARK, Job, Reply
from LungWorkupLib.process.child_process import ChildProcess
from LungWorkupLib.scene.scene_scan import SceneScan

T = TypeVar("T")
CORE_PARENT = Path(lungworkup.schema.jobs.__file__).parents[2]
# The paths arrive as JSON, because the launcher puts Slicer's own before PYTHONPATH.
BOOTSTRAP = "import json,sys;sys.path[:0]=json.loads(sys.stdin.buffer.readline());import {} as m;m.main()"
log = logging.getLogger("LungWorkup")


class WorkerError(RuntimeError):
    """The worker failed, through no fault of the input."""


ERRORS = {"no nodule": NoNoduleError, "input": InputError, "fault": WorkerError}


@dataclass(frozen=True)
class Python:
    """An interpreter, and folders whose packages come before its own."""

    executable: str
    package_folders: Sequence[Path] = ()
    environment: Mapping[str, str] | None = None


def start_python(python: Python, module: str, variables: Mapping[str, str] | None = None) -> ChildProcess:
    """Start a Python that runs the module's `main`, with `variables` added to its environment."""
    environment = {**(python.environment or os.environ), **(variables or {})}
    try:
        # With -P, a stray numpy.py in the folder that Slicer was started from is not imported.
        child = ChildProcess([python.executable, "-P", "-c", BOOTSTRAP.format(module)], environment)
    except OSError as error:
        raise WorkerError(f"The Python at {python.executable} cannot be started ({error.strerror}).") from error
    child.send(json.dumps([str(folder) for folder in (CORE_PARENT, *python.package_folders)]))
    return child


@dataclass
class _Task:
    label: str
    scan: SceneScan | None
    make_job: Callable[[], Job]
    finish: Callable[[Reply], Any]
    on_refusal: Callable[[InputError], Any] | None
    can_wait: bool
    future: Future[Any] = field(default_factory=Future)
    scan_state: object = None


class WorkerClient:
    def __init__(self, python: Callable[[], Python]) -> None:
        self._python = python
        self._child: ChildProcess | None = None
        self._waiting: deque[_Task] = deque()
        self._running: _Task | None = None
        self._held_scan: object = None
        self._scan_folder: TemporaryDirectory[str] | None = None
        self._last_line = ""

    @property
    def activity(self) -> str | None:
        """What is being done, or None when idle."""
        task = self._running or next(iter(self._waiting), None)
        return task.label if task else None

    def submit(
        self,
        label: str,
        scan: SceneScan | None,
        make_job: Callable[[], Job],
        finish: Callable[[Reply], T | Future[T]],
        *,
        on_refusal: Callable[[InputError], T] | None = None,
        can_wait: bool = False,
    ) -> Future[T]:
        """Queue a job. `make_job` runs when its turn comes, and `finish` when the reply does; both within `poll`.

        If `finish` gives a future, as of another job that it has queued, the returned one waits for that.
        Input that the core refuses fails the future, unless `on_refusal` makes a result of that.
        A job that needs no scan has None. One that `can_wait`, as a prediction can, lets later jobs go first.
        """
        self._waiting.append(task := _Task(label, scan, make_job, finish, on_refusal, can_wait))
        self._waiting = deque(sorted(self._waiting, key=lambda each: each.can_wait))
        return task.future

    def wait(self, future: Future[T]) -> T:
        self.poll()
        while not future.done():
            time.sleep(0.001)
            self.poll()
        return future.result()

    def poll(self) -> None:
        if self._child:
            self._listen(self._child)
        while self._waiting and not self._running:
            self._start(self._waiting.popleft())

    def cancel(self) -> None:
        tasks = [*filter(None, [self._running]), *self._waiting]
        self._waiting.clear()
        if self._running:
            self._end_child()
        for task in tasks:
            task.future.cancel()

    def stop(self) -> None:
        """Cancel all jobs and end the worker, which frees its memory. The next job starts another."""
        self.cancel()
        self._end_child()

    def _listen(self, child: ChildProcess) -> None:
        exit_code = child.exit_code
        for line in child.new_lines():
            if line.startswith(REPLY_MARK) and self._running:
                self._finish(self._running, json.loads(line.removeprefix(REPLY_MARK)))
            else:
                self._last_line = line
                log.info("Worker: %s", line)
        if exit_code is not None and child is self._child:
            task = self._running
            self._end_child()
            if task:
                reason = _cause_of_death(exit_code, self._last_line)
                task.future.set_exception(WorkerError(f"The background process stopped ({reason})."))

    def _start(self, task: _Task) -> None:
        try:
            if task.scan and not task.scan.is_in_scene:
                task.future.cancel()
                return
            job = task.make_job()
            child = self._child = self._child or start_python(self._python(), "lungworkup.worker")
            task.scan_state = task.scan.state if task.scan else None
            if task.scan and task.scan_state != self._held_scan:
                self._scan_folder = TemporaryDirectory(prefix="LungWorkup-")
                job["scan"] = task.scan.export(Path(self._scan_folder.name))
            self._last_line = ""
            child.send(json.dumps(job))
            self._running = task
        except Exception as error:
            self._remove_scan_copy()
            task.future.set_exception(error)

    def _finish(self, task: _Task, reply: Reply) -> None:
        self._running = None
        self._remove_scan_copy()
        if "header" in reply:
            self._held_scan = task.scan_state
        if task.scan and not task.scan.is_in_scene:
            task.future.cancel()
            return
        try:
            if task.scan and task.scan.state != task.scan_state:
                raise WorkerError("The volume changed meanwhile, so try again.")
            if task.scan and "header" in reply:
                task.scan.remember_header(reply["header"])
            if "error" not in reply:
                result = task.finish(reply)
            elif reply["error"] == "input" and task.on_refusal:
                result = task.on_refusal(InputError(reply["message"]))
            else:
                raise _error_of(reply)
        except Exception as error:
            task.future.set_exception(error)
        else:
            if isinstance(result, Future):
                result.add_done_callback(partial(_pass_on, task.future))
            else:
                task.future.set_result(result)

    def _end_child(self) -> None:
        if self._child:
            self._child.stop()
        self._child = self._running = self._held_scan = None
        self._remove_scan_copy()

    def _remove_scan_copy(self) -> None:
        if self._scan_folder:
            self._scan_folder.cleanup()
            self._scan_folder = None


def _error_of(reply: Reply) -> Exception:
    if reply["error"] == "segment choice":
        return InputError(f"It is not clear which segments are nodules, so choose among: {', '.join(reply['result'])}.")
    return ERRORS[reply["error"]](reply["message"])


def _pass_on(target: Future[T], source: Future[T]) -> None:
    if source.cancelled():
        target.cancel()
    elif error := source.exception():
        target.set_exception(error)
    else:
        target.set_result(source.result())


def _cause_of_death(exit_code: int, last_line: str) -> str:
    if exit_code == -9:
        return "it was killed, perhaps for want of memory"
    return last_line if last_line and exit_code > 0 else f"exit code {exit_code}"
