"""The slices of a multi-frame DICOM file."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pydicom

from lungworkup.images.dicom.slice import Slice, acquisition_from, file_error, numbers_in, values_in
from lungworkup.images.integrity import check_size


def enhanced_frames(image: pydicom.Dataset, path: Path, uid: str, syntax: str) -> list[Slice]:
    check_size([int(image.NumberOfFrames), image.Rows, image.Columns], "A file of the series")
    shared = values_in([image, *macros_of(image.get("SharedFunctionalGroupsSequence") or [])])
    agents = image.get("ContrastBolusAgentSequence") or []
    shared.setdefault("ContrastBolusAgent", agents[0].get("CodeMeaning") if agents else None)
    slices = []
    for frame, groups in enumerate(image.PerFrameFunctionalGroupsSequence):
        values = shared | values_in(macros_of([groups]))
        position = numbers_in(values.get("ImagePositionPatient"))
        slices.append(Slice(path, acquisition_from(values, syntax), uid, frame + 1, position, frame))
    return slices


def plain_frames(image: pydicom.Dataset, first: Slice) -> list[Slice]:
    """The slices of a file whose frames have no positions of their own, and follow the first along its normal."""
    count, acquisition = int(image.NumberOfFrames), first.acquisition
    check_size([count, *acquisition.shape], "A file of the series")
    if not image.get("SpacingBetweenSlices"):
        raise file_error(first.path, f"has {count} frames, and does not say how far apart they lie")
    step = np.cross(acquisition.orientation[:3], acquisition.orientation[3:]) * float(image.SpacingBetweenSlices)
    return [
        replace(first, number=frame + 1, position=tuple((first.position + frame * step).tolist()), frame=frame)
        for frame in range(count)
    ]


def macros_of(groups: Iterable[pydicom.Dataset]) -> list[pydicom.Dataset]:
    return [item for group in groups for macro in group if macro.VR == "SQ" and macro.keyword for item in macro.value]
