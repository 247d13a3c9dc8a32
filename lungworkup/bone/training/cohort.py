"""A cohort's scans as training cases. They wait on the disk, since a hundred scans would not fit in memory."""

import zlib
from collections.abc import Container, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch

from lungworkup.anatomy.skeleton import HU_RANGE
from lungworkup.bone.network.cascade import FINE_MM
from lungworkup.bone.network.sampler import Case, dense_voxels
from lungworkup.bone.outlines import outlined_lesions
from lungworkup.bone.training.training_set import voxel_digest
from lungworkup.cohort import Row
from lungworkup.cohort.cases import by_scan, naming_the_row, read_scan
from lungworkup.images.masks import resample_mask
from lungworkup.images.regrid import regridded
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array, Volume
from lungworkup.runtime.progress import Progress

VOXELS_KEPT_PER_LESION = 500


def read_scans(rows: Sequence[Row], label: str) -> Iterator[tuple[Row, Scan, list[Volume]]]:
    """Each scan once, with the lesions of all of its rows."""
    scans, progress = by_scan(rows), Progress(label)
    for done, own_rows in enumerate(scans):
        progress(done, len(scans))
        with naming_the_row(own_rows[0]):
            scan = read_scan(own_rows[0])
        distinct = {(row["mask"], row["segment"]): row for row in own_rows}
        yield own_rows[0], scan, [lesion for row in distinct.values() for lesion in outlined_lesions(row, scan)]
    if scans:
        progress(len(scans), len(scans))


def check_held_out(rows: Sequence[Row], trained_on: Container[str]) -> None:
    """Reads the held-out scans before training, and refuses any that the starting model was `trained_on`."""
    for row, scan, _ in read_scans(rows, "Checking held-out scans"):
        if voxel_digest(scan) in trained_on:
            raise row.error(
                "the starting model was trained on this scan, so name other patients for validation and test "
                "in a column 'split'."
            )


def training_cases(rows: Sequence[Row], cache: Path) -> tuple[list[Case], int, set[str]]:
    """The cases, a checksum that tells whether a checkpoint belongs to this cohort, and each scan's digest."""
    cache.mkdir(parents=True, exist_ok=True)
    cases, checksum, digests, rng = [], 0, set(), np.random.default_rng(0)
    for number, (_, scan, lesions) in enumerate(read_scans(rows, "Reading training scans")):
        digests.add(voxel_digest(scan))
        grid = regridded(scan.hu, np.maximum(scan.hu.spacing, FINE_MM), HU_RANGE)
        hu, labels, voxels = np.rint(grid.array).astype(np.int16), np.zeros(grid.shape, np.uint8), []
        for lesion in lesions:
            box = grid.box_around(lesion)
            labels[box] |= resample_mask(lesion, grid.crop(box))
            points = lesion.to_physical(rng.choice(np.argwhere(lesion.array), VOXELS_KEPT_PER_LESION))
            voxels.append(grid.nearest_voxel(points))
        checksum = zlib.crc32(labels.data, zlib.crc32(hu.data, checksum))
        stored = [_on_disk(array, cache / f"{number}-{name}.npy") for name, array in (("hu", hu), ("labels", labels))]
        cases.append(Case(stored[0], stored[1], grid.spacing, voxels, dense_voxels(hu, rng)))
    return cases, checksum, digests


def _on_disk(array: Array, path: Path) -> torch.Tensor:
    np.save(path, array)
    return torch.from_numpy(np.load(path, mmap_mode="c"))
