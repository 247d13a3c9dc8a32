"""Errors whose message is one sentence, written for the user."""


class InputError(ValueError):
    """A file, point or setting cannot be used."""


class NoNoduleError(InputError):
    """There is no nodule at the given point."""
