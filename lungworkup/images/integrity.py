"""Checks of a file's size and wholeness, which come before its voxels are read."""

import math
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from lungworkup.schema.errors import InputError

MAX_VOXELS = 1024 * 1024 * 2000
MAX_TAIL_BYTES = 1 << 24
CHUNK = 1 << 16
ZLIB_OR_GZIP = 47


def check_size(shape: Sequence[int], source: object) -> None:
    if (count := math.prod(map(int, shape))) > MAX_VOXELS:
        raise InputError(f"{source} has {count:,} voxels, and the limit is {MAX_VOXELS:,}.")


def check_3d(shape: Sequence[int], source: object) -> None:
    """A 4D file with one volume passes."""
    if len(shape) < 3 or math.prod(shape[3:]) > 1:
        raise InputError(f"{source} is a {min(len(shape), 4)}D image, and a 3D one is needed.")


@contextmanager
def within_memory(source: object) -> Iterator[None]:
    """Turns running out of memory, in Python or in ITK, into a message that says so."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not is_out_of_memory(error):
            raise
        raise InputError(f"{source} does not fit in the free memory, so crop it or close other programs.") from error


def is_out_of_memory(error: Exception) -> bool:
    phrases = ("Failed to allocate", "bad_alloc", "bad allocation", "alloc(", "couldn't allocate")
    return isinstance(error, MemoryError) or any(phrase in str(error) for phrase in phrases)


def check_compressed(path: Path, start: int, voxel_bytes: int) -> None:
    """Raises EOFError or zlib.error for garbled voxels, which ITK unpacks from a MetaImage without complaint."""
    with path.open("rb") as file:
        file.seek(start)
        stream, length = zlib.decompressobj(ZLIB_OR_GZIP), 0
        while not stream.eof:
            if not (chunk := file.read(CHUNK)) or length > voxel_bytes + MAX_TAIL_BYTES:
                raise EOFError
            length += len(stream.decompress(chunk))
