"""Test inputs: a volume stored in other ways."""

import numpy as np
import pydicom
from pydicom.dataset import FileMetaDataset
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, generate_uid

from lungworkup.images.masks import Segment
from lungworkup.images.phantom import scanned
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume
from lungworkup.nodule.measure import measure
from lungworkup.pleura.proposal import propose
from lungworkup.workup.pipeline import with_pleura


def measured(shapes, outline=None, threshold_hu=-300, **scanner):
    """The findings for an outline, by default the first shape's own."""
    ct = scanned(shapes, **{"size_mm": 48, **scanner})
    return measure(Scan(ct), Segment("N", (outline or shapes[0]).mask(ct)), threshold_hu).findings


def pleura_of(ct, mask, annotations=None, lobes=(), header=None):
    scan = Scan(ct, header)
    nodule = measure(scan, Segment("N", mask, annotations=annotations or {}), -300)
    return with_pleura(nodule, propose(scan, nodule.segment, lobes)).pleura


def reordered(volume, rng):
    """The same voxels in the same places, with the array's axes shuffled and flipped."""
    order = rng.permutation(3)
    array, affine = volume.array.transpose(order), volume.affine[:, [*order, 3]].copy()
    for axis in np.flatnonzero(rng.random(3) < 0.5):
        array = np.flip(array, axis)
        affine[:3, 3] += affine[:3, axis] * (array.shape[axis] - 1)
        affine[:3, axis] *= -1
    return Volume(array, affine)


def write_dicom(volume, folder, *, skip=(), **fields):
    """A series in shuffled files without extensions. Image 1 is the array's last slice."""
    folder.mkdir(parents=True, exist_ok=True)
    steps = volume.affine[:3, :3] / volume.spacing
    shared = {
        "Modality": "CT",
        "SOPClassUID": CTImageStorage,
        "StudyInstanceUID": generate_uid(),
        "SeriesInstanceUID": generate_uid(),
        "FrameOfReferenceUID": generate_uid(),
        "SeriesNumber": 1,
        "PatientName": "Phantom^Chest",
        "PatientID": "ID-4711",
        **dict.fromkeys(["PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID", "StudyDate", "StudyTime"], ""),
        "ImageOrientationPatient": np.round([*steps[:, 2], *steps[:, 1]], 8).tolist(),
        "PixelSpacing": volume.spacing[1:].tolist(),
        "SliceThickness": volume.spacing[0],
        "RescaleIntercept": -1024,
        "RescaleSlope": 1,
        **fields,
    }
    for name, index in enumerate(np.random.default_rng(0).permutation(volume.shape[0])):
        if index in skip:
            continue
        image = pydicom.Dataset()
        image.file_meta = FileMetaDataset()
        image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        image.update(shared)
        image.InstanceNumber = int(volume.shape[0] - index)
        image.ImagePositionPatient = np.round(volume.to_physical([index, 0, 0]), 6).tolist()
        image.set_pixel_data((volume.array[index] + 1024).astype(np.int16), "MONOCHROME2", 16)
        image.save_as(folder / f"IM{name}", enforce_file_format=True)
    return folder
