"""Drops what ITK's decoders print past Python, so that a damaged file gives our one sentence."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock

STDERR = 2
_lock = Lock()
_originals: list[int] = []


@contextmanager
def muted_stderr() -> Iterator[None]:
    """Mutes standard error. It is the whole process's, so the last thread to leave restores it."""
    with _lock, Path(os.devnull).open("wb") as nowhere:
        _originals.append(os.dup(STDERR))
        os.dup2(nowhere.fileno(), STDERR)
    try:
        yield
    finally:
        with _lock:
            os.dup2(original := _originals.pop(), STDERR)
            os.close(original)
