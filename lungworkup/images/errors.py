"""Errors of reading that carry more than their sentence."""

from collections.abc import Mapping, Sequence

from lungworkup.schema.errors import InputError


class SegmentChoiceError(InputError):
    """The user must say which of a mask's segments is meant. `names` are those that it has."""

    def __init__(self, message: str, names: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.names = list(names)


class IdentifyingError(InputError):
    """Its message quotes text that may name the patient. `stand_ins` says what replaces each such text in a table."""

    def __init__(self, message: str, stand_ins: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.stand_ins = dict(stand_ins or {})


def without_identifiers(error: BaseException) -> str:
    """The error's message as it may stand in a table that is shared."""
    message = str(error)
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, IdentifyingError):
            for text in sorted(cause.stand_ins, key=len, reverse=True):
                message = message.replace(text, cause.stand_ins[text])
        cause = cause.__cause__ or cause.__context__
    return message
