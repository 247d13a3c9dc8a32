"""Random changes to batches of training windows."""

import numpy as np
import torch
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from lungworkup.images.volume import Array
from lungworkup.nodule.detector.windows import Bank

LUNG_HU = -850
# How near to a window's middle the edge of the image may come.
NEAREST_EDGE_MM = 4


def sometimes(rng: Generator, share: float, values: Array, otherwise: float = 0) -> Array:
    """Each row of the values with that chance."""
    return np.where((rng.random(len(values)) < share).reshape(-1, *[1] * (values.ndim - 1)), values, otherwise)


def random_axes(rng: Generator, voxel_mm: Array) -> Array:
    """Mirrored, stretched and turned: mostly in the axial plane, across which scanners are less sharp."""
    count = len(voxel_mm)
    tilts = sometimes(rng, 0.25, rng.uniform(-np.pi, np.pi, (count, 2)))
    turns = Rotation.from_euler("xyz", np.column_stack([rng.uniform(-np.pi, np.pi, count), tilts])).as_matrix()
    stretches = np.exp(rng.uniform(-0.2, 0.2, (count, 1)) + rng.uniform(-0.12, 0.12, (count, 3)))
    return turns * (stretches * rng.choice([-1, 1], (count, 3)) * voxel_mm[:, None])[:, None]


def cut_short(rng: Generator, limits: Array, centres: Array, nearest: Array, shares: Array) -> Array:
    """Limits as though that share of the centres lay anywhere in a crop.

    A crop's nodule is at its middle, so the image's edge would otherwise tell the networks where there is none.
    """
    count = len(centres)
    reach = nearest[:, None, None] + rng.uniform(0, 12, (count, 2, 3))
    is_cut = rng.choice(3, (count, 1, 3)) == np.arange(2)[:, None]
    reach = np.where(is_cut & (rng.random(count) < shares)[:, None, None], reach, 1e4)
    low, high = np.maximum(limits[:, 0], centres - reach[:, 0]), np.minimum(limits[:, 1], centres + reach[:, 1])
    return np.stack([low, high], axis=1)


def paste(
    host: torch.Tensor, donor: torch.Tensor, opacity: torch.Tensor, density: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Grows the donor's nodule in the host's air. Also says where most of it can be seen."""
    growth = opacity * (donor - host).clamp(min=0)
    in_plain_lung = opacity * (donor - LUNG_HU).clamp(min=0)
    is_visible = growth.sum(dim=(1, 2, 3)) > 0.55 * in_plain_lung.sum(dim=(1, 2, 3))
    return host + density * growth * (host < -100), is_visible


def vary_scanner(rng: Generator, hu: torch.Tensor, bank: Bank) -> torch.Tensor:
    """Another slice thickness, kernel, dose and depth of breath."""
    count = len(hu)

    def drawn(share: float, low: float, high: float) -> torch.Tensor:
        return bank.per_window(sometimes(rng, share, rng.uniform(low, high, count)))

    generator = torch.Generator(hu.device).manual_seed(int(rng.integers(2**62)))
    hu = hu + drawn(0.35, 0, 50) * torch.randn(hu.shape, generator=generator, device=hu.device)
    hu = hu.lerp(_blurred(_blurred(hu, 1), 1), drawn(0.3, -0.6, 1))
    hu = hu.lerp(_blurred(_blurred(hu, 2), 3), drawn(0.7, -1, 0.5))
    air = (hu / LUNG_HU).clamp(0, 1)
    return hu + air * drawn(0.7, -50, 60) + (1 - air) * drawn(0.7, -60, 60)


def _blurred(hu: torch.Tensor, axis: int) -> torch.Tensor:
    length = hu.shape[axis]
    wider = torch.cat([hu.narrow(axis, 0, 1), hu, hu.narrow(axis, length - 1, 1)], axis)
    return (wider.narrow(axis, 0, length) + wider.narrow(axis, 2, length)).lerp(2 * hu, 0.5) / 2
