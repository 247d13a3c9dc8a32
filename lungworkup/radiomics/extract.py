"""`extract_radiomics`, which the panel, scripts, the command line and batches all call."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
import SimpleITK as sitk

from lungworkup.images.files import existing, read_image, to_sitk, view_of
from lungworkup.images.masks import Segment, on_grid
from lungworkup.images.read import CtSource, MaskSource, is_dicom_source, read_ct, read_segments, read_tumours
from lungworkup.images.scan import Scan
from lungworkup.images.segment_choice import SegmentNames
from lungworkup.images.volume import Volume
from lungworkup.nodule.measure import measure
from lungworkup.radiomics.engine import Engine, Extraction
from lungworkup.radiomics.parameters import Parameters, read_settings
from lungworkup.radiomics.provenance import provenance
from lungworkup.radiomics.pyradiomics_engine import PyRadiomicsEngine
from lungworkup.radiomics.region import NotMeasurableError, check_extent
from lungworkup.radiomics.settings import Settings
from lungworkup.radiomics.shear import is_sheared, unsheared
from lungworkup.radiomics.shell import shell_around
from lungworkup.radiomics.table import FeatureTable, check_table_path, write_feature_table
from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import SOLID_THRESHOLD_HU, check_solid_threshold
from lungworkup.schema.radiomics import (
    ENGINES,
    NODULE,
    OWN_ENGINE,
    SHELL,
    SHELL_MM,
    SOLID_PART,
    FeatureRow,
    check_regions,
)

# Copying a whole CT takes longer than a nodule's features, and the panel asks again at every edit.
_images: WeakKeyDictionary[Scan, sitk.Image] = WeakKeyDictionary()


def extract_radiomics(
    ct: CtSource,
    mask: MaskSource | Sequence[Segment],
    *,
    segment: SegmentNames = None,
    params: Parameters = None,
    regions: str | Sequence[str] = NODULE,
    shell_mm: float = SHELL_MM,
    solid_threshold_hu: float = SOLID_THRESHOLD_HU,
    engine: str = OWN_ENGINE,
    series: str | None = None,
    out: str | Path | None = None,
) -> FeatureTable:
    """Return a row of features for each segment of `mask` and each of `regions`: nodule, solid and shell.

    `segment` chooses segments by name. `params` is a PyRadiomics parameter file, or its content. With `out`, the rows
    are also written to that CSV file. Bad input raises InputError, before anything is written.
    """
    regions = [regions] if isinstance(regions, str) else list(dict.fromkeys(regions))
    check_regions(regions, shell_mm)
    check_solid_threshold(solid_threshold_hu)
    if engine not in ENGINES:
        raise InputError(f"The engine must be {' or '.join(ENGINES)}, and is '{engine}'.")
    settings = read_settings(params, engine)
    if out is not None:
        check_table_path(Path(out), inputs=[Path(path) for path in (ct, mask, params) if isinstance(path, str | Path)])

    image, scan = _opened(ct, series)
    grid = view_of(image)
    segments = _segments(mask, scan or grid, segment, settings)
    if not segment:
        segments = _with_label(segments, settings.label)
    _check_same_voxels(segments, grid, settings)
    if is_sheared(grid):
        image = to_sitk((upright := unsheared(grid)).array, upright.affine)
        grid = view_of(image)
    if scan is None and regions != [NODULE]:
        scan = Scan(grid)  # which checks for Hounsfield units
    extractor = (Engine if engine == OWN_ENGINE else PyRadiomicsEngine)(image, settings)
    recorded = provenance(image, settings, engine)
    if SOLID_PART in regions:
        recorded["Configuration_SolidThresholdHU"] = float(solid_threshold_hu)
    if SHELL in regions:
        recorded["Configuration_ShellMm"] = float(shell_mm)

    def part_of(segment: Segment, region: str) -> Volume:
        nodule = on_grid(segment, grid)
        if engine == OWN_ENGINE:
            check_extent(nodule.shape, f"'{segment.name}'")
        if scan and region == SOLID_PART:
            return _solid_part(segment, scan, grid, solid_threshold_hu)
        return shell_around(nodule, grid, shell_mm) if region == SHELL else nodule

    rows = FeatureTable()
    for chosen, region in product(segments, regions):
        try:
            part = part_of(chosen, region)
            found = extractor.extract(grid.box_around(part), part.array)
            found.diagnostics["Mask-original_VoxelNum"] = int(np.count_nonzero(part.array))
        except NotMeasurableError as error:
            found = Extraction([math.nan] * len(settings.columns), {"": str(error)})
        rows.append(_row(chosen.name, region, found, settings, recorded))
    if out is not None:
        write_feature_table(rows, Path(out))
    return rows


def _opened(ct: CtSource, series: str | None) -> tuple[sitk.Image, Scan | None]:
    """Open the CT on its stored axes, because PyRadiomics' grid and bands follow them."""
    if isinstance(ct, str | Path):
        path = existing(ct)
        ct = read_ct(path, series=series) if is_dicom_source(path) else read_image(path)
    if isinstance(ct, Scan):
        if ct not in _images:
            _images[ct] = to_sitk(ct.as_stored.array, ct.as_stored.affine)
        return _images[ct], ct
    if ct.GetDimension() != 3 or ct.GetNumberOfComponentsPerPixel() != 1:
        raise InputError("The image must be 3D, with one value per voxel.")
    return ct, None


def _segments(
    mask: MaskSource | Sequence[Segment], ct: Scan | Volume, names: SegmentNames, settings: Settings
) -> Sequence[Segment]:
    """Read the named segments. Without names, a DICOM mask gives its tumours, and any other all of its segments."""
    if not isinstance(mask, MaskSource):
        if not mask:
            raise InputError("The mask is empty.")
        return mask
    is_dicom = not isinstance(mask, sitk.Image) and is_dicom_source(Path(mask))
    if names or (is_dicom and settings.label is None):
        return read_tumours(mask, ct, names)
    if not is_dicom and settings.label_channel is not None:
        image = mask if isinstance(mask, sitk.Image) else read_image(existing(mask))
        if image.GetNumberOfComponentsPerPixel() > 1:
            return _segments_of_layer(image, settings.label_channel)
    return read_segments(mask, ct if is_dicom or isinstance(ct, Scan) else None)


def _segments_of_layer(mask: sitk.Image, layer: int) -> list[Segment]:
    """Read one layer of a mask with several values per voxel, with the names that a .seg.nrrd gives its labels."""
    if layer >= (layers := mask.GetNumberOfComponentsPerPixel()):
        raise InputError(f"The parameters ask for label_channel {layer}, and the mask has only 0 to {layers - 1}.")
    fields = {key: mask.GetMetaData(key) for key in mask.GetMetaDataKeys()}
    starts = [
        key.removesuffix("Layer") for key, value in fields.items() if key.endswith("Layer") and value == str(layer)
    ]
    names = {fields.get(f"{start}LabelValue"): fields.get(f"{start}Name") for start in starts}
    segments = read_segments(sitk.VectorIndexSelectionCast(mask, layer), None)
    return [replace(segment, name=names.get(str(segment.label)) or segment.name) for segment in segments]


def _with_label(segments: Sequence[Segment], label: int | None) -> list[Segment]:
    if not (chosen := [segment for segment in segments if label in (None, segment.label)]):
        labels = ", ".join(map(str, sorted({segment.label for segment in segments})))
        raise InputError(f"The parameters ask for label {label}, and the mask has only {labels}.")
    return chosen


def _check_same_voxels(segments: Sequence[Segment], grid: Volume, settings: Settings) -> None:
    """Refuse a mask on another grid, unless the settings correct or resample it, as PyRadiomics does."""
    if settings.correct_mask or settings.resampled_pixel_spacing:
        return
    for segment in segments:
        steps = np.linalg.solve(grid.affine, segment.mask.affine)
        whole = np.rint(steps)
        if np.abs(steps - whole).max() > settings.geometry_tolerance or np.abs(whole[:3, :3]).sum() != 3:
            raise InputError(
                f"The voxels of '{segment.name}' are not the CT's, so set correctMask or a wider geometryTolerance."
            )


def _solid_part(segment: Segment, scan: Scan, grid: Volume, threshold_hu: float) -> Volume:
    solid = measure(scan, segment, threshold_hu).segment.solid
    if solid is None or not solid.array.size:
        raise NotMeasurableError("the nodule has no solid part")
    return on_grid(Segment(segment.name, solid), grid)


def _row(name: str, region: str, found: Extraction, settings: Settings, recorded: dict[str, object]) -> FeatureRow:
    values: dict[str, float | None] = dict(zip(settings.columns, found.values, strict=True))
    empty = [settings.columns[index] for index in np.flatnonzero(~np.isfinite(found.values))]
    unexplained = [column for column in empty if not column.startswith(tuple(found.reasons))]
    diagnostics = recorded | found.diagnostics if settings.additional_info else {}
    return FeatureRow(
        name,
        region,
        values | dict.fromkeys(empty),
        found.reasons | dict.fromkeys(unexplained, "not defined for this region"),
        {
            f"diagnostics_{key}": value if isinstance(value, int | float) else str(value)
            for key, value in diagnostics.items()
        },
    )
