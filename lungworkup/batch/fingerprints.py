"""Digests that change when a case's inputs do."""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lungworkup.cohort import Row
from lungworkup.cohort.cases import THICKNESS_COLUMN, chosen_segments, corrections_of, line_of, mask_of, point_of
from lungworkup.cohort.rows import POINT_COLUMNS
from lungworkup.images import masks
from lungworkup.images.dicom.folder import files_under
from lungworkup.images.files import DATA_FILE, voxel_files
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume
from lungworkup.runtime.staging import file_digest
from lungworkup.schema.batch import ERROR_COLUMN
from lungworkup.schema.errors import InputError
from lungworkup.schema.rounding import rounded_geometry
from lungworkup.schema.version import __version__

CHOOSING_COLUMNS = ("series", "segment", "x", "y", "z", *POINT_COLUMNS, THICKNESS_COLUMN, ERROR_COLUMN)
# File managers write these when a folder is only looked at.
SYSTEM_FILES = (".DS_Store", "Thumbs.db")


class Stamp(NamedTuple):
    """What changes when a file is written or replaced, even by one of the same size and date."""

    path: str
    size: int
    modified: int
    changed: int
    inode: int


def fingerprint(
    rows: Sequence[Row], settings: object = None, *, files: Iterable[Path] = (), by_content: bool = False
) -> str:
    """Digest the rows' scans, masks and points, the repr of `settings`, further `files` and this release.

    Files count by their paths, sizes and times, so that nothing is read, or else `by_content` alone.
    """
    named = [path for row in rows for path in (row.path("ct") if row["ct"] else None, mask_of(row)) if path]
    cells = [[mask_of(row) is None and row["mask"], *(row[column] for column in CHOOSING_COLUMNS)] for row in rows]
    named += files
    stamps = {path: _stamps(path) for path in set(named)}
    marks = [[_content(stamp) if by_content else stamp for stamp in stamps[path]] for path in named]
    return digest([__version__, settings, cells, marks])


def scan_stamp(row: Row) -> str:
    """Digest the paths, sizes and times of the files of the row's scan."""
    return digest(_stamps(row.path("ct")))


def scan_key(scan: Scan) -> str:
    """Digest a scan's voxels and their places, whatever file they came from."""
    return digest([_place(scan.hu), np.rint(scan.hu.array[::3, ::5, ::5]).astype(np.int32).tobytes()])


def row_keys(rows: Sequence[Row], scan: Scan) -> list[str]:
    """Digest which nodules of which scan each row asks for. A review holds for as long as these stay the same."""
    of_scan = scan_key(scan)
    requests = [_request(row, scan) for row in rows]
    # Rows that share a mask are told apart by their points.
    requests = [
        (request, [row[axis] for axis in "xyz"])
        if mask_of(row) and row["x"] and requests.count(request) > 1
        else request
        for row, request in zip(rows, requests, strict=True)
    ]
    return [digest([of_scan, request, requests[:n].count(request)]) for n, request in enumerate(requests)]


def digest(content: object) -> str:
    return hashlib.sha256(repr(content).encode(errors="replace")).hexdigest()[:32]


def _request(row: Row, scan: Scan) -> object:
    """Describe what a row asks for, by its mask's voxels, its line or its point, and its corrections."""
    with suppress(InputError):  # the row then fails, and the reader can still outline its nodule
        request: object = row["mask"].lower(), None if mask_of(row) else line_of(row) or point_of(row)
        if mask_of(row):
            outlines = [masks.crop_to_bbox(segment.mask.canonical()) for segment in chosen_segments(row, scan)]
            request = [(_place(outline), masks.fingerprint(outline)) for outline in outlines]
        return (request, corrections) if (corrections := corrections_of(row)) else request
    return None


def _place(volume: Volume) -> object:
    return volume.shape, rounded_geometry(volume.corners(), steps_per_mm=16)


def _stamps(path: Path) -> list[Stamp]:
    """Stamp each file that reading `path` may open, through any links."""
    if path.is_dir() or path.name.upper() == "DICOMDIR":
        files = [file for file in files_under(path) if file.name not in SYSTEM_FILES]
    else:
        files = [path, *voxel_files(path), *_slice_files(path)] if path.is_file() else []
    found = [(file, file.stat()) for file in files if file.is_file()]
    return [Stamp(str(file), one.st_size, one.st_mtime_ns, one.st_ctime_ns, one.st_ino) for file, one in found]


def _slice_files(header: Path) -> list[Path]:
    """List the files of a detached header that has one for each slice, under a LIST or a pattern such as %03d."""
    if header.suffix.lower() not in (".mhd", ".nhdr") or not (named := DATA_FILE.search(text := header.read_bytes())):
        return []
    if named[1].upper().split()[:1] == [b"LIST"]:
        return [header.parent / os.fsdecode(line.strip()) for line in text[named.end() :].splitlines()]
    if pattern := re.match(r"(.*)%\d*d(\S*)", os.fsdecode(named[1])):
        files = header.parent / f"{pattern[1]}[0-9]*{pattern[2]}"
        return sorted(files.parent.glob(files.name))
    return []


@lru_cache(maxsize=4096)
def _content(stamp: Stamp) -> str:
    """Digest a file once, however many cases share it."""
    return file_digest(Path(stamp.path))
