"""A child process that works on one item at a time, so that its death has one culprit."""

import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

import psutil
from loky import BrokenProcessPool, ProcessPoolExecutor

from lungworkup.runtime.outcome import attempt

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
)
ENVIRONMENT = {
    **dict.fromkeys(THREAD_VARIABLES, "1"),
    # A process for each core, each with a CUDA context of its own, would not fit on a graphics card.
    "CUDA_VISIBLE_DEVICES": "-1",
    # loky would take the loading of torch for a leak, and replace the process.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",
}
PARENT_CHECK_S = 0.2


class DiedError(Exception):
    """The process ended without an answer."""


class Child:
    """One of loky's processes. Unlike multiprocessing, loky does not run the user's script again in it."""

    def __init__(self) -> None:
        self._executor = ProcessPoolExecutor(1, initializer=_start, initargs=(os.getpid(),), env=ENVIRONMENT)
        # What loky started may be only a launcher of the process that works, as PythonSlicer is.
        self._pid = self._executor.submit(os.getpid)
        self.work: Future[tuple[Any, str]] = Future()

    def give(self, function: Callable[[Any], Any], item: object) -> None:
        try:
            self.work = self._executor.submit(attempt, function, item)
        except BrokenProcessPool as error:
            self.work = Future()
            self.work.set_exception(error)

    def answer(self) -> tuple[Any, str]:
        """Wait for the result and the reason for its lack, as `attempt` gives them."""
        try:
            return self.work.result()
        except BrokenProcessPool:
            if self._pid.exception():
                raise DiedError("Its process could not start, so check LungWorkup's installation.") from None
            raise DiedError("Its process died, as happens when memory runs out or a library crashes.") from None

    def memory(self) -> int:
        with suppress(psutil.Error, BrokenProcessPool):
            return psutil.Process(self._pid.result()).memory_info().rss if self._pid.done() else 0
        return 0

    def stop(self) -> None:
        self._executor.shutdown(kill_workers=True)


def _start(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to answer
    threading.Thread(target=_exit_after, args=[parent], daemon=True).start()


def _exit_after(pid: int) -> None:
    """End this process once that one has ended, even if it was killed."""
    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(PARENT_CHECK_S)
    os._exit(1)
