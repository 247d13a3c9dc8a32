"""Scans, masks and nodules, from and to what a job carries."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from lungworkup.images.dicom.series import check_modality, header_of, read_headers
from lungworkup.images.masks import Segment, resample_mask
from lungworkup.images.scan import Header, Scan
from lungworkup.images.volume import Volume
from lungworkup.nodule.measure import Nodule
from lungworkup.schema import jobs


def scan_from(data: jobs.ScanData) -> Scan:
    if data["header"]:
        header = Header(**data["header"])
    else:
        images = read_headers(map(Path, data["dicom_files"]))
        check_modality(images, "The volume")
        header = header_of(images) if images else Header()
    volume = Volume(np.load(data["array_file"]), np.array(data["affine"]))
    # So that a crash of Slicer leaves no copy of the scan.
    Path(data["array_file"]).unlink()
    return Scan(volume, header, name="The volume")


def mask_from(packed: jobs.PackedMask) -> Volume:
    voxels = np.frombuffer(jobs.unpack(packed["voxels"]), bool)
    return Volume(voxels.reshape(packed["shape"]), np.array(packed["affine"]))


def segment_from(packed: jobs.PackedSegment) -> Segment:
    solid = mask_from(packed["solid"]) if packed["solid"] else None
    return Segment(packed["name"], mask_from(packed["mask"]), solid, packed["solid_found_as"], packed["annotations"])


def packed_mask(mask: Volume, grid: Volume) -> jobs.PackedMask:
    return {
        "shape": list(grid.shape),
        "affine": grid.affine.tolist(),
        "voxels": jobs.pack(resample_mask(mask, grid).tobytes()),
    }


def packed_nodule(scan: Scan, nodule: Nodule) -> jobs.Measured:
    segment = nodule.segment
    grid = scan.as_stored.around(segment.mask)
    return {
        "segment": {
            "name": segment.name,
            "mask": packed_mask(segment.mask, grid),
            "solid": packed_mask(segment.solid, grid) if segment.solid else None,
            "solid_found_as": segment.solid_found_as,
            "annotations": segment.annotations,
        },
        "findings": asdict(nodule.findings),
        "pleura": vars(nodule.pleura) if nodule.pleura else {},
    }
