"""Radiotherapy structure sets, whose contours are filled on the CT's own voxels."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np
from pydicom import Dataset

from lungworkup.images.dicom.sections import SAME_LEVEL_MM, Section, distinct_levels, stacked
from lungworkup.images.integrity import check_size
from lungworkup.images.masks import Segment
from lungworkup.images.scan import Header
from lungworkup.images.segment_choice import Entry, Role
from lungworkup.images.volume import Array, Volume
from lungworkup.schema.slices import MAX_GAP_MM, MAX_HOLE_MM

XOR = "CLOSEDPLANAR_XOR"
CLOSED = ("CLOSED_PLANAR", XOR)
# Planning systems call almost anything an ORGAN, tumours too, so that type says nothing.
ROLES = {"GTV": Role.TUMOUR} | dict.fromkeys(("CTV", "PTV", "EXTERNAL", "AVOIDANCE", "SUPPORT", "BOLUS"), Role.OTHER)
OBLIQUE_PIXEL_MM = 0.25
# Settles a contour that runs exactly through voxel centres: of two opposite sides, one is inside.
NUDGE = 1e-3


def structures_in(dataset: Dataset, ct: Volume | None, header: Header) -> list[Entry]:
    """The structures that enclose something, which markers and isocentres do not."""
    contours: dict[int, list[Dataset]] = defaultdict(list)
    for roi in dataset.get("ROIContourSequence", []):
        closed = [one for one in roi.get("ContourSequence", []) if one.get("ContourGeometricType") in CLOSED]
        contours[int(roi.ReferencedROINumber)] += closed
    roles = {
        int(note.ReferencedROINumber): ROLES.get(note.get("RTROIInterpretedType"), Role.UNKNOWN)
        for note in dataset.get("RTROIObservationsSequence", [])
    }
    whole_set = [contour for own in contours.values() for contour in own]

    def load(name: str, number: int) -> Segment:
        return Segment(name, _mask(contours[number], whole_set, ct, header), label=number)

    names = {
        int(roi.ROINumber): str(roi.get("ROIName") or f"ROI {roi.ROINumber}")
        for roi in dataset.StructureSetROISequence
        # One set may also hold structures of a PET or MR, in that scan's own coordinates.
        if len({header.frame_of_reference, roi.get("ReferencedFrameOfReferenceUID")} - {None, ""}) < 2
    }
    return [
        Entry(name, number, partial(load, name, number), roles.get(number, Role.UNKNOWN))
        for number, name in names.items()
        if contours[number]
    ]


def _points(contour: Dataset) -> Array:
    # From the raw text, since pydicom would make an object of each of a million numbers.
    value = contour.get_item("ContourData").value
    return np.array(value.strip(b" \0").split(b"\\") if isinstance(value, bytes) else value, float).reshape(-1, 3)


def _mask(contours: list[Dataset], whole_set: list[Dataset], ct: Volume | None, header: Header) -> Volume:
    polygons = [points for contour in contours if len(points := _points(contour)) > 2]
    if not polygons:
        return Volume(np.zeros((0, 0, 0), bool), np.eye(4))
    ct_grid = _parallel_grid(polygons, ct) if ct else None
    grid = ct_grid or _oblique_grid(polygons)
    step_mm = 1 / np.linalg.norm(np.linalg.inv(grid.affine)[0, :3])

    def levels_mm(outlines: Sequence[Array]) -> Array:
        return grid.to_index([points.mean(axis=0) for points in outlines])[:, 0] * step_mm

    levels = distinct_levels(own_levels := levels_mm(polygons))
    thickness_mm = _regular_gap(levels) or _regular_gap(distinct_levels(levels_mm(list(map(_points, whole_set)))))
    is_on_ct_slices = ct_grid is not None and np.allclose(levels / step_mm, np.rint(levels / step_mm), atol=0.1)
    if not thickness_mm and not is_on_ct_slices:
        gap = np.diff(levels).min(initial=np.inf)
        thickness_mm = gap if gap <= MAX_HOLE_MM else float(ct.spacing.max()) if ct else 1

    is_xor = any(contour.ContourGeometricType == XOR for contour in contours)
    numbers = np.searchsorted(levels, own_levels, side="right") - 1
    sections = [
        _section([grid.to_index(polygons[n]) for n in np.flatnonzero(numbers == number)], is_xor)
        for number in range(len(levels))
    ]
    return stacked(sections, grid.affine, thickness_mm / step_mm, header.slice_corners if ct_grid else ())


def _parallel_grid(polygons: list[Array], ct: Volume) -> Volume | None:
    """The CT's grid with the axis across the contours first, if there is such an axis."""
    depths = np.max([np.ptp(ct.to_index(points), axis=0) for points in polygons], axis=0) * ct.spacing
    if depths.min() > 2 * SAME_LEVEL_MM:
        return None
    order = np.roll(range(3), -depths.argmin())
    return Volume(ct.array.transpose(order), ct.affine[:, [*order, 3]])


def _oblique_grid(polygons: list[Array]) -> Volume:
    """A fine grid in the contours' plane, for those that were drawn on a series with other axes."""
    centred = np.concatenate([points - points.mean(axis=0) for points in polygons])
    affine = np.eye(4)
    affine[:3, :3] = np.linalg.eigh(centred.T @ centred)[1] * max(OBLIQUE_PIXEL_MM, np.ptp(centred) / 300)
    affine[:3, 3] = polygons[0][0]
    return Volume(np.empty((0, 0, 0)), affine)


def _regular_gap(levels_mm: Array) -> float:
    """The slice spacing that contours at those levels were drawn with, or 0 if they do not show it."""
    gaps = np.sort(np.diff(levels_mm))
    return float(gaps[0]) if len(gaps) > 1 and gaps[1] < 1.1 * gaps[0] and gaps[0] <= MAX_GAP_MM else 0


def _section(polygons: list[Array], is_xor: bool) -> Section:
    """A contour inside another is a hole. Contours that only overlap are united, unless the file asks for XOR."""
    points = np.concatenate(polygons)
    corner = np.floor(points[:, 1:].min(axis=0)).astype(int)
    shape = np.ceil(points[:, 1:].max(axis=0)).astype(int) + 1 - corner
    check_size([*shape.tolist(), len(polygons)], "A contour")
    areas = sorted((filled(polygon[:, 1:] - corner, shape) for polygon in polygons), key=np.count_nonzero, reverse=True)
    pixels = areas[0].copy()
    for area, larger in zip(areas[1:], areas, strict=False):
        if is_xor:
            pixels ^= area
        elif not np.array_equal(area, larger):
            pixels[area] = np.count_nonzero(pixels[area]) < 0.9 * np.count_nonzero(area)
    return Section(float(points[:, 0].mean()), corner, pixels)


def filled(polygon: Array, shape: Array) -> Array:
    """The pixels whose centres lie inside, by the even-odd rule, under which a keyhole contour leaves its hole."""
    starts = polygon - NUDGE
    ends = np.roll(starts, -1, axis=0)
    first_rows, stop_rows = np.sort(np.ceil([starts[:, 0], ends[:, 0]]).astype(int), axis=0)
    counts = stop_rows - first_rows
    # One entry for each row that each edge crosses.
    edges = np.repeat(np.arange(len(starts)), counts)
    rows = first_rows[edges] + np.arange(len(edges)) - (np.cumsum(counts) - counts)[edges]
    start, along = starts[edges], (ends - starts)[edges]
    columns = np.ceil(start[:, 1] + (rows - start[:, 0]) / along[:, 0] * along[:, 1]).astype(int)
    crossings = np.zeros(shape, bool)
    np.logical_xor.at(crossings, (rows, columns), True)
    return np.logical_xor.accumulate(crossings, axis=1)
