"""DICOM Segmentation objects."""

from pathlib import Path

import numpy as np
import pydicom

from lungworkup.images.files import check_size
from lungworkup.images.masks import Segment, tight
from lungworkup.images.volume import Volume
from lungworkup.schema.errors import InputError


def read_dicom_seg(path: Path, frame_of_reference: str | None) -> list[Segment]:
    import highdicom  # slow to import, and most runs have no DICOM SEG

    try:
        dataset = pydicom.dcmread(path)
        if dataset.get("Modality") != "SEG":
            raise InputError(f"{path} is DICOM of modality {dataset.get('Modality')}, and a mask must be SEG.")
        if frame_of_reference and dataset.get("FrameOfReferenceUID", frame_of_reference) != frame_of_reference:
            raise InputError(f"{path} outlines another scan: its frame of reference is not the CT's.")
        check_size([int(dataset.get("NumberOfFrames", 1)), dataset.Rows, dataset.Columns], path)
        seg = highdicom.seg.Segmentation.from_dataset(dataset, copy=False)
        segments = []
        for number in seg.segment_numbers:
            volume = seg.get_volume(segment_numbers=[number])
            mask = Volume(np.asarray(volume.array)[..., 0] >= 0.5, volume.affine)
            name = str(seg.get_segment_description(number).segment_label)
            segments.append(Segment(name, tight(mask), label=int(number)))
    except InputError:
        raise
    except Exception as error:  # highdicom has no one error for a broken file
        raise InputError(f"{path} is not a readable DICOM SEG ({error}).") from error
    return segments
