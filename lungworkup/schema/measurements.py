"""Every measurement, declared once. The panel, the CSV, the report and the manual read this."""

from dataclasses import dataclass

from lungworkup.schema.errors import InputError

Value = float | int | str | None

TYPES = SOLID, PART_SOLID, GROUND_GLASS = "solid", "part-solid", "ground-glass"
SOLID_THRESHOLD_HU = -300.0
SOLID_THRESHOLD_RANGE_HU = (-700, 0)
CTRV_THRESHOLDS_HU = tuple(range(-500, -50, 50))
DISCLAIMER = "Research software, not a medical device."


@dataclass(frozen=True)
class Measurement:
    name: str
    label: str
    unit: str
    decimals: int
    meaning: str

    def display(self, value: Value, *, with_unit: bool = True) -> str:
        """Round a value for reading. A dash stands for one that is missing."""
        if value is None or isinstance(value, str):
            return value or "–"
        separator = "," if abs(value) >= 10_000 else ""
        number = f"{value:z{separator}.{self.decimals}f}".replace("-", "−")
        return f"{number} {self.unit}" if self.unit and with_unit else number


def ctrv_name(threshold_hu: int) -> str:
    return f"ctrv_m{-threshold_hu}"


def vsc_name(threshold_hu: int) -> str:
    return f"vsc_m{-threshold_hu}_mm3"


def check_solid_threshold(threshold_hu: float) -> None:
    lowest, highest = SOLID_THRESHOLD_RANGE_HU
    if not lowest <= threshold_hu <= highest:
        raise InputError(f"The solid threshold is {threshold_hu:g} HU, and must be from {lowest} to {highest}.")


M = Measurement
# fmt: off
GROUPS: dict[str, tuple[Measurement, ...]] = {
    "Size": (
        M("long_axis_mm", "Long axis", "mm", 1, "The longest diameter on any axial slice, or on a coronal or sagittal one where the slices are thin enough."),
        M("short_axis_mm", "Short axis", "mm", 1, "The longest diameter at right angles to the long axis, on its slice."),
        M("mean_diameter_mm", "Mean diameter", "mm", 1, "The mean of the long and short axes."),
        M("long_axis_plane", "Measured in", "", 0, "The plane of those axes: axial, coronal or sagittal."),
        M("axial_long_axis_mm", "Axial long axis", "mm", 1, "The longest diameter on any axial slice."),
        M("axial_short_axis_mm", "Axial short axis", "mm", 1, "The longest diameter at right angles to that, on its slice."),
        M("max_3d_diameter_mm", "3D maximum", "mm", 1, "The longest diameter in any direction."),
        M("volume_mm3", "Volume", "mm³", 0, "The volume of the outline's voxels, with any enclosed cavity."),
    ),
    "Density": (
        M("type", "Type", "", 0, "solid, part-solid or ground-glass, from the solid part."),
        M("mean_hu", "Mean attenuation", "HU", 0, "The mean of the outline's voxels, without any wall."),
        M("peak_hu", "Peak attenuation", "HU", 0, "The highest, up to 300 HU, after blurring to a sharpness that is the same for every kernel."),
        M("mass_mg", "Mass", "mg", 0, "Volume × (mean HU + 1000) / 1000."),
        M("solid_long_axis_mm", "Solid long axis", "mm", 1, "The long axis of the largest solid part; 0 in pure ground glass."),
        M("solid_mean_diameter_mm", "Solid mean diameter", "mm", 1, "The mean of that part's long and short axes."),
        M("solid_volume_mm3", "Solid volume", "mm³", 0, "The volume of all solid parts."),
        M("ctr", "CTR", "", 2, "Consolidation-to-tumour ratio: solid long axis / long axis, from 0 to 1."),
        M("solid_threshold_hu", "Solid threshold", "HU", 0, "The setting from which a voxel counts as solid."),
        M("solid_part_source", "Solid part", "", 0, "automatic, or edited by the reader."),
    ),
    "Position": (
        M("side", "Side", "", 0, "left or right lung; empty if the image does not span the chest."),
        M("image_number", "Image", "", 0, "The slice with the axial long axis: its DICOM instance number, or without DICOM its number from the head end."),
        *(M(f"{axis}_mm", f"Centre {axis}", "mm", 1, f"The centroid, towards the patient's {towards}.")
          for axis, towards in (("x", "left"), ("y", "back"), ("z", "head"))),
    ),
    "Scan": (
        M("slice_thickness_mm", "Slice thickness", "mm", 2, "From DICOM, or else the largest voxel spacing."),
        M("kernel", "Kernel", "", 0, "The reconstruction kernel, from DICOM."),
        M("contrast", "Contrast", "", 0, "yes or no, where DICOM records the agent."),
        M("too_thick_for", "Slices too thick for", "", 0, "Which of size, volume and density the slices are too thick for, or none."),
    ),
    "Thresholds": tuple(
        measurement
        for hu in CTRV_THRESHOLDS_HU
        for measurement in (
            M(vsc_name(hu), f"VSC at −{-hu} HU", "mm³", 0, f"The volume at {hu} HU and above, vessels included."),
            M(ctrv_name(hu), f"CTRV at −{-hu} HU", "", 2, f"The share of the volume at {hu} HU and above, from 0 to 1."),
        )
    ),
}
PLEURAL_GROUPS: dict[str, tuple[Measurement, ...]] = {
    "Relation": (
        M("pleural_relation", "Relation", "", 0, "attached, tag, fissure or none."),
        M("pleural_surface", "Surface", "", 0, "The pleura that the nodule is joined to, or else nearest to: costal, mediastinal or diaphragmatic."),
        M("pleural_distance_mm", "Distance", "mm", 1, "From the outline to the nearest costal, mediastinal or diaphragmatic pleura; 0 if attached."),
        M("solid_pleural_distance_mm", "Solid distance", "mm", 1, "The same from the solid part."),
        M("fissure_assessed", "Fissures assessed", "", 0, "yes, or not assessable."),
        M("fissure_relation", "Fissure", "", 0, "touching, pushing, crossing or none."),
        M("fissure_distance_mm", "Fissure distance", "mm", 1, "From the outline to a fissure within 15 mm."),
    ),
    "Contact": (
        M("attachment_distance_mm", "Contact length", "mm", 1, "The longest arc of contact, along the pleura and in any direction."),
        M("solid_attachment_distance_mm", "Solid contact length", "mm", 1, "The same for the solid part."),
        M("contact_area_mm2", "Contact area", "mm²", 0, "The area of pleura against the outline."),
        M("arch_ratio", "Arch ratio", "", 2, "Contact length / long axis."),
        M("jellyfish_sign", "Jellyfish sign", "", 0, "An attached nodule with three or more linear septations to the pleura."),
    ),
    "Tags and indentation": (
        M("tag_count", "Tags", "", 0, "Strands of up to 25 mm that run unbroken from the nodule to the pleura."),
        M("tag_type", "Hsu type", "", 0, "The highest present: 1 linear, 2 linear with soft tissue at the pleural end, 3 a cord over 2 mm wide."),
        M("tag_length_mm", "Tag length", "mm", 1, "Of the tag with the highest type, and then the greatest width."),
        M("tag_width_mm", "Tag width", "mm", 1, "Of that tag, in its narrowest direction, corrected for blur."),
        M("bridge_tag_sign", "Bridge tag sign", "", 0, "An arched tag that starts from a flattened edge of the nodule."),
        M("pleural_indentation", "Indentation", "", 0, "A tent of pleura or fissure, 1.5 mm deep or more, at a tag or contact."),
        M("indentation_depth_mm", "Indentation depth", "mm", 1, "From the chord of the tent's base to its tip."),
        M("indentation_chord_mm", "Indentation chord", "mm", 1, "Between the two feet of the tent."),
        M("pif", "PIF", "", 2, "Pleural indentation fraction: depth / chord."),
    ),
    "Invasion": (
        M("presumed_cancer", "Known or presumed cancer", "", 0, "yes if the reader marked it so, and otherwise no."),
        M("vpi_predictors_met", "Predictors met", "", 0, "The paper's predictors of visceral pleural invasion that the nodule meets, or none."),
        M("hsu_likelihood_ratio", "Hsu's likelihood ratio", "", 2, "The positive likelihood ratio of that tag type for visceral pleural invasion."),
    ),
}
SIGN_GROUPS: dict[str, tuple[Measurement, ...]] = {
    "CT findings": (
        M("spiculation", "Spiculation", "", 0, "Fine strands that radiate from the margin."),
        M("lobulation", "Lobulation", "", 0, "A margin of several convex arcs."),
        M("calcification", "Calcification", "", 0, "Calcium in the nodule, in any pattern."),
        M("vacuole", "Vacuole", "", 0, "An enclosed bubble of air, up to 5 mm across."),
        M("air_bronchogram", "Air bronchogram", "", 0, "A tube of air, 5 mm long or more, within the nodule."),
        M("spinous_process", "Spinous process", "", 0, "A tapering outgrowth, 3.5 to 8 mm long and at least 2.5 mm wide at its root."),
        M("vessel_convergence", "Vessel convergence", "", 0, "Three or more vessels that run into the nodule."),
        M("pleural_traction", "Pleural traction", "", 0, "A pleural tag or indentation."),
        M("irregular_shape", "Irregular shape", "", 0, "Neither round nor oval: over 15% lies outside the like ellipsoid."),
    ),
    "Scores": (
        M("spiculation_score", "Spiculation score", "", 2, "The chance that readers would rate spiculation 3 of 5 or more."),
        M("lobulation_score", "Lobulation score", "", 2, "The chance that readers would rate lobulation 3 of 5 or more."),
        M("calcification_score", "Calcification score", "", 2, "The chance that half the readers or more would see calcium."),
        M("subsolid_score", "Subsolid score", "", 2, "The chance that readers would rate texture 3 of 5 or less."),
    ),
}
# fmt: on
SIGN_MEASUREMENTS = {measurement.name: measurement for group in SIGN_GROUPS.values() for measurement in group}
CT_SIGNS = tuple(measurement.name for measurement in SIGN_GROUPS["CT findings"])
PLEURAL_MEASUREMENTS = {measurement.name: measurement for group in PLEURAL_GROUPS.values() for measurement in group}
MEASUREMENTS = {measurement.name: measurement for group in GROUPS.values() for measurement in group}
HEADLINE = ("type", "side", "image_number", "long_axis_mm", "short_axis_mm", "solid_long_axis_mm", "volume_mm3")
