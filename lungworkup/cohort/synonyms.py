"""The columns of scans, masks, segments and points under other names, such as LUNA16's and PyRadiomics'."""

import re
from collections import defaultdict

from lungworkup.cohort.rows import Table, category_of, loose_key_of
from lungworkup.schema.errors import InputError
from lungworkup.schema.patients import PATIENT_COLUMNS

FILE_WORDS = ("", "path", "file", "filename", "filepath", "folder", "dir", "location")
CT_COLUMNS = tuple(f"{noun}{word}" for noun in ("ct", "image", "img", "scan", "dicom") for word in FILE_WORDS)
CASE_COLUMNS = ("case_id", "case_name", "scan_id", "seriesuid", "id", *PATIENT_COLUMNS)
SEGMENT_COLUMNS = (
    *("segment_name", "segment_label", "segment_number", "segment_id", "segment_index", "roi_name", "roi_label"),
    *("roi_number", "structure", "structure_name", "label_value", "label_id", "label_index", "mask_label"),
    "mask_value",
)
# These match a column's name without its spaces and underscores.
MASK_NAME = re.compile(r"mask|^seg|seg$|segmentation|label|^[rv]oi|contour|struct|annotation|outline|^gt")
OTHER_MASK_NAME = re.compile(r"^(lungs?|lobes?|body|organs?|airways?)(mask|seg|label)|^given|pred|model")
IMAGE_FILE = re.compile(r"(?i)\.(nii|nii\.gz|nrrd|nhdr|mha|mhd|hdr|dcm)\"?$")
IN_MILLIMETRES = re.compile(
    r"(nodule|lesion|tumou?r|target|coord(inate)?s?|cent(er|re|roid)|pos(ition)?|point|seed|click|world|physical"
    r"|lps|ras|mm)+"
)
NO_POSITION = re.compile(r"spac|size|dim|shape|matrix|origin|res|fov|diam|extent|len|width|axis|thick|rad|^d$")


def add_standard_columns(table: Table) -> None:
    """Add case, ct, mask, segment, x, y and z where the table has them under other names, which it keeps too."""
    _copy(table, "ct", _first(table, CT_COLUMNS))
    _copy(table, "case", _first(table, CASE_COLUMNS) or _first(table, ("image",)))
    if not any(map(table.has, ("mask", "x", "across"))):
        _copy(table, "mask", _mask_column(table))
    if not any(map(table.has, ("x", "y", "z"))):
        _add_points(table)
    if table.has("mask"):
        _copy(table, "segment", _first(table, SEGMENT_COLUMNS) or _label_column(table))
    elif not any(map(table.has, ("x", "across"))):
        _add_written_points(table)
        if not table.has("x"):
            _refuse_other_positions(table)


def _first(table: Table, names: tuple[str, ...]) -> str | None:
    return next(map(table.spelling, filter(table.has, names)), None)


def _copy(table: Table, name: str, source: str | None) -> None:
    if source and not table.has(name):
        table.add_column(name, [row[source] for row in table], source=source)


def _mask_column(table: Table) -> str | None:
    """Find the column that is named like a mask and holds paths."""
    found = []
    for column in table.columns:
        name = loose_key_of(column)
        if MASK_NAME.search(name) and not OTHER_MASK_NAME.search(name):
            paths = [row.path(column) for row in table if not row.is_missing(column)]
            if any(IMAGE_FILE.search(path.name) or (path.is_dir() and not path.name.isdecimal()) for path in paths):
                found.append(column)
    if len(found) > 1:
        raise InputError(f"{table.path} has masks in the columns {', '.join(found)}, so name one of them 'mask'.")
    return found[0] if found else None


def _label_column(table: Table) -> str | None:
    """Find PyRadiomics' `Label`, which is a value in the mask. In other tables, `label` is an outcome."""
    by_mask = defaultdict(list)
    for row in table:
        if not row.is_missing("label"):
            by_mask[row["case"], row["mask"]].append(category_of(row["label"]))
    labels = {label for own in by_mask.values() for label in own}
    if not labels or not all(label.isdecimal() and int(label) > 0 for label in labels):
        return None
    is_pyradiomics = table.has("image") or (table.spelling("label") == "Label" and labels != {"1"})
    tells_rows_apart = any(len(set(own)) > 1 for own in by_mask.values())
    return table.spelling("label") if is_pyradiomics or tells_rows_apart else None


def _triples(table: Table) -> dict[str, list[str]]:
    """Find the columns whose names differ only in x, y and z, by the rest of their name."""
    columns = {loose_key_of(column): column for column in table.columns}
    triples = {}
    for name in columns:
        for match in re.finditer("x", name):
            before, after = name[: match.start()], name[match.end() :]
            if all(f"{before}{axis}{after}" in columns for axis in "yz"):
                triples[before + after] = [columns[f"{before}{axis}{after}"] for axis in "xyz"]
    # Slicer's tables of points.
    return triples | {name: list(map(columns.__getitem__, name)) for name in ("lps", "ras") if {*name} <= {*columns}}


def _add_points(table: Table) -> None:
    found = {rest: columns for rest, columns in _triples(table).items() if IN_MILLIMETRES.fullmatch(rest)}
    if len(found) > 1 or table.has("mask"):
        found.pop("mm", None)  # LungWorkup's own x_mm is a result
    if len(found) > 1 and not table.has("mask"):
        listed = " and in ".join(", ".join(columns) for columns in found.values())
        raise InputError(f"{table.path} has points in {listed}, so name the right ones x, y and z.")
    if len(found) == 1:
        ((rest, columns),) = found.items()
        for axis, column in zip("xyz", columns, strict=True):
            if "ras" in rest and axis != "z":
                flipped = ["" if (value := row.number(column)) is None else f"{-value:.6f}" for row in table]
                table.add_column(axis, flipped, source=column)
            else:
                _copy(table, axis, column)


def _add_written_points(table: Table) -> None:
    """Take x, y and z from the one column such as `centroid` whose cells are points such as (-47.5, 30, 12)."""
    named = [name for name in table.columns if name.lower() == "at" or IN_MILLIMETRES.fullmatch(loose_key_of(name))]
    found = [name for name in named if any(row.points(name) for row in table)]
    if len(found) > 1:
        raise InputError(f"{table.path} has points in {' and in '.join(found)}, so give the right ones as x, y and z.")
    for column in found:
        points = [row.points(column) for row in table]
        for row, own in zip(table, points, strict=True):
            if len(own) != 1 and not row.is_missing(column):
                raise row.error(f"'{row[column]}' in the column '{column}' is not one point such as -47.5,30,12.")
        signs = (-1, -1, 1) if "ras" in column.lower() else (1, 1, 1)
        for index, axis in enumerate("xyz"):
            table.add_column(
                axis, [f"{signs[index] * own[0][index]:.6f}" if own else "" for own in points], source=column
            )


def _refuse_other_positions(table: Table) -> None:
    """Searching the scans instead would give each row's labels to nodules that it does not mean."""
    found = [columns for rest, columns in _triples(table).items() if not NO_POSITION.search(rest)]
    if all(map(table.has, "ijk")):
        found.append(list(map(table.spelling, "ijk")))
    if found:
        raise InputError(
            f"The columns {', '.join(found[0])} of {table.path} may be positions in voxels. Give each point in LPS "
            "millimetres in columns named x, y and z, or leave those empty to search the scans."
        )
