"""A cohort table of outlined nodules, split by patient and loaded for training."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from lungworkup.cohort import Row, read_table
from lungworkup.cohort.splits import TRAIN, VALIDATION, patient_of, scan_of, split_by_patient
from lungworkup.images.masks import nodules_in
from lungworkup.images.read import read_ct, read_segments
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume
from lungworkup.nodule.segmenter.examples import NoduleExample, WholeScan, nodule_example, whole_scan
from lungworkup.schema.errors import InputError

NO_NODULE = "none"
VALIDATION_SHARE = 0.1
MAX_WHOLE_SCANS = 12


@dataclass(frozen=True)
class OutlinedScan:
    """`chosen` has the nodules that its rows ask for, with their weights, and `every_mask` all in their mask files."""

    row: Row
    scan: Scan
    chosen: list[tuple[Volume, float]]
    every_mask: list[Volume]


@dataclass
class Split:
    patients: set[str] = field(default_factory=set)
    nodules: list[NoduleExample] = field(default_factory=list)
    scans: list[WholeScan] = field(default_factory=list)


def check_run(model_path: Path, start_from: str | Path | None, steps: int, learning_rate: float, seed: int) -> None:
    if not 0 < learning_rate < 1:
        raise InputError(f"The learning rate is {learning_rate}, and must lie between 0 and 1.")
    if steps < 1 or seed < 0:
        raise InputError(f"Training needs at least one step and a seed of 0 or more, not {steps} and {seed}.")
    if start_from and Path(start_from).resolve() == model_path.resolve():
        raise InputError(f"Training would overwrite its starting model {start_from}, so choose another output folder.")


def split_rows(table: Path, seed: int) -> tuple[list[Row], list[Row]]:
    """The training rows and the validation rows. Test rows are dropped unread."""
    splits = split_by_patient(read_table(table, ["case", "ct", "mask"]), {VALIDATION: VALIDATION_SHARE}, seed)
    return splits[TRAIN], splits[VALIDATION]


def outlined_scans(rows: list[Row], on_scan: Callable[[int, int], None]) -> Iterator[OutlinedScan]:
    """Each scan is read once, however many rows name it."""
    by_scan = defaultdict(list)
    for row in rows:
        by_scan[scan_of(row)].append(row)
    for done, scan_rows in enumerate(by_scan.values(), 1):
        yield _outlined_scan(scan_rows)
        on_scan(done, len(by_scan))


def load(rows: list[Row], on_scan: Callable[[int, int], None]) -> Split:
    """The segmenter's examples."""
    split = Split({patient_of(row) for row in rows})
    for outlined in outlined_scans(rows, on_scan):
        ct, every_mask = outlined.scan.hu, outlined.every_mask
        split.nodules += [nodule_example(ct, mask, every_mask, weight) for mask, weight in outlined.chosen]
        if len(split.scans) < MAX_WHOLE_SCANS and (whole := whole_scan(ct, every_mask)):
            split.scans.append(whole)
    return split


def _weight(row: Row) -> float:
    weight = row.number("weight") if row.is_number("weight") else 0 if row["weight"] else 1
    if weight is None or weight <= 0:
        raise row.error(f"the weight is '{row['weight']}', and must be a positive number.")
    return weight


def _outlined_scan(rows: list[Row]) -> OutlinedScan:
    outlined = OutlinedScan(rows[0], read_ct(rows[0].path("ct"), series=rows[0]["series"] or None), [], [])
    for row in rows:
        if row["mask"].lower() != NO_NODULE:
            wanted, others = _masks(row, outlined.scan)
            outlined.every_mask.extend(wanted + others)
            outlined.chosen.extend((mask, _weight(row)) for mask in wanted)
    return outlined


def _masks(row: Row, scan: Scan) -> tuple[list[Volume], list[Volume]]:
    """The nodules that the row asks for, and the others in its mask file."""
    if not row["mask"]:
        raise row.error(f"the mask is empty; write '{NO_NODULE}' there for a scan that has no nodule.")
    wanted: list[Volume] = []
    others: list[Volume] = []
    try:
        segments = read_segments(row.path("mask"), scan)
        for segment in segments:
            name = segment.name.lower()
            asked_for = row["segment"].lower() in ("", name, name.removeprefix("label "))
            (wanted if asked_for else others).extend(nodule.mask for nodule in nodules_in(segment, scan.hu))
    except InputError as error:
        raise row.error(str(error)) from error
    if not wanted:
        raise row.error(f"the mask has no segment '{row['segment']}', only {', '.join(s.name for s in segments)}.")
    return wanted, others
