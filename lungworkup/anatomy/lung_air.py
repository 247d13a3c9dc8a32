"""Which of a scan's air is lung, and which is bowel gas, sinuses, the couch's foam or the room."""

import numpy as np
from scipy import ndimage

from lungworkup.anatomy.morphology import dilated, eroded
from lungworkup.images.volume import Array, Volume

SOFT_HU = -250
# Three quarters of a pocket of gas are darker than this, and so may be a lung with severe emphysema.
GAS_HU = -915
# Half of the room is darker than this, even with its clothes and cushions.
ROOM_HU = -940
# Vessels show in an axial slice as bright dots with air all around. Lung has 5 to 18 in 1,000 cells.
VESSEL_CONTRAST_HU, AROUND_VESSEL_HU = 80, -600
FEWEST_VESSELS, FEWEST_VESSELS_PER_CELL = 10, 0.004
# A smaller piece of lung lies beside a larger one, or is cut by the scan's end.
SMALLEST_LUNG_ML, SMALLEST_PIECE_ML, BESIDE_MM = 200, 8, 24


class _Pockets:
    """The connected pieces of some air, less their blurred rim. Each array has a value per label."""

    def __init__(self, air: Array, cells: Volume) -> None:
        self.labels, self._count = ndimage.label(eroded(air))
        self._hu = cells.array
        self.sizes = np.bincount(self.labels.ravel())
        self.sizes[0] = 0
        self.volumes_ml = self.sizes * cells.voxel_mm3 / 1000

    def share(self, cells: Array) -> Array:
        return np.bincount(self.labels[cells], minlength=self._count + 1) / np.maximum(self.sizes, 1) * (self.sizes > 0)

    def has_vessels(self, vessels: Array) -> Array:
        # A vessel is a hole in its pocket, so it is counted in the air two cells to its side.
        per_cell = self.share(np.roll(vessels, 2, axis=2))
        return (per_cell >= FEWEST_VESSELS_PER_CELL) & (per_cell * self.sizes >= FEWEST_VESSELS)

    def is_lung_in_the_open(self, vessels: Array) -> Array:
        """For air that the body does not enclose, as when the field of view cuts through a lung."""
        return self.has_vessels(vessels) & (self.share(self._hu > ROOM_HU) > 0.5)


def body_of(cells: Volume) -> Array:
    """The patient's soft tissue and bone, without thin things such as the couch's shell."""
    labels, _ = ndimage.label(eroded(cells.array > SOFT_HU))
    sizes = np.bincount(labels.ravel())
    sizes[0] = 0
    return (sizes > 0.1 * sizes.max())[labels]


def enclosed_by(body: Array) -> Array:
    """The cells that have some of the body in front, behind, to the left and to the right."""
    enclosed = np.ones_like(body)
    for axis in (1, 2):
        enclosed &= np.maximum.accumulate(body, axis) & np.flip(np.maximum.accumulate(np.flip(body, axis), axis), axis)
    return enclosed


def lung_cores(cells: Volume, air: Array, enclosed: Array) -> tuple[Array, Array]:
    """The air of a body scan, less its rim, as lung and as everything else."""
    vessels = _vessel_dots(cells.array)
    everywhere, inside = _Pockets(air, cells), _Pockets(air & enclosed, cells)
    has_vessels = inside.has_vessels(vessels)
    is_sealed = inside.share(dilated(air & ~enclosed, steps=2)) < 0.02
    is_like_lung = has_vessels | (is_sealed & (inside.share(cells.array > GAS_HU) > 0.25))
    at_ends = np.zeros_like(air)
    at_ends[[0, -1]] = True
    is_piece = is_like_lung & (inside.volumes_ml >= SMALLEST_PIECE_ML)
    is_lung = is_piece & (has_vessels | (inside.volumes_ml >= SMALLEST_LUNG_ML) | (inside.share(at_ends) > 0))
    lung = is_lung[inside.labels] | everywhere.is_lung_in_the_open(vessels)[everywhere.labels]
    if lung.any() and (is_piece & ~is_lung).any():
        beside, levels = dilated(lung, steps=round(BESIDE_MM / cells.spacing[1])), np.nonzero(lung)[0]
        # No bowel lies in the upper half of the chest, where a scar or a tumour can cut off an apex.
        beside[int(np.median(levels)) : levels.max() + round(BESIDE_MM / cells.spacing[0])] = True
        lung |= (is_piece & (inside.share(beside) > 0))[inside.labels]
    return lung, (everywhere.labels > 0) & ~lung


def room_in_crop(cells: Volume, air: Array, is_padding: Array) -> Array:
    """The air around the patient, less its rim. In a crop, even an emphysematous lung is less empty."""
    pockets, at_edge = _Pockets(air, cells), dilated(is_padding, steps=3)
    at_edge[:, [0, -1]] = at_edge[:, :, [0, -1]] = True
    is_room = (pockets.share(at_edge) > 0) & (pockets.share(cells.array > -960) < 0.15)
    return np.zeros_like(air) if is_room[1:].all() else is_room[pockets.labels]


def crop_shows_lung(cells: Volume, air: Array) -> bool:
    """Whether a large crop's air has vessels, or on the whole is denser than foam."""
    has_vessels = _Pockets(air, cells).has_vessels(_vessel_dots(cells.array)).any()
    return bool(has_vessels or np.count_nonzero(eroded(air) & (cells.array > -875)) > eroded(air).sum() / 2)


def _vessel_dots(hu: Array) -> Array:
    """The cells that are brighter than a whole ring of air around them, in their slice."""
    padded, (_, rows, columns) = np.pad(hu, ((0, 0), (2, 2), (2, 2))), hu.shape
    ring = np.full_like(hu, -np.inf)
    for row, column in np.ndindex(5, 5):
        if row in (0, 4) or column in (0, 4):
            np.maximum(ring, padded[:, row : row + rows, column : column + columns], out=ring)
    return (hu > ring + VESSEL_CONTRAST_HU) & (ring < AROUND_VESSEL_HU)
