"""A folder of patients, as the cohort table that its names imply."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lungworkup.cohort import Row, Table
from lungworkup.cohort.rows import Header
from lungworkup.schema.batch import BATCH_FILE
from lungworkup.schema.errors import InputError

COLUMNS = ("case", "patient", "ct", "mask")
IMAGE_SUFFIX = re.compile(r"(?i)\.(nii(\.gz)?|nrrd|nhdr|mha|mhd)$")
MASK_WORD = re.compile(r"(?i)(?<![a-z])(mask|seg|segmentation|label|roi)s?(tr|ts)?(?![a-z])")
CT_WORD = re.compile(r"(?i)(?<![a-z])(ct|image|img|scan|volume)s?(tr|ts)?(?![a-z])")


class _Scan(NamedTuple):
    case: str
    patient: str
    ct: Path
    masks: list[Path]


def table_of_folder(folder: Path, out: Path) -> Table:
    header = Header(COLUMNS)
    lines = [
        (scan.case, scan.patient, str(scan.ct), mask)
        for scan in _scans(folder, out)
        for mask in list(map(str, scan.masks)) or [""]
    ]
    if not lines:
        raise InputError(f"{folder} holds no patients: each needs a folder, or a NIfTI, NRRD or MetaImage file.")
    rows = [Row(folder, line, dict(zip(COLUMNS, cells, strict=True)), header) for line, cells in enumerate(lines, 1)]
    return Table(folder, header, rows)


def _scans(folder: Path, out: Path) -> list[_Scan]:
    entries = [path for path in sorted(folder.iterdir()) if _is_input(path, out)]
    shared = [path for path in entries if _is_shared_folder(path)]
    entries += [path for common in shared for path in sorted(common.iterdir()) if _is_input(path, out)]
    scans: list[_Scan] = []
    masks = defaultdict(list)
    for path in entries:
        if path.is_dir() and path not in shared:
            scans += _scans_of_patient(path)
        elif _is_an_image(path) and _is_a_mask(path, folder):
            masks[_key(path.name)].append(path)
        elif _is_an_image(path):
            scans.append(_Scan(_stem(path.name), _stem(path.name), path, []))
    for scan in scans:
        scan.masks.extend(masks.pop(_key(scan.case), []))
    # A mask without its scan fails as "not a chest CT", and so is not lost from sight.
    return scans + [_Scan(mask.name, mask.name, mask, []) for unused in masks.values() for mask in unused]


def _scans_of_patient(patient: Path) -> Iterator[_Scan]:
    """Find a patient's scans and masks. A folder without an image file is itself the scan, in DICOM."""
    files = [path for path in sorted(patient.rglob("*")) if _is_an_image(path)]
    masks = [path for path in files if _is_a_mask(path, patient)]
    cts = [path for path in files if path not in masks] or [patient]
    if len(cts) == 1:
        yield _Scan(patient.name, patient.name, cts[0], masks)
        return
    scan_of = {mask: _scan_of(mask, cts) for mask in masks}
    for ct in (*cts, *(mask for mask in masks if scan_of[mask] is None)):
        own = [mask for mask in masks if scan_of[mask] == ct]
        yield _Scan("_".join([*ct.parent.relative_to(patient.parent).parts, _stem(ct.name)]), patient.name, ct, own)


def _scan_of(mask: Path, cts: list[Path]) -> Path | None:
    """Find a mask's scan in the nearest folder that has any: the only one there, or the one with its name."""
    around = ([ct for ct in cts if folder in ct.parents] for folder in mask.parents)
    near = [ct for ct in cts if ct.parent == mask.parent] or next(filter(None, around))
    fitting = [ct for ct in near if len(near) == 1 or _key(ct.name) == _key(mask.name)]
    return fitting[0] if len(fitting) == 1 else None


def _is_input(path: Path, out: Path) -> bool:
    return not (path.name.startswith((".", "__")) or path == out or (path / BATCH_FILE).exists())


def _is_an_image(path: Path) -> bool:
    return bool(IMAGE_SUFFIX.search(path.name)) and not path.name.startswith(".") and path.is_file()


def _is_shared_folder(path: Path) -> bool:
    """Tell whether a folder holds all patients' files, as images/ or labelsTr/ do."""
    return path.is_dir() and bool(MASK_WORD.fullmatch(path.name) or CT_WORD.fullmatch(path.name))


def _is_a_mask(path: Path, within: Path) -> bool:
    return bool(MASK_WORD.search(path.name) or (path.parent != within and MASK_WORD.fullmatch(path.parent.name)))


def _stem(name: str) -> str:
    return IMAGE_SUFFIX.sub("", name)


def _key(name: str) -> str:
    """Give what a scan's name and its mask's have in common. nnU-Net ends a scan's name with _0000."""
    words = CT_WORD.sub("", MASK_WORD.sub("", _stem(name).removesuffix("_0000")))
    return re.sub(r"[\s._-]+", "_", words).strip("_")
