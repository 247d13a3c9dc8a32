"""From an outline to all of a nodule's numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import SimpleITK as sitk

from lungworkup.anatomy.side import side_of
from lungworkup.images.files import to_sitk
from lungworkup.images.masks import (
    Segment,
    connected_components,
    crop_to_bbox,
    fingerprint,
    on_grid,
    resample_mask,
)
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array, Volume
from lungworkup.nodule.density import SURROUNDINGS_MM
from lungworkup.nodule.diameters import THIN_SLICE_MM
from lungworkup.nodule.sizes import sizes_of
from lungworkup.nodule.solid_part import composition_of
from lungworkup.schema.ct_signs import CtSigns
from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import (
    CTRV_THRESHOLDS_HU,
    PART_SOLID,
    SOLID,
    Value,
    ctrv_name,
    vsc_name,
)
from lungworkup.schema.pleura import PleuralFindings
from lungworkup.schema.prediction import Prediction
from lungworkup.schema.results import PLAIN_LUNG, Findings
from lungworkup.schema.rules import Assessment

# An outline over the first size is measured with a caution, unless it is an organ. No chest holds one over the second.
LARGE_MASS_MM, LARGEST_MASS_MM = 150, 350
AERATED_HU = -700
SMALL_NODULE_MM = 10
SLICES_FOR_A_VOLUME = 4
WHY_MISSING = {
    "side": "the image does not show the patient's midline",
    "image_number": "the DICOM headers do not number these slices",
    "kernel": "not recorded",
    "contrast": "not recorded",
}


@dataclass(frozen=True)
class Nodule:
    """A segment on the CT's voxels, with its solid part, and what was measured on it.

    `nodule["long_axis_mm"]` gives a value by its column in nodules.csv. `grid` has the CT's geometry and no voxels.
    """

    segment: Segment
    findings: Findings
    grid: Volume
    pleura: PleuralFindings | None = None
    signs: CtSigns | None = None
    predictions: Mapping[str, Prediction] = field(default_factory=dict)
    assessment: Assessment | None = None

    def __repr__(self) -> str:
        return f"<Nodule {self.name!r}: {self.findings.synopsis}>"

    def to_image(self, *, solid_part: bool = False) -> sitk.Image:
        """Return the outline, or its solid part, as an image of 0 and 1 on the CT's own grid."""
        mask = self.segment.solid if solid_part and self.segment.solid else self.segment.mask
        return to_sitk(resample_mask(mask, self.grid).view(np.uint8), self.grid.affine)

    def with_caution(self, caution: str) -> "Nodule":
        return replace(self, findings=replace(self.findings, cautions=(*self.findings.cautions, caution)))

    @property
    def name(self) -> str:
        return self.segment.name

    @property
    def cautions(self) -> tuple[str, ...]:
        of_models = (f"{found.label}: {text}" for found in self.predictions.values() for text in found.cautions)
        of_pleura = self.pleura.cautions if self.pleura else ()
        return *filter(None, [self.why_staged]), *self.findings.cautions, *of_pleura, *of_models

    @property
    def why_staged(self) -> str:
        """The sentence that says that the program, and not the reader, chose this nodule as the cancer."""
        annotations = self.segment.annotations
        if not (annotations.get("cancer") and (count := annotations.get("most_suspicious_of"))):
            return ""
        which = "the only finding" if count == 1 else f"the most suspicious of the {count} findings"
        return f"It is taken to be the cancer because it is {which}."

    @property
    def detection_score(self) -> float | None:
        return self.segment.annotations.get("detection_score")

    @property
    def values(self) -> dict[str, Value]:
        """All values, by their columns in nodules.csv."""
        return {
            **{name: value for part in self._parts for name, value in part.values.items()},
            **{column: prediction.probability for column, prediction in self.predictions.items()},
            **({} if self.detection_score is None else {"detection_score": self.detection_score}),
        }

    @property
    def missing(self) -> dict[str, str]:
        reasons = {column: prediction.missing for column, prediction in self.predictions.items() if prediction.missing}
        return {name: reason for part in self._parts for name, reason in part.missing.items()} | reasons

    @property
    def set_by_reader(self) -> list[str]:
        return [name for part in self._parts for name in part.set_by_reader]

    @property
    def as_stored(self) -> Segment:
        """The segment to save: without a solid part that was found to be all of the nodule or none of it."""
        adds_something = self["type"] == PART_SOLID or self["solid_part_source"] == "edited"
        return self.segment if adds_something else replace(self.segment, solid=None)

    @property
    def _parts(self) -> list[Any]:
        return [part for part in (self.findings, self.pleura, self.signs, self.assessment) if part]

    def __getitem__(self, measurement: str) -> Any:
        own = self.findings.values
        return own[measurement] if measurement in own else self.values[measurement]


def measure(scan: Scan, segment: Segment, solid_threshold_hu: float) -> Nodule:
    """Measure a segment's size, density and position, and find its solid part."""
    mask = on_grid(segment, scan.hu)
    ct = scan.hu.around(mask, SURROUNDINGS_MM)
    inside, edited = _placed(mask, ct), _edited_solid_part(segment, ct)
    _refuse_an_organ(segment, mask, ct.array[inside])
    stated_type = segment.annotations.get("type")
    thickness_mm = max(scan.slice_thickness_mm, float(ct.spacing.max()))
    content = composition_of(
        ct.array,
        inside,
        ct.spacing,
        thickness_mm=thickness_mm,
        threshold_hu=solid_threshold_hu,
        stated_type=stated_type,
        edited_solid=edited,
    )

    is_merged = "merged" in segment.annotations
    main, *strays = [mask] if is_merged else connected_components(mask)
    dense = None if np.array_equal(content.solid, inside) else ct.with_array(content.solid & _placed(main, ct))
    sizes = sizes_of(main, dense, thickness_mm, segment.annotations)
    centre = mask.to_physical(np.argwhere(mask.array).mean(axis=0))
    too_thick_for = _too_thick_for(scan.slice_thickness_mm, sizes.values["mean_diameter_mm"], content.type)
    values: dict[str, Value] = {
        "type": content.type,
        **sizes.values,
        "solid_volume_mm3": int(content.solid.sum()) * ct.voxel_mm3,
        "solid_threshold_hu": float(solid_threshold_hu),
        "solid_part_source": "automatic" if edited is None else "edited",
        "peak_hu": round(content.peak_hu),
        **_attenuation(ct, inside, content.wall),
        **dict(zip(("x_mm", "y_mm", "z_mm"), centre.tolist(), strict=True)),
        "side": side_of(scan.hu, centre),
        "image_number": scan.image_number(sizes.calipers["axial_long_axis_mm"].middle),
        "slice_thickness_mm": scan.slice_thickness_mm,
        "kernel": scan.header.kernel,
        "contrast": {True: "yes", False: "no", None: None}[scan.header.contrast],
        "too_thick_for": ", ".join(too_thick_for) or "none",
    }
    missing = {name: WHY_MISSING[name] for name, value in values.items() if value is None}
    cautions = [PLAIN_LUNG] if content.is_plain_lung else []
    cautions += _cautions(scan, mask, too_thick_for, len(strays)) + sizes.cautions
    by_reader = [*(["type"] if stated_type else []), *sizes.by_reader, *(["merged"] if is_merged else [])]
    findings = Findings(values, sizes.calipers, missing, tuple(cautions), tuple(by_reader))
    # An edit is kept even while a stated type overrules it.
    solid = crop_to_bbox(ct.with_array(content.solid if edited is None else edited & inside))
    found_as = fingerprint(solid) if edited is None else None
    grid = scan.as_stored.with_array(np.broadcast_to(False, scan.as_stored.shape))
    return Nodule(replace(segment, mask=mask, solid=solid, solid_found_as=found_as), findings, grid)


def _refuse_an_organ(segment: Segment, mask: Volume, hu: Array) -> None:
    """Refuse a given outline of a lung or a body. What the segmenter drew is always measured."""
    extent = float(mask.size_mm.max())
    if extent <= LARGE_MASS_MM or "outlined_as" in segment.annotations:
        return
    if extent > LARGEST_MASS_MM:
        raise InputError(f"'{segment.name}' spans {extent:.0f} mm, and the limit for a mass is {LARGEST_MASS_MM} mm.")
    if np.median(hu) < AERATED_HU:
        raise InputError(f"'{segment.name}' spans {extent:.0f} mm and is mostly air, so it is a lung and no tumour.")


def _placed(mask: Volume, ct: Volume) -> Array:
    """Pad a mask that is already on the CT's voxels to the CT's shape."""
    placed = np.zeros(ct.shape, bool)
    placed[ct.box_around(mask)] = mask.array
    return placed


def _edited_solid_part(segment: Segment, ct: Volume) -> Array | None:
    if segment.solid is None or fingerprint(segment.solid) == segment.solid_found_as:
        return None
    return resample_mask(segment.solid, ct)


def _attenuation(ct: Volume, inside: Array, wall: Array) -> dict[str, Value]:
    """Measure volume, mean attenuation, mass and the dense shares. Wall within the outline counts only as volume."""
    lesion = inside & ~wall
    hu, count = ct.array[lesion if lesion.any() else inside], int(np.count_nonzero(inside))
    volume, mean = count * ct.voxel_mm3, float(hu.mean(dtype=float))
    values: dict[str, Value] = {"volume_mm3": volume, "mean_hu": mean, "mass_mg": volume * (mean + 1000) / 1000}
    for threshold in CTRV_THRESHOLDS_HU:
        dense = int(np.count_nonzero(hu >= threshold))
        values |= {vsc_name(threshold): dense * ct.voxel_mm3, ctrv_name(threshold): dense / count}
    return values


def _too_thick_for(thickness_mm: float, diameter_mm: float, kind: str) -> list[str]:
    if thickness_mm <= THIN_SLICE_MM:
        return []
    is_small = diameter_mm < SMALL_NODULE_MM
    doubts = {
        "size": is_small,
        "volume": diameter_mm < SLICES_FOR_A_VOLUME * thickness_mm,
        "density": is_small or kind != SOLID,
    }
    return [measure for measure, in_doubt in doubts.items() if in_doubt]


def _cautions(scan: Scan, mask: Volume, too_thick_for: list[str], strays: int) -> list[str]:
    cautions = []
    if too_thick_for:
        measures = " and ".join(filter(None, [", ".join(too_thick_for[:-1]), too_thick_for[-1]]))
        cautions.append(f"Slices of {scan.slice_thickness_mm:.3g} mm are too thick for this nodule's {measures}.")
    box = scan.hu.box_around(mask)
    if any(side.start == 0 or side.stop == length for side, length in zip(box, scan.hu.shape, strict=True)):
        cautions.append("The outline reaches the edge of the image, so the nodule may be larger.")
    if caution := scan.interpolation_caution(mask):
        cautions.append(caution)
    if mask.size_mm.max() > LARGE_MASS_MM:
        cautions.append(
            f"The outline spans over {LARGE_MASS_MM} mm, so check that it holds no collapse, fluid or organ."
        )
    if strays:
        cautions.append(f"The outline is in {strays + 1} pieces; the diameters are those of the largest.")
    return cautions
