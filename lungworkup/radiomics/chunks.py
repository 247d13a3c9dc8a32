"""Loops over a large region take a chunk at a time, so that their steps work in the processor's cache."""

CHUNK = 1 << 16


def chunks(length: int, size: int = CHUNK) -> list[slice]:
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
