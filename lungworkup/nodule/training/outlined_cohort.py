"""A cohort table of outlined nodules, split by patient and loaded for training."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from lungworkup.cohort import Row, TableSource, read_table
from lungworkup.cohort.cases import by_scan, chosen_segments, naming_the_row, read_scan
from lungworkup.cohort.splits import TRAIN, VALIDATION, patient_of, split_by_patient
from lungworkup.images.masks import Segment, dice, nodules_in
from lungworkup.images.read import read_segments
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume
from lungworkup.nodule.segmenter.examples import Donor, Host, NoduleExample, donor, host, is_tight_box, nodule_example
from lungworkup.schema.errors import InputError

LARGEST_TUMOUR_MM = 160
VALIDATION_SHARE = 0.1
MAX_HOSTS = 24
# A crop's nodule is pasted too from this size, but less often than a tumour that came in a tight box.
SMALLEST_DONOR_MM, CROP_DONOR_SHARE = 12, 0.15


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
    donors: list[Donor] = field(default_factory=list)
    hosts: list[Host] = field(default_factory=list)


def check_not_overwritten(start_from: str | Path | None, model_path: Path) -> None:
    if start_from and Path(start_from).resolve() == model_path.resolve():
        raise InputError(f"Training would overwrite its starting model {start_from}, so choose another output folder.")


def split_rows(table: TableSource, seed: int) -> tuple[list[Row], list[Row]]:
    """Give the training rows and the validation rows. Test rows are dropped unread."""
    splits = split_by_patient(read_table(table, ["case", "ct", "mask"]), {VALIDATION: VALIDATION_SHARE}, seed)
    return splits[TRAIN], splits[VALIDATION]


def outlined_scans(rows: list[Row], on_scan: Callable[[int, int], None]) -> Iterator[OutlinedScan]:
    """Read each scan once, however many rows name it."""
    groups = by_scan(rows)
    for done, scan_rows in enumerate(groups, 1):
        yield _outlined_scan(scan_rows)
        on_scan(done, len(groups))


def load(rows: list[Row], on_scan: Callable[[int, int], None]) -> Split:
    """Read the segmenter's examples."""
    split = Split({patient_of(row) for row in rows})
    for outlined in outlined_scans(rows, on_scan):
        ct, every_mask = outlined.scan.hu, outlined.every_mask
        for mask, weight in outlined.chosen:
            if is_tight_box(ct, mask):
                split.donors.append(donor(ct, mask, weight))
                continue
            split.nodules.append(nodule := nodule_example(ct, mask, every_mask, weight))
            if nodule.extent_mm >= SMALLEST_DONOR_MM:
                split.donors.append(donor(ct, mask, weight * CROP_DONOR_SHARE))
        if len(split.hosts) < MAX_HOSTS and (chest := host(outlined.scan, every_mask)):
            split.hosts.append(chest)
    return split


def _weight(row: Row) -> float:
    weight = row.number("weight") if row.is_number("weight") else 0 if row["weight"] else 1
    if weight is None or weight <= 0:
        raise row.error(f"the weight is '{row['weight']}', and must be a positive number.")
    return weight


def _outlined_scan(rows: list[Row]) -> OutlinedScan:
    with naming_the_row(rows[0]):
        scan = read_scan(rows[0])
    outlined = OutlinedScan(rows[0], scan, [], [])
    for row in rows:
        with naming_the_row(row):
            wanted = _nodule_masks(chosen_segments(row, scan), scan)
            others = _nodule_masks(read_segments(row.path("mask"), scan), scan) if wanted and row["segment"] else []
        outlined.chosen.extend((mask, _weight(row)) for mask in wanted)
        outlined.every_mask.extend(wanted + [other for other in others if _is_another_nodule(other, wanted)])
    return outlined


def _nodule_masks(segments: list[Segment], scan: Scan) -> list[Volume]:
    return [nodule.mask for segment in segments for nodule in nodules_in(segment, scan.hu)]


def _is_another_nodule(mask: Volume, wanted: list[Volume]) -> bool:
    """Tell it from the wanted nodules themselves, and from organs."""
    return bool(mask.size_mm.max() < LARGEST_TUMOUR_MM) and all(dice(mask, own) < 1 for own in wanted)
