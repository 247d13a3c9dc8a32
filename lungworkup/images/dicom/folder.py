"""The CT series in a folder, and the choice of one."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
from scipy import ndimage

from lungworkup.images.dicom.headers import read_headers
from lungworkup.images.dicom.pixels import read_pixels
from lungworkup.images.dicom.slice import Acquisition, Slice, file_error
from lungworkup.images.errors import IdentifyingError
from lungworkup.images.files import ENDINGS
from lungworkup.images.plausibility import projection_error
from lungworkup.schema.errors import InputError
from lungworkup.schema.slices import SAME_POSITION_MM

MAX_FILES = 100_000
SERIES_LISTED = 30
MAX_RETAKE_SHARE, MAX_RETAKE_DIFFERENCE_HU = 0.15, 40


@dataclass(frozen=True)
class Series:
    """Parallel slices of one size. `name` is what `series` takes: "3", or "3.2" for a part of series 3."""

    name: str
    slices: list[Slice]

    def __str__(self) -> str:
        acquisition = self.slices[0].acquisition
        plane = ("sagittal", "coronal", None)[np.abs(_normal(acquisition)).argmax()]
        thickness = f"{acquisition.thickness_mm:g} mm" if acquisition.thickness_mm else None
        facts = [f"'{acquisition.description}'", f"{len(self.slices)} images", plane, thickness, acquisition.kernel]
        return f"{self.name} ({', '.join(filter(None, facts))})"


def list_series(source: Path) -> list[Series]:
    """The CT series under a folder. Scouts, dose reports, other modalities and stray files are passed over."""
    if not (images := read_headers(files_under(source))):
        other = next((file.name for file in files_under(source) if file.name.lower().endswith(ENDINGS)), None)
        hint = f"; to read {other}, give that file itself" if other else ""
        raise IdentifyingError(
            f"{source} holds no DICOM images{hint}.", {f"to read {other},": "to read an image in it,"}
        )
    check_modality(images, source)
    if not (slices := [image for image in images if _is_ct_slice(image)]):
        raise InputError(
            f"{source} holds no grey CT slices with a position and a pixel size, only the like of scouts and "
            "screen captures."
        )
    found = [_parts(series) for series in _grouped(slices, lambda one: one.acquisition.series_uid)]
    found = [stacks for parts in found if (stacks := [part for part in parts if len(part) > 1])] or found
    numbers = Counter(parts[0][0].acquisition.series_number for parts in found)
    listed = []
    for parts in sorted(found, key=lambda parts: parts[0][0].acquisition.series_number.zfill(12)):
        acquisition = parts[0][0].acquisition
        name = (
            acquisition.series_number
            if acquisition.series_number and numbers[acquisition.series_number] == 1
            else acquisition.series_uid
        )
        listed += [Series(f"{name}.{n}" if len(parts) > 1 else name, part) for n, part in enumerate(parts, 1)]
    return listed


def chosen_series(source: Path, wanted: str | None = None) -> Series:
    """The series with that number or UID, or else the only one that is not a projection."""
    found = list_series(source)
    if wanted is None:
        matching = [series for series in found if not series.slices[0].acquisition.is_projection] or found[:1]
    else:
        matching = [series for series in found if str(wanted).strip() in _names(series)]
    if len(matching) != 1:
        problem = f"{len(matching)} CT series" if matching else f"no CT series {wanted}"
        listing = "; ".join(map(str, found[:SERIES_LISTED])) + ("; and more" if len(found) > SERIES_LISTED else "")
        acquisitions = [series.slices[0].acquisition for series in found]
        stand_ins = {f"('{one.description}', ": "(" for one in acquisitions}
        stand_ins |= {one.series_uid: "a series that needs its UID" for one in acquisitions if one.series_uid}
        raise IdentifyingError(f"{source} holds {problem}, so choose one with `series`: {listing}.", stand_ins)
    return matching[0]


def check_modality(images: list[Slice], source: object) -> None:
    """Refuses images that are not CT, or only projections of it."""
    modalities = {image.acquisition.modality or "not given" for image in images}
    if modalities and "CT" not in modalities:
        raise InputError(f"{source} is not a CT: its DICOM modality is {', '.join(sorted(modalities))}.")
    if images and all(image.acquisition.is_projection for image in images):
        raise projection_error(source)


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
        raise file_error(Path(error.filename), "cannot be opened") from error


def _names(series: Series) -> tuple[str, ...]:
    """What the series may be asked for by. pandas writes 3.0 for 3 in a column that has empty cells."""
    acquisition = series.slices[0].acquisition
    return series.name, acquisition.series_number, f"{acquisition.series_number}.0", acquisition.series_uid


def _is_ct_slice(image: Slice) -> bool:
    acquisition = image.acquisition
    is_placed = (len(image.position), len(acquisition.orientation), len(acquisition.pixel_spacing)) == (3, 6, 2)
    return (
        acquisition.modality == "CT" and acquisition.is_grey and is_placed and "LOCALIZER" not in acquisition.image_type
    )


def _grouped(slices: Iterable[Slice], key: Callable[[Slice], Hashable]) -> list[list[Slice]]:
    groups = defaultdict(list)
    for one in slices:
        groups[key(one)].append(one)
    return list(groups.values())


def _parts(series: list[Slice]) -> list[list[Slice]]:
    """Splits a series that holds several planes, fields of view, phases or kernels."""
    grids: list[tuple[float, ...]] = []

    def grid_of(one: Slice) -> int:
        grid = (*one.acquisition.orientation, *one.acquisition.pixel_spacing, *one.acquisition.shape)
        for number, known in enumerate(grids):
            if math.dist(grid, known) < 1e-3:
                return number
        grids.append(grid)
        return len(grids) - 1

    parts: list[list[Slice]] = []
    for stack in map(_in_order, _grouped(sorted(series, key=lambda one: one.number or 0), grid_of)):
        phases = _grouped(stack, lambda one: one.acquisition.phase)
        single = _without_retakes(stack)
        # Some scanners count each slice or table position as an acquisition, but those follow one another.
        take_turns = len(list(groupby(one.acquisition.phase for one in single))) > 2 * len(phases)
        are_apart = (take_turns or _repeats(single)) and min(map(len, phases)) > 1
        phases.sort(key=lambda part: part[0].acquisition.phase)
        parts += map(_without_retakes, phases) if are_apart else [single]
    return parts


def _normal(acquisition: Acquisition) -> list[float]:
    return np.cross(acquisition.orientation[:3], acquisition.orientation[3:]).tolist()


def _in_order(stack: list[Slice]) -> list[Slice]:
    """Along the normal, and without the copies that a second export leaves under new UIDs."""
    heights = np.array([one.position for one in stack]) @ _normal(stack[0].acquisition)
    stack = [stack[index] for index in np.argsort(heights, kind="stable")]
    copies = {
        n
        for n in _repeats(stack)
        if stack[n - 1].acquisition.phase == stack[n].acquisition.phase
        and np.array_equal(*read_pixels(stack[n - 1 : n + 1]))
    }
    return [one for n, one in enumerate(stack) if n not in copies]


def _without_retakes(stack: list[Slice]) -> list[Slice]:
    """Keeps the first image of the few positions that were imaged twice, if the two show the same anatomy."""

    def is_retake(n: int) -> bool:
        first, second = read_pixels(stack[n - 1 : n + 1]).astype(np.float32).clip(-1000, 1000)
        return bool(np.abs(ndimage.uniform_filter(first - second, 8)).mean() < MAX_RETAKE_DIFFERENCE_HU)

    repeats = _repeats(stack)
    if len(repeats) > max(1, MAX_RETAKE_SHARE * len(stack)) or not all(map(is_retake, repeats)):
        return stack
    return [one for n, one in enumerate(stack) if n not in repeats]


def _repeats(stack: list[Slice]) -> list[int]:
    return [n for n in range(1, len(stack)) if math.dist(stack[n - 1].position, stack[n].position) < SAME_POSITION_MM]
