"""Progress of long work: on the terminal, for the panel that started the command, or for a function of the user's."""

import json
import math
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict

from lungworkup.schema.progress import PROGRESS_MARK, PROGRESS_VARIABLE, Step

LIVE_INTERVAL_S, LOG_INTERVAL_S = 0.2, 60

_listener: ContextVar[Callable[[Step], object] | None] = ContextVar("listener", default=None)


@contextmanager
def progress_to(listener: Callable[[Step], object] | None) -> Iterator[None]:
    """Within this block, send progress to `listener` instead of printing it. None silences it.

    The listener gets each `Step`, which has a `label`, `done`, `total`, `detail` and `seconds_left`.
    """
    token = _listener.set((lambda _: None) if listener is None else listener)
    try:
        yield
    finally:
        _listener.reset(token)


class Progress:
    """Reports the steps of one piece of work. Printed, that is a line that rewrites itself, or a line a minute."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._start: tuple[float, int] | None = None
        self._printed_at = -math.inf

    def __call__(self, done: int, total: int, detail: str = "") -> None:
        now = time.monotonic()
        started_at, started_from = self._start = self._start or (now, done)
        seconds_left = None
        if started_from < done < total:
            seconds_left = round((now - started_at) * (total - done) / (done - started_from))
        listener = _listener.get()
        (self._print if listener is None else listener)(Step(self._label, int(done), int(total), detail, seconds_left))

    def _print(self, step: Step) -> None:
        as_json = PROGRESS_VARIABLE in os.environ
        is_live = sys.stderr.isatty() or "ipykernel" in sys.modules
        is_last = step.done >= step.total
        interval = LIVE_INTERVAL_S if is_live or as_json else LOG_INTERVAL_S
        if not is_last and time.monotonic() - self._printed_at < interval:
            return
        self._printed_at = time.monotonic()
        if as_json:
            print(f"\n{PROGRESS_MARK}{json.dumps(asdict(step))}", file=sys.stderr, flush=True)
        else:
            print(f"{step!s:<70}", end="\r" if is_live and not is_last else "\n", file=sys.stderr, flush=True)
