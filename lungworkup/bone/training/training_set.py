"""Adds a reviewed scan to a folder that `lungworkup train bone` takes as it is."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lungworkup.cohort import read_table
from lungworkup.images.files import write_volume
from lungworkup.images.labelmaps import write_seg_nrrd
from lungworkup.images.masks import Segment, on_grid
from lungworkup.images.scan import Scan
from lungworkup.runtime.csv_file import write_rows
from lungworkup.runtime.staging import staged
from lungworkup.schema.bone import ACCEPTED, CANDIDATE, COHORT_FILE, NO_LESION, counted_as, status_of
from lungworkup.schema.errors import InputError


def add_to_training_set(scan: Scan, segments: Sequence[Segment], folder: Path, patient: str = "") -> tuple[str, int]:
    """Adds the scan, or replaces its outlines, and returns the case's name and the table's number of rows.

    Files are named after the voxels, and hold no header, so that no name of the patient's gets into the folder.
    """
    statuses = [status_of(segment.annotations) for segment in segments]
    if unread := statuses.count(CANDIDATE):
        raise InputError(f"Accept or reject the remaining {counted_as(unread, CANDIDATE)} first.")
    accepted = [segment for segment, status in zip(segments, statuses, strict=True) if status == ACCEPTED]
    outlines = [replace(each, name=f"Lesion {n}", mask=on_grid(each, scan.hu)) for n, each in enumerate(accepted, 1)]
    case = f"case-{voxel_digest(scan)}"

    rows = read_table(folder / COHORT_FILE, ["case", "ct", "mask"]) if (folder / COHORT_FILE).exists() else None
    own = {"case": case, "ct": f"{case}.nrrd", "mask": f"{case}.seg.nrrd" if outlines else NO_LESION}
    earlier = next((row for row in rows or () if row["case"] == case), None)
    # Without a code it stays empty, since any stand-in would outrank a column such as patient_id.
    own["patient"] = patient.strip() or (earlier["patient"] if earlier else "")
    cells = {rows.spelling(name) if rows is not None and rows.has(name) else name: cell for name, cell in own.items()}
    lines = [row.as_written() | (cells if row is earlier else {}) for row in rows or ()] + ([] if earlier else [cells])
    header = list(dict.fromkeys([*(rows.columns if rows is not None else ()), *cells]))
    # Files move in the order of their names, so the table never names a file that is not there yet.
    with staged(folder) as staging:
        write_volume(scan.hu, staging / own["ct"], compress=True)
        if outlines:
            write_seg_nrrd(outlines, scan.hu, staging / own["mask"], noun="Lesion")
        write_rows(staging / COHORT_FILE, header, ([line.get(name) for name in header] for line in lines))
    return case, len(lines)


def voxel_digest(scan: Scan) -> str:
    digest = hashlib.sha256()
    for plane in scan.hu.array:
        digest.update(plane.astype("<f4", order="C").data)
    return digest.hexdigest()[:12]
