"""The radiomic features of a fused model, and a second outline that shows which of them depend on the outline."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import ndimage

from lungworkup.images.files import to_sitk
from lungworkup.images.grids import grid_around, interpolate_mask
from lungworkup.images.masks import Segment, crop_to_bbox, resample_mask
from lungworkup.images.resample import resampled
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume
from lungworkup.radiomics.engine import Engine
from lungworkup.radiomics.extract import extract_radiomics
from lungworkup.radiomics.parameters import read_settings
from lungworkup.radiomics.region import NotMeasurableError
from lungworkup.radiomics.settings import DEFAULT
from lungworkup.schema.radiomics import NODULE, SHELL

ALL_RADIOMICS = replace(DEFAULT, resampled_pixel_spacing=None)
SPACING_MM, FILTER_MARGIN_MM = (1.0, 0.7, 0.7), 10
# A second outline's edge moves by this share of the diameter, within these limits, in waves of this length.
# That gives a Dice of about 0.87, as between doctors.
SHIFT_SHARE, SHIFT_RANGE_MM, SHIFT_SMOOTHNESS_MM = 0.04, (0.4, 1.5), 3


@dataclass(frozen=True)
class RadiomicsChoice:
    """Which features to take. `params` is the content of a parameter file, and `shell_mm` adds the shell's features."""

    params: dict[str, Any] | None = None
    shell_mm: float | None = None

    @cached_property
    def nodule_columns(self) -> list[str]:
        return read_settings(self.params).columns

    @cached_property
    def shell_columns(self) -> list[str]:
        return [f"{SHELL}_{name}" for name in self.nodule_columns if self.shell_mm and "_shape_" not in name]

    def features(self, scan: Scan, mask: Volume, wanted: Collection[str] | None = None) -> dict[str, float]:
        """Compute the features, or enough of them to give those that are `wanted`. One that fails is NaN."""
        values: dict[str, float | None] = {}
        if self.params is None:
            values |= _on_centred_grid(scan.hu, mask, wanted)
        for region, prefix, columns in ((NODULE, "", self.nodule_columns), (SHELL, f"{SHELL}_", self.shell_columns)):
            is_done = region == NODULE and self.params is None
            if not is_done and any(wanted is None or name in wanted for name in columns):
                shell = {"shell_mm": self.shell_mm} if self.shell_mm else {}
                (row,) = extract_radiomics(scan, [Segment(region, mask)], params=self.params, regions=region, **shell)  # type: ignore[arg-type]
                values |= {prefix + name: value for name, value in row.values.items()}
        return {
            name: value if value is not None and math.isfinite(value) else math.nan for name, value in values.items()
        }


DEFAULT_RADIOMICS = RadiomicsChoice()


def perturbed(mask: Volume, ct: Volume) -> Volume:
    """Draw the outline as a second reader might: a little larger or smaller, and with a smoothly shifted edge."""
    shift_mm = float(np.clip(SHIFT_SHARE * mask.size_mm.mean(), *SHIFT_RANGE_MM))
    grid = ct.around(mask, 4 * shift_mm)
    inside = resample_mask(mask, grid)
    rng = np.random.default_rng(np.count_nonzero(inside))
    outside_mm, inside_mm = (ndimage.distance_transform_edt(side, sampling=grid.spacing) for side in (~inside, inside))
    # Both count from the centres of the voxels, and the edge lies between those.
    beyond_edge_mm = np.where(inside, -1, 1) * (outside_mm + inside_mm - grid.spacing.min() / 2)
    waves = ndimage.gaussian_filter(rng.normal(size=grid.shape), SHIFT_SMOOTHNESS_MM / grid.spacing)
    other = beyond_edge_mm < shift_mm * ((waves - waves.mean()) / waves.std() + rng.uniform(-1, 1))
    return crop_to_bbox(grid.with_array(other if 4 * other.sum() > inside.sum() else inside))


def _on_centred_grid(ct: Volume, mask: Volume, wanted: Collection[str] | None) -> dict[str, float]:
    """Extract on a grid that is centred on the nodule, so that the scan's own origin and axes do not matter."""
    columns = ALL_RADIOMICS.columns
    if wanted is not None and not any(name in wanted for name in columns):
        return {}
    grid = grid_around(mask, SPACING_MM, FILTER_MARGIN_MM)
    inside = crop_to_bbox(grid.with_array(interpolate_mask(mask, grid)))
    image = to_sitk(resampled(ct.around(grid, ct.spacing.max()), grid), grid.affine)
    try:
        values = Engine(image, ALL_RADIOMICS).extract(grid.box_around(inside), inside.array, wanted).values
    except NotMeasurableError:
        values = [math.nan] * len(columns)
    return {name: value for name, value in zip(columns, values, strict=True) if wanted is None or name in wanted}
