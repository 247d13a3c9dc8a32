"""The CT series in a folder, and the choice of one."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from lungworkup.images.dicom.headers import read_headers
from lungworkup.images.dicom.pixels import read_pixels
from lungworkup.images.dicom.slice import Kind, Slice
from lungworkup.schema.errors import InputError
from lungworkup.schema.slices import SAME_POSITION_MM

MAX_FILES = 100_000
SERIES_LISTED = 30


@dataclass(frozen=True)
class Series:
    """Parallel slices of one size. `name` is what --series takes: "3", or "3.2" for a part of series 3."""

    name: str
    slices: list[Slice]

    def __str__(self) -> str:
        kind = self.slices[0].kind
        plane = ("sagittal", "coronal", None)[np.abs(_normal(kind)).argmax()]
        thickness = f"{kind.thickness_mm:g} mm" if kind.thickness_mm else None
        facts = [f"'{kind.description}'", f"{len(self.slices)} images", plane, thickness, kind.kernel]
        return f"{self.name} ({', '.join(filter(None, facts))})"


def list_series(source: Path) -> list[Series]:
    """Scouts, dose reports, other modalities and stray files are passed over."""
    if not (images := read_headers(files_under(source))):
        raise InputError(f"{source} holds no DICOM images{_other_images(source)}.")
    check_modality(images, source)
    if not (slices := [image for image in images if _is_ct_slice(image)]):
        raise InputError(
            f"{source} holds no grey CT slices with a position and a pixel size, only the like of scouts and "
            "screen captures."
        )
    found = [_parts(series) for series in _grouped(slices, lambda one: one.kind.series_uid)]
    found = [stacks for parts in found if (stacks := [part for part in parts if len(part) > 1])] or found
    numbers = Counter(parts[0][0].kind.series_number for parts in found)
    listed = []
    for parts in sorted(found, key=lambda parts: parts[0][0].kind.series_number.zfill(12)):
        kind = parts[0][0].kind
        name = kind.series_number if kind.series_number and numbers[kind.series_number] == 1 else kind.series_uid
        listed += [Series(f"{name}.{n}" if len(parts) > 1 else name, part) for n, part in enumerate(parts, 1)]
    return listed


def chosen_series(source: Path, wanted: str | None = None) -> Series:
    """Its slices run along their normal, with repeated ones left out."""
    found = list_series(source)
    matching = [series for series in found if wanted is None or str(wanted) in _names(series)]
    if len(matching) != 1:
        problem = f"{len(matching)} CT series" if matching else f"no CT series {wanted}"
        listing = "; ".join(map(str, found[:SERIES_LISTED])) + "; and more" * (len(found) > SERIES_LISTED)
        raise InputError(f"{source} holds {problem}, so choose one with --series: {listing}.")
    return matching[0]


def check_modality(images: list[Slice], source: object) -> None:
    modalities = {image.kind.modality or "not given" for image in images}
    if modalities and "CT" not in modalities:
        raise InputError(f"{source} is not a CT: its DICOM modality is {', '.join(sorted(modalities))}.")


def files_under(source: Path) -> list[Path]:
    if source.is_file() and source.name.upper() != "DICOMDIR":
        return [source]
    files: list[Path] = []
    top = source if source.is_dir() else source.parent
    for folder, _, names in os.walk(top, onerror=_unless_a_system_folder, followlinks=True):
        files += [Path(folder, name) for name in names]
        if len(files) > MAX_FILES:
            raise InputError(f"{source} holds more than the limit of {MAX_FILES:,} files, so give one study's folder.")
    return sorted(files, key=str)


def _unless_a_system_folder(error: OSError) -> None:
    if not Path(error.filename).name.startswith((".", "$", "System Volume Information", "lost+found")):
        raise error


def _other_images(source: Path) -> str:
    others = (
        file for file in files_under(source) if file.name.lower().endswith((".nii", ".nii.gz", ".nrrd", ".mha", ".mhd"))
    )
    return f"; to read {other.name}, give that file itself" if (other := next(others, None)) else ""


def _names(series: Series) -> tuple[str, ...]:
    """pandas writes 3.0 for 3 in a column that has empty cells."""
    kind = series.slices[0].kind
    return series.name, kind.series_number, f"{kind.series_number}.0", kind.series_uid


def _is_ct_slice(image: Slice) -> bool:
    kind = image.kind
    is_placed = (len(image.position), len(kind.orientation), len(kind.pixel_spacing)) == (3, 6, 2)
    return kind.modality == "CT" and kind.is_grey and is_placed and "LOCALIZER" not in kind.image_type


def _grouped(slices: Iterable[Slice], key: Callable[[Slice], Hashable]) -> list[list[Slice]]:
    groups = defaultdict(list)
    for one in slices:
        groups[key(one)].append(one)
    return list(groups.values())


def _parts(series: list[Slice]) -> list[list[Slice]]:
    """One series may hold several planes, fields of view, phases or kernels."""
    grids: list[tuple[float, ...]] = []

    def grid_of(one: Slice) -> int:
        grid = (*one.kind.orientation, *one.kind.pixel_spacing, *one.kind.shape)
        for number, known in enumerate(grids):
            if math.dist(grid, known) < 1e-3:
                return number
        grids.append(grid)
        return len(grids) - 1

    parts = []
    for stack in map(_in_order, _grouped(sorted(series, key=lambda one: one.number or 0), grid_of)):
        phases = _grouped(stack, lambda one: one.kind.phase)
        # Some scanners count each slice or table position as an acquisition, but those follow one another.
        take_turns = len(list(groupby(one.kind.phase for one in stack))) > 2 * len(phases)
        are_apart = (take_turns or _repeats(stack)) and min(map(len, phases)) > 1
        parts += sorted(phases, key=lambda part: part[0].kind.phase) if are_apart else [stack]
    return parts


def _normal(kind: Kind) -> list[float]:
    return np.cross(kind.orientation[:3], kind.orientation[3:]).tolist()


def _in_order(stack: list[Slice]) -> list[Slice]:
    """Without the copies that a second export leaves under new UIDs."""
    heights = np.array([one.position for one in stack]) @ _normal(stack[0].kind)
    stack = [stack[index] for index in np.argsort(heights, kind="stable")]
    copies = {n for n in _repeats(stack) if stack[n - 1].kind.phase == stack[n].kind.phase}
    return [
        one for n, one in enumerate(stack) if n not in copies or not np.array_equal(*read_pixels(stack[n - 1 : n + 1]))
    ]


def _repeats(stack: list[Slice]) -> list[int]:
    return [n for n in range(1, len(stack)) if math.dist(stack[n - 1].position, stack[n].position) < SAME_POSITION_MM]
