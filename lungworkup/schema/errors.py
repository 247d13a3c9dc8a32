"""Errors whose message is one sentence, written for the user."""

import re
from collections.abc import Callable


class InputError(ValueError):
    """A file, point or setting cannot be used. The message names a setting by its Python keyword, as `days`."""

    def worded(self, name_of: Callable[[str], str]) -> str:
        """The message with each keyword replaced, such as by its flag on the command line."""
        return re.sub(r"`(\w+)`", lambda keyword: name_of(keyword[1]), str(self))


class NoNoduleError(InputError):
    """There is no nodule at the given point."""
