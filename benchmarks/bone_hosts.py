"""The patients that bone lesions are made in, by split, and the real tumour tissue that fills the lesions."""

import csv
import pickle
from functools import cache
from pathlib import Path

import numpy as np
from scipy import ndimage

from benchmarks.bone_skeletons import LABELS, labelled_skeleton, trunk_skeleton
from benchmarks.lidc import DATA
from lungworkup.anatomy.skeleton import HU_RANGE
from lungworkup.bone.sites import site_probabilities
from lungworkup.bone.skeleton_file import read_skeleton
from lungworkup.bone.synthesis.host import Host
from lungworkup.images.files import read_image, view_of
from lungworkup.images.masks import crop_to_bbox, depth_mm, resample_mask
from lungworkup.images.read import read_ct
from lungworkup.images.regrid import along_axes, regridded
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array, Volume
from lungworkup.schema.bone import site_named


def _lidc(*numbers: int) -> list[str]:
    return [f"series/LIDC-IDRI-{number:04}/CT" for number in numbers]


def _limbs(*numbers: int) -> list[str]:
    return [f"limbs/STS_{number:03}/CT" for number in numbers]


TRAIN = (
    *_lidc(4, 6, 8, 293, 306),
    *(
        f"bodies/{name}/CT"
        for name in ("TCGA-DE-A4MA", "ACRIN-FLT-Breast_013", "LungFCP-01-0001", "Pancreas-CT-CB_001")
    ),
    "bodies/totalsegmentator/ct.nii.gz",
    "cancers/LUNGx-CT003/CT",
    *_limbs(1, 7, 11, 18, 21, 26, 29, 40, 46),
)
VALIDATION = (*_lidc(28), "bodies/CMB-CRC-MSB-01068/CT", "cancers/C3N-00247/CT", *_limbs(2, 36, 44))
TEST_PELVIS = ("bodies/ACRIN-FLT-Breast_001/day-3", "bodies/ACRIN-FLT-Breast_001/day-64")
TEST = (*_lidc(1, 3, 9, 314), TEST_PELVIS[0])
# Searched as they are, for false alarms.
UNTOUCHED_TEST = (
    *_lidc(1, 3, 9, 314),
    *(f"cancers/LUNG1-00{number}/CT" for number in (1, 2, 3)),
    "bodies/MIDRC-RICORD-1A-419639-000082/CT",
)
TISSUE_DEPTH_MM, TISSUES = 9, 16


def patient_of(path: str) -> str:
    return path.split("/")[1]


def skeleton_for(corpus: Path, path: str, scan: Scan) -> Volume:
    patient = patient_of(path)
    if patient.startswith("LIDC"):
        return labelled_skeleton(scan.hu, patient)
    if patient != "totalsegmentator":
        return trunk_skeleton(scan.hu, patient, [] if patient.startswith("STS") else site_probabilities(scan))
    labels = np.zeros(scan.hu.shape, np.uint8)
    for bone in read_skeleton((corpus / path).with_name("labels.nii.gz"), scan):
        labels[resample_mask(bone.mask, scan.hu)] = LABELS[str(site_named(bone.name))]
    return scan.hu.with_array(labels)


def as_trained_on(ct: Volume, skeleton: Volume) -> Host:
    ct = ct.around(crop_to_bbox(skeleton), 25)
    ct = regridded(ct, np.maximum(ct.spacing, [1.25, 1, 1]), HU_RANGE)
    return Host(ct.with_array(np.rint(ct.array).astype(np.int16)), skeleton, tumour_tissues())


def kept_host(corpus: Path, path: str, folder: Path) -> Host:
    """The host as it is trained on. It is kept in the folder, since it takes a while to label."""
    file = folder / f"{patient_of(path)}.pickle"
    if not file.exists():
        scan = read_ct(corpus / path)
        file.write_bytes(pickle.dumps(as_trained_on(scan.hu, skeleton_for(corpus, path, scan))))
    return pickle.loads(file.read_bytes())


@cache
def tumour_tissues() -> list[Array]:
    """The largest cube within each of some solid lung cancers, smoothed because the host adds its own noise."""
    with (DATA / "tumours" / "tumours.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["outline_split"] == "train"]
    blocks: list[Array] = []
    for row in rows:
        ct, mask = (view_of(read_image(DATA / "tumours" / row[name])) for name in ("ct", "mask"))
        if len(blocks) == TISSUES or mask.size_mm.min() < 3 * TISSUE_DEPTH_MM:
            continue
        grid = regridded(ct, 1)
        depth = depth_mm((along_axes(mask, grid) > 0.5) & (grid.array > -150), grid.spacing)
        if depth.max() >= TISSUE_DEPTH_MM:
            half = int(depth.max() / np.sqrt(3))
            cube = tuple(slice(at - half, at + half + 1) for at in np.unravel_index(depth.argmax(), depth.shape))
            blocks.append(ndimage.gaussian_filter(grid.array[cube], 1.2).clip(-10, 120))
    return blocks
