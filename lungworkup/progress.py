"""Progress on the terminal."""

import sys
import time
from datetime import timedelta


class Progress:
    """One line that rewrites itself; in a log file, a line a minute."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._start: tuple[float, int] | None = None
        self._shown_at = -float("inf")

    def __call__(self, done: int, total: int, detail: str = "") -> None:
        now, live = time.monotonic(), sys.stderr.isatty()
        self._start = self._start or (now, done)
        if done < total and now - self._shown_at < (0.2 if live else 60):
            return
        self._shown_at = now
        parts = [f"{self._label} {done}/{total}", detail]
        started_at, started_from = self._start
        if started_from < done < total:
            seconds_left = (now - started_at) * (total - done) / (done - started_from)
            parts.append(f"{timedelta(seconds=round(seconds_left))} left")
        line = ", ".join(filter(None, parts))
        print(f"{line:<70}", end="\r" if live and done < total else "\n", file=sys.stderr, flush=True)
