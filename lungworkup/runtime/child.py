"""A child process that works on one item at a time, so that its death has one culprit."""

import os
import pickle
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import psutil
from joblib.externals.loky.backend import get_context, reduction

from lungworkup.runtime.outcome import attempt

ONE_THREAD = dict.fromkeys(
    [
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
    ],
    "1",
)
# A process for each core, each with a CUDA context of its own, would not fit on a graphics card.
NO_GPU = {"CUDA_VISIBLE_DEVICES": "-1"}
PARENT_CHECK_S = 0.2


class DiedError(Exception):
    """The process ended without an answer."""


class Child:
    def __init__(self) -> None:
        # Unlike spawn, loky does not run the user's script again, so that needs no main guard.
        context = get_context("loky")
        self.pipe, theirs = context.Pipe()
        self._started = context.Process(target=_serve, args=(theirs, os.getpid()), env=ONE_THREAD | NO_GPU, daemon=True)
        self._started.start()
        theirs.close()
        # What was started may be only a launcher of this one, as PythonSlicer is.
        self._process: psutil.Process | None = None

    def give(self, function: Callable[[Any], Any], item: object) -> None:
        self._work = reduction.dumps((function, item))
        if self._process:
            self._send()

    def answer(self) -> tuple[Any, str] | None:
        """Waits until `pipe` can be read. None means that the child has only now started."""
        try:
            message = self.pipe.recv()
            if isinstance(message, int):
                self._process = psutil.Process(message)
                self._send()
                return None
        except (EOFError, OSError, psutil.Error):
            self._started.join()
            raise DiedError(_cause(self._started.exitcode)) from None
        return message

    def memory(self) -> int:
        with suppress(psutil.Error):
            return self._process.memory_info().rss if self._process else 0
        return 0

    def stop(self) -> None:
        self.pipe.close()
        if self._process:
            with suppress(psutil.Error):
                self._process.kill()
        self._started.terminate()
        self._started.join()

    def _send(self) -> None:
        with suppress(OSError):  # it has died, which `answer` will tell
            self.pipe.send_bytes(self._work)


def _cause(exit_code: int) -> str:
    if exit_code >= 0:
        return f"Its process ended with the exit code {exit_code}."
    if -exit_code == getattr(signal, "SIGKILL", None):
        return "Its process was killed, as happens when memory runs out."
    return f"Its process crashed ({signal.strsignal(-exit_code)})."


def _serve(pipe: Connection, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to answer
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    with suppress(EOFError, OSError):
        pipe.send(os.getpid())
        while True:
            pipe.send_bytes(reduction.dumps(attempt(*pickle.loads(pipe.recv_bytes()))))


def _end_with(pid: int) -> None:
    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(PARENT_CHECK_S)
    os._exit(1)
