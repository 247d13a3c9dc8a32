"""The features and patch of each row of a cohort, computed once and kept on disk."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from lungworkup.batch.cases import measure_rows
from lungworkup.batch.fingerprints import fingerprint
from lungworkup.cohort import Row
from lungworkup.cohort.cases import by_scan, chosen_segments, mask_of, names_a_nodule
from lungworkup.cohort.stated import readings_of
from lungworkup.images.masks import Segment, dice, on_grid
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array
from lungworkup.nodule.measure import Nodule
from lungworkup.risk.fusion.attention.presets import Architecture
from lungworkup.risk.fusion.features import Case, case_of, columns_by_group
from lungworkup.risk.fusion.preparation import prepared
from lungworkup.risk.fusion.radiomics import DEFAULT_RADIOMICS, RadiomicsChoice, perturbed
from lungworkup.risk.training_rows import Digests, digest_of, scan_digest
from lungworkup.runtime.outcome import attempt
from lungworkup.runtime.pool import map_cases
from lungworkup.runtime.progress import Progress
from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import Value
from lungworkup.schema.prediction import DECLARED
from lungworkup.schema.stored import write_atomically

SECOND_MASK, SECOND_SEGMENT = "mask_2", "segment_2"
DIGESTED = ("long_axis_mm", "volume_mm3", "mean_hu", "mass_mg")
SECONDS_EACH = 0.5


@dataclass(frozen=True, eq=False)
class Cases:
    """Measured rows. `table` has a column for each of `names`, and `values` are each row's as in nodules.csv.

    A patch is read when it is needed, since a cohort's may not fit in memory.
    """

    files: list[Path]
    names: list[str]
    table: Array
    values: list[dict[str, Any]]

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> Array:
        return _read(self.files[index], "patch")

    def case(self, index: int) -> Case:
        return Case(dict(zip(self.names, self.table[index].tolist(), strict=True)), self[index], np.eye(4))

    def subset(self, indices: Array) -> "Cases":
        files, values = [self.files[index] for index in indices], [self.values[index] for index in indices]
        return Cases(files, self.names, self.table[indices], values)

    def columns(self, names: Sequence[str]) -> Array:
        position = {name: index for index, name in enumerate(self.names)}
        return self.table[:, [position[name] for name in names]]

    def of_second_outline(self) -> "Cases":
        """Give the same cases with the radiomics of their second outlines."""
        return replace(self, table=np.array([_read(file, "second_outline") for file in self.files]))

    def digests(self) -> Digests:
        """Describe each row by its nodule's size and density, and by its scan, which outlasts a new outline."""
        return {
            "nodule": [digest_of(values[name] or 0 for name in DIGESTED) for values in self.values],
            "scan": [values["scan_digest"] for values in self.values],
        }


@dataclass(frozen=True)
class CaseCache:
    """A folder with a file for each row. With `second_outlines`, the radiomics are also taken on another outline."""

    folder: Path
    preparation: str
    architecture: Architecture
    radiomics: RadiomicsChoice = DEFAULT_RADIOMICS
    second_outlines: bool = False

    @cached_property
    def names(self) -> list[str]:
        return [name for group in columns_by_group(self.radiomics).values() for name in group]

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
        table = np.array([_read(file, "features") for file in files]).reshape(len(rows), len(self.names))
        return Cases(files, self.names, table, list(map(_values, files)))

    def _file(self, row: Row) -> Path:
        patch = self.architecture.shape, self.architecture.spacing_mm
        settings = self.preparation, patch, self.radiomics, readings_of(row), row[SECOND_SEGMENT]
        second = [] if row.is_missing(SECOND_MASK) else [row.path(SECOND_MASK)]
        return self.folder / f"{fingerprint([row], settings, files=second)}.safetensors"

    def _holds(self, row: Row) -> bool:
        with suppress(OSError, SafetensorError):
            needed = "second_outline" if self.second_outlines else "features"
            return len(_read(self._file(row), needed)) == len(self.names)
        return False

    def _compute(self, rows: list[Row]) -> dict[int, str]:
        scan, outcomes = measure_rows(rows, predictions=False)
        stored = {o.item.line: o.failure or attempt(partial(self._store, scan, o.item), o.result)[1] for o in outcomes}
        return {line: failure for line, failure in stored.items() if failure}

    def _store(self, scan: Scan, row: Row, nodules: Any) -> None:
        nodule = only_nodule(nodules)
        case = case_of(scan, nodule, self.preparation, self.architecture, radiomics=self.radiomics)
        arrays = {"features": np.array([case.features[name] for name in self.names], float), "patch": case.patch}
        if self.second_outlines:
            seen, segment = prepared(scan, _second_outline(row, scan, nodule), self.preparation)
            features = case.features | self.radiomics.features(seen, segment.mask)
            arrays["second_outline"] = np.array([features[name] for name in self.names], float)
        values: dict[str, Value] = {name: value for name, value in nodule.values.items() if name in DECLARED}
        values["pixel_spacing_mm"] = round(float(scan.hu.spacing.min()), 3)
        values["scan_digest"] = scan_digest(scan)
        write_atomically(self._file(row), save(arrays, {"values": json.dumps(values)}))


def check_points_at_nodules(rows: Sequence[Row]) -> None:
    """Refuse rows whose CT or mask is missing, or that name no nodule."""
    for row in rows:
        if not row.path("ct").exists():
            raise row.error(f"there is no CT at {row.path('ct')}.")
        if not names_a_nodule(row):
            raise row.error("a row needs its nodule, as a mask or as a point in x, y and z.")
        for mask in (mask_of(row), None if row.is_missing(SECOND_MASK) else row.path(SECOND_MASK)):
            if mask and not mask.exists():
                raise row.error(f"there is no mask at {mask}.")


def only_nodule(nodules: Sequence[Nodule]) -> Nodule:
    if len(nodules) != 1:
        raise InputError(f"The mask has {len(nodules)} nodules, so name the row's own in a column 'segment'.")
    return nodules[0]


def _second_outline(row: Row, scan: Scan, nodule: Nodule) -> Segment:
    """Read the second reader's outline of the nodule, or else perturb the first."""
    if row.is_missing(SECOND_MASK):
        return Segment(nodule.name, perturbed(nodule.segment.mask, scan.hu))
    key = row.header.key
    second = replace(row, cells={key("mask"): row[SECOND_MASK], key("segment"): row[SECOND_SEGMENT]})
    masks = [on_grid(segment, scan.hu) for segment in chosen_segments(second, scan)]
    if not (overlapping := [mask for mask in masks if dice(mask, nodule.segment.mask) > 0]):
        raise InputError(f"The outline in '{SECOND_MASK}' does not overlap the row's nodule.")
    return Segment(nodule.name, max(overlapping, key=partial(dice, nodule.segment.mask)))


def _read(file: Path, name: str) -> Array:
    with safe_open(file, "np") as stored:
        return stored.get_tensor(name)


def _values(file: Path) -> dict[str, Any]:
    with safe_open(file, "np") as stored:
        return json.loads(stored.metadata()["values"])
