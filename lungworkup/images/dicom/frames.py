"""The slices of a multi-frame DICOM file."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pydicom

from lungworkup.images.dicom.slice import Slice, kind_from, numbers_in, values_in
from lungworkup.images.files import check_size
from lungworkup.schema.errors import InputError


def enhanced_frames(image: pydicom.Dataset, path: Path, uid: bytes, syntax: str, offset: int | None) -> list[Slice]:
    check_size([int(image.NumberOfFrames), image.Rows, image.Columns], path)
    shared = values_in([image, *macros_of(image.get("SharedFunctionalGroupsSequence") or [])])
    agents = image.get("ContrastBolusAgentSequence") or []
    shared.setdefault("ContrastBolusAgent", agents[0].get("CodeMeaning") if agents else None)
    slices = []
    for frame, groups in enumerate(image.PerFrameFunctionalGroupsSequence):
        values = shared | values_in(macros_of([groups]))
        position = numbers_in(values.get("ImagePositionPatient"))
        slices.append(Slice(path, kind_from(values, syntax), uid, frame + 1, position, offset, frame))
    return slices


def plain_frames(image: pydicom.Dataset, first: Slice) -> list[Slice]:
    """Frames without positions of their own follow the first along its normal."""
    count, kind = int(image.NumberOfFrames), first.kind
    check_size([count, *kind.shape], first.path)
    if not image.get("SpacingBetweenSlices"):
        raise InputError(f"{first.path} has {count} frames, and does not say how far apart they lie.")
    step = np.cross(kind.orientation[:3], kind.orientation[3:]) * float(image.SpacingBetweenSlices)
    return [
        replace(first, number=frame + 1, position=tuple((first.position + frame * step).tolist()), frame=frame)
        for frame in range(count)
    ]


def macros_of(groups: Iterable[pydicom.Dataset]) -> list[pydicom.Dataset]:
    return [item for group in groups for macro in group if macro.VR == "SQ" and macro.keyword for item in macro.value]
