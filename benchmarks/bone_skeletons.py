"""The skeletons of the scans that lesions are made in, by site. Model-labelled, and not anatomists' outlines.

In the LIDC-IDRI series, rules seed the spine, ribs, sternum and what is not bone. The points in bone_seeds.json, which
a model picked on renderings, seed the rest, and a watershed divides the bone between the seeds. A pelvis is divided
at the landmarks in that file. Other chests are labelled by the bundled site network.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage, signal
from skimage.morphology import ball, convex_hull_image
from skimage.segmentation import watershed

from lungworkup.images.masks import crop_to_bbox, largest_part
from lungworkup.images.regrid import along_axes, nearest_along_axes, regridded
from lungworkup.images.volume import Array, Volume
from lungworkup.schema.bone import SITES

STEP_MM = 1.5
BONE_HU = 135
ILIAC_CREST_MM = 48
LARGEST_MARROW_MM2 = 1500
SEEDS = Path(__file__).with_name("bone_seeds.json")
LABELS = {site: label for label, site in enumerate((*SITES, "other"), 1)}
SPINE, RIB, STERNUM, OTHER = (LABELS[site] for site in ("spine", "rib", "sternum", "other"))


def labelled_skeleton(ct: Volume, patient: str) -> Volume:
    """Filled bones, each with the number of its site in SITES, from 1."""
    grid = regridded(ct, STEP_MM, (-1000, 2000))
    return grid.with_array(divided(grid, json.loads(SEEDS.read_text())[patient]))


def trunk_skeleton(ct: Volume, patient: str, sites: Sequence[Volume]) -> Volume:
    """The same from the probability of each site, and below the waist from the patient's landmarks if it has any."""
    if sites:
        ct = ct.around(crop_to_bbox(sites[0].with_array(np.max([site.array for site in sites], axis=0) > 0.7)), 20)
    grid = regridded(ct, STEP_MM, (-1000, 2000))
    hu, parts = ndimage.gaussian_filter(grid.array, 0.5), np.zeros(grid.shape, np.uint8)
    if sites:
        shares = np.array([site.array for site in sites], np.float32)
        bone = along_axes(sites[0].with_array(shares.sum(axis=0)), grid)
        best = nearest_along_axes(sites[0].with_array(shares.argmax(axis=0).astype(np.uint8) + 1), grid)
        marrow = (ndimage.minimum_filter(bone, 3) > 0.85) & (hu > 0)
        parts = _filled(best * ((bone > 0.45) & (hu > BONE_HU) | marrow))
        _drop_discs(parts, hu, ndimage.minimum_filter(ndimage.maximum_filter(parts == SPINE, 3), (1, 7, 7)))
    if marks := json.loads(SEEDS.read_text()).get(patient):
        z = grid.to_physical(np.outer(range(len(hu)), [1, 0, 0]))[:, 2]
        below = slice(0, int(np.searchsorted(z, marks.get("sacrum_top", np.inf) + ILIAC_CREST_MM)) if sites else None)
        parts[below] = _pelvis(grid.with_array(hu[below]), marks)
    return grid.with_array(parts)


def _pelvis(ct: Volume, marks: dict[str, Any]) -> Array:
    """Whatever has a cortex, divided at the femoral heads (x and z) and the top of the sacrum."""
    hu = ct.array
    # The couch's rails are as dense as bone, and lie apart.
    body = largest_part(ndimage.minimum_filter(hu > -400, (1, 7, 7), mode="nearest"))
    body = ndimage.maximum_filter(body, (1, 3, 3))
    labels, _ = ndimage.label(body & (hu > BONE_HU - 15))
    has_cortex = np.bincount(labels[hu > 350], minlength=labels.max() + 1) > 60
    bone = has_cortex[labels] & (labels > 0)
    bone = ndimage.minimum_filter(ndimage.maximum_filter(bone, 3), 3)
    # The sacral canal and the pelvic ring enclose fat, and marrow is denser on the whole.
    sealed = ndimage.maximum_filter(bone, (1, 3, 3))
    for level, plane in enumerate(sealed):
        holes, count = ndimage.label(ndimage.binary_fill_holes(plane) & ~plane)
        is_marrow = np.bincount(holes.ravel(), minlength=count + 1) * STEP_MM**2 < LARGEST_MARROW_MM2
        bone[level] |= ndimage.minimum_filter(plane | is_marrow[holes] & (holes > 0), 3)
    z, y, x = (ct.affine[2 - n, 3] + STEP_MM * at for n, at in enumerate(np.ogrid[tuple(map(slice, hu.shape))]))
    parts = bone * np.uint8(LABELS["pelvis"])
    is_spine = bone & (z > marks.get("sacrum_top", np.inf)) & (np.abs(x - marks["midline"]) < 38)
    parts[is_spine] = SPINE
    _drop_discs(parts, hu, ndimage.minimum_filter(is_spine, (1, 7, 7)))
    for head_x, head_z in marks["femoral_heads"]:
        # The head with its socket is the thickest bone near the landmark.
        near = bone & (np.hypot(x - head_x, z - head_z) < 55)
        box = ndimage.find_objects(near.view(np.uint8))[0]
        thickness = np.zeros(hu.shape, np.float32)
        thickness[box] = (
            ndimage.distance_transform_edt(near[box]) * (np.hypot(x - head_x, z - head_z) < 22)[box[0], :, box[2]]
        )
        level, row, column = map(int, np.unravel_index(thickness.argmax(), hu.shape))
        out = (x - x.ravel()[column]) * np.sign(head_x - marks["midline"])
        down, behind = z.ravel()[level] - z, y - y.ravel()[row]
        is_femur = (out**2 + down**2 + behind**2 < 24**2) | (out > 28) & (down > -12) | (down > 95)
        is_femur |= (out > 8) & (down > 0) & ((behind < 22) | (down > 55))
        parts[bone & is_femur & (out > -50)] = LABELS["limb"]
    return parts


def _drop_discs(parts: Array, hu: Array, where: Array) -> None:
    """A disc is a thin dark layer between two end plates."""
    flat = ndimage.gaussian_filter(np.clip(hu, 50, 400), (0, 1.5, 2))
    parts[(parts == SPINE) & where & (ndimage.black_tophat(flat, (7, 1, 1)) > 40) & (hu < 220)] = 0


def divided(grid: Volume, seeds: dict[str, list[list[float]]]) -> Array:
    hu = ndimage.gaussian_filter(grid.array.astype(np.float32), 0.5)
    body = largest_part(ndimage.minimum_filter(hu, 3) > -400)
    body = np.stack([ndimage.binary_fill_holes(plane) for plane in ndimage.maximum_filter(body, 3)])
    dense = body & (hu > BONE_HU)
    labels, _ = ndimage.label(body & (ndimage.maximum_filter(hu, 3) < -500))
    sizes = np.bincount(labels[labels > 0])
    lung = (sizes > 0.2 * sizes.max())[labels]
    cage = np.stack([convex_hull_image(plane) if plane.any() else plane for plane in lung])

    canal = _canal(hu, body)
    behind = (np.arange(hu.shape[1])[:, None] - canal[:, 0, None, None]) * STEP_MM
    aside = np.abs(np.arange(hu.shape[2]) - canal[:, 1, None, None]) * STEP_MM
    descent = np.linspace(1, 0, len(hu))[:, None, None]
    from_body = np.hypot(behind + 20 + 4 * descent, aside) - 5 * descent
    near_spine = (from_body < 21) | ((behind > -20) & (aside < 40))

    markers = np.zeros(hu.shape, np.uint8)
    markers[(ndimage.maximum_filter(lung, (1, 11, 11)) & ~cage) & (aside > 45) & (hu > 300) & (behind > -90)] = RIB
    markers[ndimage.minimum_filter(cage, (5, 5, 5)) & ~near_spine] = OTHER
    markers[~near_spine & (aside < 55) & (behind < -20) & (behind > -110) & (descent > 0.35)] = OTHER
    markers[(aside > 42) & (aside < 50) & (behind > -10) & (hu > 330)] = RIB
    markers[(from_body < 11) | ((aside < 13) & (behind > -15) & (behind < 60))] = SPINE
    sternum = grid.nearest_voxel(seeds["sternum"])
    sternum = sternum[sternum[:, 0].argsort()]
    for level in range(sternum[0, 0], sternum[-1, 0]):
        row, column = (round(np.interp(level, sternum[:, 0], sternum[:, axis])) for axis in (1, 2))
        markers[level, max(row - 3, 0) : row + 7, column - 6 : column + 7] = STERNUM
    for site, points in seeds.items():
        for voxel in grid.nearest_voxel(points):
            box = tuple(slice(max(at - 2, 0), at + 3) for at in voxel)
            markers[box][hu[box] >= np.percentile(hu[box], 85)] = LABELS[site]
    parts = watershed(-np.minimum(hu, 450), markers * dense, mask=dense).astype(np.uint8)
    parts[(parts == SPINE) & ~near_spine & (behind < -20)] = OTHER
    parts[(parts == SPINE) & ~near_spine] = RIB
    parts[(parts == OTHER) & (from_body < 14)] = SPINE
    _drop_cartilage(parts, sternum)
    parts = _filled(parts)
    for point in grid.nearest_voxel(seeds["limb"])[[0, -1]]:
        _fill_humeral_head(parts, hu, point)

    in_body = (from_body < 19) & (behind < -9)
    closed = ndimage.minimum_filter(ndimage.maximum_filter(parts == SPINE, (15, 9, 9)), (15, 9, 9))
    parts[in_body & closed & (hu > -50)] = SPINE
    _drop_discs(parts, hu, (from_body < 24) & (behind < -7))
    return parts


def _fill_humeral_head(parts: Array, hu: Array, near: Array) -> None:
    """The watershed crosses the shoulder joint, so the head is found as a bright shell with a gap around it."""
    box = tuple(slice(max(at - 40, 0), at + 41) for at in near)
    bone = np.clip(hu[box] - 60, 0, 300) * np.isin(parts[box], [LABELS["limb"], LABELS["scapula"]])
    radius = np.linalg.norm(np.mgrid[-20:21, -20:21, -20:21], axis=0) * STEP_MM
    offsets = np.moveaxis(np.indices(bone.shape), 0, -1) + [side.start for side in box] - near
    fits = []
    for size in (19, 21, 23):
        shell, gap = np.abs(radius - size + 1) < 1.2, np.abs(radius - size - 2) < 1.2
        scores = signal.fftconvolve(bone, shell / shell.sum() - gap / gap.sum(), "same")
        scores[np.linalg.norm(offsets, axis=-1) * STEP_MM > 32] = 0
        fits.append((scores.max(), size, offsets.reshape(-1, 3)[scores.argmax()].tolist()))
    _, size, centre = max(fits)
    from_centre = np.linalg.norm(offsets - centre, axis=-1) * STEP_MM
    parts[box][(from_centre < size - 2) & (hu[box] > -150) | (from_centre < size + 2) & (bone > 0)] = LABELS["limb"]


def _drop_cartilage(parts: Array, sternum: Array) -> None:
    """The costal cartilages fill a triangle beside the sternum, which widens downwards."""
    levels = np.arange(len(parts))
    row, column = (np.interp(levels, sternum[:, 0], sternum[:, axis])[:, None, None] for axis in (1, 2))
    below = (sternum[-1, 0] - levels)[:, None, None] * STEP_MM
    aside = np.abs(np.arange(parts.shape[2]) - column) * STEP_MM
    is_front = (np.arange(parts.shape[1])[:, None] - row) * STEP_MM < np.clip(15 + 0.25 * below, 28, 60)
    parts[(parts == STERNUM) & ((aside > np.where(below < 20, 30, 19)) | ~is_front | (below > 170))] = OTHER
    parts[(parts == RIB) & is_front & (aside < 48 + 0.3 * below)] = OTHER


def _canal(hu: Array, body: Array) -> Array:
    """Per slice, the row and column of the spinal canal: a dark disc in a ring of bone, behind a vertebral body."""
    bone = ndimage.uniform_filter1d(np.clip(hu - 80, 0, 250) * body, 17, axis=0)
    rows, columns = np.mgrid[-25:26, -25:26] * STEP_MM
    radius = np.hypot(rows, columns)
    zones = [(radius < 6, -2.0), ((radius > 9) & (radius < 15), 1.5), (np.hypot(rows + 21, columns) < 11, 0.7)]
    template = sum(weight * zone / zone.sum() for zone, weight in zones)
    scores = signal.fftconvolve(bone, np.flip(template)[None], "same", axes=(1, 2))
    for level in range(1, len(scores)):
        scores[level] += ndimage.maximum_filter(scores[level - 1], 3)
    path = [np.array(np.unravel_index(scores[-1].argmax(), scores.shape[1:]))]
    for plane in scores[-2::-1]:
        row, column = path[-1]
        path.append(path[-1] - 1 + np.divmod(plane[row - 1 : row + 2, column - 1 : column + 2].argmax(), 3))
    return ndimage.gaussian_filter1d(np.array(path[::-1], float), 5, axis=0, mode="nearest")


def _filled(parts: Array) -> Array:
    """With the marrow, which is often no denser than soft tissue."""
    result = np.where(parts == OTHER, 0, parts)
    for label, box in enumerate(ndimage.find_objects(result), 1):
        if box:
            bone = np.pad(parts[box] == label, 4, "edge")
            bone = ndimage.binary_closing(bone, ball(3 if label == LABELS["limb"] else 2))[4:-4, 4:-4, 4:-4]
            holes = np.stack([ndimage.binary_fill_holes(plane) for plane in bone]) & ~bone
            if label == SPINE:
                holes[:] = False
            result[box][(bone | holes) & (result[box] == 0)] = label
    return result
