"""Digests that change when a case's inputs do."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from lungworkup.batch.cases import chosen_segments, mask_of, point_of
from lungworkup.cohort import Row
from lungworkup.images import masks
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume
from lungworkup.schema.batch import ERROR_COLUMN
from lungworkup.schema.errors import InputError
from lungworkup.schema.rounding import rounded_geometry
from lungworkup.schema.version import __version__

CHOOSING_COLUMNS = ("series", "segment", "x", "y", "z", ERROR_COLUMN)
# What holds the voxels of a file that is only a header.
DATA_SUFFIXES = dict.fromkeys((".mhd", ".nhdr", ".hdr"), (".raw", ".zraw", ".raw.gz", ".img", ".img.gz"))


def fingerprint(
    rows: Sequence[Row], settings: object = None, *, files: Iterable[Path] = (), by_content: bool = False
) -> str:
    """Of the rows' scans, masks and points, the repr of `settings`, further `files` and this release.

    Files count by their paths, sizes and times, so that nothing is read, or else `by_content` alone.
    """
    named = [path for row in rows for path in (row.path("ct") if row["ct"] else None, mask_of(row)) if path]
    cells = [[mask_of(row) is None and row["mask"], *(row[column] for column in CHOOSING_COLUMNS)] for row in rows]
    named += files
    stamps = {path: stamps_of(_files_of(path)) for path in set(named)}
    marks = [[_content(*stamp) if by_content else stamp for stamp in stamps[path]] for path in named]
    return digest([__version__, settings, cells, marks])


def stamps_of(files: Iterable[Path]) -> list[tuple[str, int, int]]:
    found = [(file, file.stat()) for file in files if file.is_file()]
    return [(str(file.resolve()), status.st_size, status.st_mtime_ns) for file, status in found]


def content_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def scan_key(scan: Scan) -> str:
    """The same for the same voxels in the same places, whatever the file."""
    return digest([_place(scan.hu), np.rint(scan.hu.array[::3, ::5, ::5]).astype(np.int32).tobytes()])


def row_keys(rows: Sequence[Row], scan: Scan) -> list[str]:
    """Each says which nodules of which scan a row asks for, so a review holds for as long as it does."""
    of_scan = scan_key(scan)
    wishes = [_wish(row, scan) for row in rows]
    return [digest([of_scan, wish, wishes[:index].count(wish)]) for index, wish in enumerate(wishes)]


def digest(content: object) -> str:
    return hashlib.sha256(repr(content).encode(errors="replace")).hexdigest()[:32]


def _wish(row: Row, scan: Scan) -> object:
    with suppress(InputError):  # the row then fails, and the reader can still outline its nodule
        if mask_of(row) is None:
            return row["mask"].lower(), point_of(row)
        outlines = [masks.crop_to_bbox(segment.mask.canonical()) for segment in chosen_segments(row, scan)]
        return [(_place(outline), masks.fingerprint(outline)) for outline in outlines]
    return None


def _place(volume: Volume) -> object:
    return volume.shape, rounded_geometry(volume.corners(), steps_per_mm=16)


def _files_of(path: Path) -> list[Path]:
    if path.is_dir():
        return [file for file in sorted(path.rglob("*")) if not file.name.startswith(".")]
    return [path, *map(path.with_suffix, DATA_SUFFIXES.get(path.suffix.lower(), ()))]


@lru_cache(maxsize=4096)
def _content(path: str, _size: int, _modified: int) -> str:
    """Kept, because many cases share a model or a scan."""
    return content_of(Path(path))
