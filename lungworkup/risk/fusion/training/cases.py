"""The features and patch of each row of a cohort, computed once and kept on disk."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from lungworkup.batch.cases import measure_rows
from lungworkup.batch.fingerprints import fingerprint
from lungworkup.cohort import Row
from lungworkup.cohort.cases import by_scan, mask_of, names_a_nodule, stated_thickness
from lungworkup.cohort.stated import readings_of
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array
from lungworkup.nodule.measure import Nodule
from lungworkup.risk.fusion.attention.presets import Architecture
from lungworkup.risk.fusion.features import COLUMNS, Case, case_of
from lungworkup.risk.training_rows import Digests, digest_of
from lungworkup.runtime.outcome import attempt
from lungworkup.runtime.pool import map_cases
from lungworkup.runtime.progress import Progress
from lungworkup.schema.errors import InputError
from lungworkup.schema.stored import atomic_path

NAMES = [name for group in COLUMNS.values() for name in group]
DIGESTED = ("long_axis_mm", "volume_mm3", "original_firstorder_Mean", "original_firstorder_Variance")
SECONDS_EACH = 0.5


@dataclass(frozen=True, eq=False)
class Cases:
    """`table` has a column for each of `NAMES`. A patch is read when it is needed, since a cohort's may not fit."""

    files: list[Path]
    table: Array
    slice_thickness_mm: Array

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> Array:
        return _read(self.files[index], "patch")

    def case(self, index: int) -> Case:
        return Case(dict(zip(NAMES, self.table[index].tolist(), strict=True)), self[index], np.eye(4))

    def digests(self) -> Digests:
        """Describe each row by its nodule's size and density, and by its scan, which outlasts a new outline."""
        return {
            "nodule": list(map(digest_of, self.columns(DIGESTED).tolist())),
            "scan": [digest_of([str(_read(file, "scan_digest")[0])]) for file in self.files],
        }

    def subset(self, indices: Array) -> "Cases":
        return Cases([self.files[index] for index in indices], self.table[indices], self.slice_thickness_mm[indices])

    def columns(self, names: Sequence[str]) -> Array:
        position = {name: index for index, name in enumerate(NAMES)}
        return self.table[:, [position[name] for name in names]]


@dataclass(frozen=True)
class CaseCache:
    folder: Path
    preparation: str
    architecture: Architecture

    def fill(self, rows: Sequence[Row]) -> dict[int, str]:
        """Measure the rows that are not cached yet, and return the reason, by line, for each that failed."""
        failures: dict[int, str] = {}
        scans = by_scan(row for row in rows if not self._holds(row))
        self.folder.mkdir(parents=True, exist_ok=True)
        (progress := Progress("Measuring, scan"))(0, len(scans))
        for done, outcome in enumerate(map_cases(self._compute, scans, seconds_each=SECONDS_EACH), 1):
            failures |= (
                {row.line: outcome.failure for row in outcome.item} if outcome.result is None else outcome.result
            )
            progress(done, len(scans))
        return failures

    def cases(self, rows: Sequence[Row]) -> Cases:
        files = list(map(self._file, rows))
        table = np.array([_read(file, "features") for file in files]).reshape(len(rows), len(NAMES))
        # A crop has lost the thickness of the slices that it was made from.
        stated = map(stated_thickness, rows)
        thickness = [own or _read(file, "slice_thickness_mm")[0] for own, file in zip(stated, files, strict=True)]
        return Cases(files, table, np.array(thickness))

    def _file(self, row: Row) -> Path:
        settings = self.preparation, self.architecture.shape, self.architecture.spacing_mm, readings_of(row)
        return self.folder / f"{fingerprint([row], settings)}.safetensors"

    def _holds(self, row: Row) -> bool:
        with suppress(OSError, SafetensorError):
            return _read(self._file(row), "scan_digest").size == 1
        return False

    def _compute(self, rows: list[Row]) -> dict[int, str]:
        scan, outcomes = measure_rows(rows, predictions=False)
        stored = {o.item.line: o.failure or attempt(partial(self._store, scan, o.item), o.result)[1] for o in outcomes}
        return {line: failure for line, failure in stored.items() if failure}

    def _store(self, scan: Scan, row: Row, nodules: Any) -> None:
        case = case_of(scan, only_nodule(nodules), self.preparation, self.architecture)
        arrays = {
            "features": np.array([case.features[name] for name in NAMES], float),
            "patch": case.patch,
            "scan_digest": np.array([zlib.crc32(np.rint(scan.hu.array[::2, ::3, ::3]).astype(np.int32).tobytes())]),
            "slice_thickness_mm": np.array([scan.slice_thickness_mm]),
        }
        with atomic_path(self._file(row)) as partial_file:
            save_file(arrays, partial_file)


def check_points_at_nodules(rows: Sequence[Row]) -> None:
    """Refuse rows whose CT or mask is missing, or that name no nodule."""
    for row in rows:
        if not row.path("ct").exists():
            raise row.error(f"there is no CT at {row.path('ct')}.")
        if not names_a_nodule(row):
            raise row.error("a row needs its nodule, as a mask or as a point in x, y and z.")
        if (mask := mask_of(row)) and not mask.exists():
            raise row.error(f"there is no mask at {mask}.")


def only_nodule(nodules: Sequence[Nodule]) -> Nodule:
    if len(nodules) != 1:
        raise InputError(f"The mask has {len(nodules)} nodules, so name the row's own in a column 'segment'.")
    return nodules[0]


def _read(file: Path, name: str) -> Array:
    with safe_open(file, "np") as stored:
        return stored.get_tensor(name)
