"""The features and patch of each row of a cohort, computed once and kept on disk."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from lungworkup.batch.cases import NO_NODULE, by_scan, mask_of, measure_rows, point_of
from lungworkup.batch.fingerprints import fingerprint
from lungworkup.cohort import Row
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array
from lungworkup.nodule.measure import Nodule
from lungworkup.risk.fusion.attention.presets import Architecture
from lungworkup.risk.fusion.features import COLUMNS, Case, case_of
from lungworkup.runtime.outcome import attempt
from lungworkup.runtime.pool import map_cases
from lungworkup.runtime.progress import Progress
from lungworkup.schema.batch import ERROR_COLUMN
from lungworkup.schema.errors import InputError

NAMES = [name for group in COLUMNS.values() for name in group]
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
        """Gives the reason, by line, for each row that has no features."""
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
        stated = (row.number("slice_thickness_mm") for row in rows)
        thickness = [own or _read(file, "slice_thickness_mm")[0] for own, file in zip(stated, files, strict=True)]
        return Cases(files, table, np.array(thickness))

    def _file(self, row: Row) -> Path:
        settings = self.preparation, self.architecture.shape, self.architecture.spacing_mm
        return self.folder / f"{fingerprint([row], settings)}.safetensors"

    def _holds(self, row: Row) -> bool:
        with suppress(OSError, SafetensorError):
            return len(_read(self._file(row), "features")) == len(NAMES)
        return False

    def _compute(self, rows: list[Row]) -> dict[int, str]:
        scan, outcomes = measure_rows(rows, predictions=False)
        stored = {o.item.line: o.failure or attempt(partial(self._store, scan, o.item), o.result)[1] for o in outcomes}
        return {line: failure for line, failure in stored.items() if failure}

    def _store(self, scan: Scan, row: Row, nodules: Any) -> None:
        case = case_of(scan, the_one(nodules), self.preparation, self.architecture)
        arrays = {
            "features": np.array([case.features[name] for name in NAMES], float),
            "patch": case.patch,
            "slice_thickness_mm": np.array([scan.slice_thickness_mm]),
        }
        partial_file = self._file(row).with_suffix(".part")
        save_file(arrays, partial_file)
        partial_file.replace(self._file(row))


def check_points_at_nodules(rows: Sequence[Row]) -> None:
    """Before any long work."""
    for row in rows:
        if not row.path("ct").exists():
            raise row.error(f"there is no CT at {row.path('ct')}.")
        if (mask := mask_of(row)) is None and point_of(row) is None:
            raise row.error("a row needs its nodule, as a mask or as a point in x, y and z.")
        if mask and not mask.exists():
            raise row.error(f"there is no mask at {mask}.")


def has_no_nodule(row: Row) -> bool:
    """As a batch writes a case that failed, or in which it found nothing."""
    return bool(row[ERROR_COLUMN]) or row["mask"].lower() == NO_NODULE


def the_one(nodules: Sequence[Nodule]) -> Nodule:
    if len(nodules) != 1:
        raise InputError(f"The mask has {len(nodules)} nodules, so name the row's own in a column 'segment'.")
    return nodules[0]


def _read(file: Path, name: str) -> Array:
    with safe_open(file, "np") as stored:
        return stored.get_tensor(name)
