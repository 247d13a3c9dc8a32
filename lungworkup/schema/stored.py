"""What every stored format shares: a version that is checked, and a file that is written whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lungworkup.schema.errors import InputError


def check_format_version(version: int, newest: int, source: object) -> None:
    """Refuse `source`, a path or a phrase, if its format is newer than the `newest` that this release reads."""
    if version > newest:
        raise InputError(f"{source} was made by a later version of LungWorkup, so update to use it.")


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Give a temporary file's path, and rename that file to `path` once the block has ended without an error."""
    partial = path.with_name(f".{os.getpid()}-{path.name}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes | str) -> None:
    """Write a file whole or not at all, and flush it to the disk. Text is written as UTF-8."""
    with atomic_path(path) as partial, partial.open("wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        os.fsync(file.fileno())
