"""Progress on the terminal, or for the panel that started the command."""

import json
import os
import sys
import time
from dataclasses import asdict

from lungworkup.schema.progress import PROGRESS_MARK, PROGRESS_VARIABLE, Step


class Progress:
    """One line that rewrites itself; in a log file, a line a minute."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._start: tuple[float, int] | None = None
        self._shown_at = -float("inf")

    def __call__(self, done: int, total: int, detail: str = "") -> None:
        now, live, as_json = time.monotonic(), sys.stderr.isatty(), PROGRESS_VARIABLE in os.environ
        self._start = self._start or (now, done)
        if done < total and now - self._shown_at < (0.2 if live or as_json else 60):
            return
        self._shown_at = now
        started_at, started_from = self._start
        seconds_left = None
        if started_from < done < total:
            seconds_left = round((now - started_at) * (total - done) / (done - started_from))
        step = Step(self._label, int(done), int(total), detail, seconds_left)
        if as_json:
            print(f"\n{PROGRESS_MARK}{json.dumps(asdict(step))}", file=sys.stderr, flush=True)
        else:
            print(f"{step!s:<70}", end="\r" if live and done < total else "\n", file=sys.stderr, flush=True)
