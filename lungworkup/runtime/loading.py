"""Importing torch without the garbage collector, which would find nothing and take a fifth of a command's time."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_is_own_process = False


def claim_process() -> None:
    """Let imports freeze all objects against later collections. In a user's own program, that would leak them."""
    global _is_own_process
    _is_own_process = True


@contextmanager
def quick_import() -> Iterator[None]:
    """Pause the garbage collector for the imports of this block."""
    was_enabled, modules = gc.isenabled(), len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if _is_own_process and len(sys.modules) > modules:
            gc.freeze()
        if was_enabled:
            gc.enable()
