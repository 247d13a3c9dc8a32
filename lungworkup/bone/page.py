"""What the bone report shows. Its layout is report/templates/bone.html."""

from collections.abc import Sequence

import numpy as np

from lungworkup.bone.measure import Lesion
from lungworkup.bone.projection import mark_of, projections
from lungworkup.bone.totals import totals
from lungworkup.images.scan import Scan
from lungworkup.report.html import render
from lungworkup.report.pictures import outline_svg
from lungworkup.schema import bone
from lungworkup.schema.appearance import css
from lungworkup.schema.results import PLANES

LISTED = ("status", "score", "site", "type", "longest_diameter_mm", "volume_mm3", "mean_hu", "image_number")
BONE_WINDOW = (bone.BONE_WIDTH_HU, bone.BONE_LEVEL_HU)
FROM_A_FILE = f"The candidates are from an earlier search, whose report describes the model. {bone.NOT_EXCLUDED}"


def overview(lesions: Sequence[Lesion]) -> list[list[str]]:
    columns = [bone.COLUMNS[name] for name in LISTED]
    shown = [{**lesion.values, "site": bone.place_of(lesion.values)} for lesion in lesions]
    rows = [
        [lesion.name, *(column.display(values[column.name]) for column in columns)]
        for lesion, values in zip(lesions, shown, strict=True)
    ]
    return [["Finding", *(column.label for column in columns)], *rows]


def numbered_overview(lesions: Sequence[Lesion], prefix: str = "") -> list[list[str]]:
    heading, *rows = overview(lesions)
    return [heading, *([titled(f"{prefix}{number}", row[0]), *row[1:]] for number, row in enumerate(rows, 1))]


def report_html(scan: Scan, lesions: Sequence[Lesion], search: bone.Search | None, title: str, counted: str) -> str:
    """Render the bone report. `counted` is the status of the lesions in the totals."""
    shown = [lesion for lesion in lesions if lesion["status"] != bone.REJECTED]
    numbered = list(enumerate(shown, 1))
    statuses = [lesion["status"] for lesion in lesions]
    is_scored = any(lesion["score"] is not None for lesion in lesions)
    cautions = search.sentences if search else [FROM_A_FILE if is_scored else "No model has searched this scan."]
    return render(
        "bone.html",
        heading="Bone lesions",
        title=title,
        details=[bone.counted_as(statuses.count(each), each) for each in bone.STATUSES if each in (counted, *statuses)],
        caution=" ".join(cautions),
        projections=projections(scan, [mark_of(number, lesion) for number, lesion in numbered]),
        overview=numbered_overview(shown),
        is_reviewed=counted == bone.ACCEPTED,
        totals=_totals(lesions, counted),
        sections=[section_of(scan, number, lesion) for number, lesion in numbered],
        window_width=bone.BONE_WIDTH_HU,
        window_level=bone.BONE_LEVEL_HU,
    )


def titled(label: str, name: str) -> str:
    """Put a finding's label on the skeleton before its name, unless the name ends with it."""
    return name if name.endswith(f" {label}") else f"{label}. {name}"


def _totals(lesions: Sequence[Lesion], counted: str) -> list[list[str]]:
    volume, by_site = bone.COLUMNS["volume_mm3"], totals(lesions, counted)
    rows = [[total.site, str(total.count), volume.display(total.volume_mm3)] for total in by_site]
    return [["Site", "Count", "Volume"], *rows]


def section_of(scan: Scan, number: int, lesion: Lesion, prefix: str = "") -> dict[str, object]:
    # The centroid of a curved lesion may lie outside it.
    points = lesion.mask.to_physical(np.argwhere(lesion.mask.array))
    through = points[np.linalg.norm(points - lesion.centre, axis=1).argmin()].tolist()
    side = bone.field_of_view_mm(lesion["longest_diameter_mm"])
    return {
        "lesion": lesion,
        "title": titled(f"{prefix}{number}", lesion.name),
        "number": number,
        "place": bone.place_of(lesion.values),
        "colour": css(bone.COLOURS[lesion["status"]]),
        "size": bone.COLUMNS["longest_diameter_mm"].display(lesion["longest_diameter_mm"]),
        "pictures": {plane: outline_svg(scan.hu, lesion.mask, plane, through, side, BONE_WINDOW) for plane in PLANES},
    }
