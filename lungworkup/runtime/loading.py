"""Importing torch without the garbage collector, which would take a third of the time and find nothing."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_is_own_process = False


def claim_process() -> None:
    """Later collections then skip all that exists after an import. In a user's program, that would leak its objects."""
    global _is_own_process
    _is_own_process = True


@contextmanager
def quick_import() -> Iterator[None]:
    was_enabled, modules = gc.isenabled(), len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if _is_own_process and len(sys.modules) > modules:
            gc.freeze()
        if was_enabled:
            gc.enable()
