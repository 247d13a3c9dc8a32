"""The findings in plain words, to paste into a radiology report."""

from collections.abc import Sequence

from lungworkup.nodule.measure import Nodule
from lungworkup.rules.fleischner import MASS_OVER_MM
from lungworkup.rules.given import rounded
from lungworkup.schema import pleura
from lungworkup.schema.change import GROWN, NEW, NOT_COMPARED, SHRUNK, STABLE, VANISHED, Change
from lungworkup.schema.facts import LOBES
from lungworkup.schema.measurements import PART_SOLID, SOLID
from lungworkup.schema.rules import OUTSIDE_THE_LUNGS

SMALLEST_MEASURED_MM, BOTH_AXES_FROM_MM = 3, 10
MILLILITRES_FROM_MM3 = 10_000
AT_FISSURE = {pleura.PUSHING: "displaces", pleura.CROSSING: "crosses"}


def paragraph(nodules: Sequence[Nodule], only_on_prior: Sequence[tuple[str, Change]] = ()) -> str:
    """Write a line for each nodule, and for each prior nodule that has no match, by its name."""
    lines = [" ".join(filter(None, _sentences(nodule))) for nodule in nodules] or ["No lung nodule is outlined."]
    for name, change in only_on_prior:
        was = f"{change.before['type']}, {rounded(change.before['mean_diameter_mm']):.0f} mm"
        fate = "is no longer seen" if change["change"] == VANISHED else f"was not compared: {_why_not(change)}"
        lines.append(f"{name} of the prior scan ({was}) {fate}.")
    return "\n".join(lines)


def _sentences(nodule: Nodule) -> list[str]:
    assessment = nodule.assessment
    if nodule.findings.is_plain_lung:
        return [f"{nodule.name}: the outline holds only aerated lung."]
    return [
        _description(nodule),
        _pleura(nodule),
        _change(assessment.change) if assessment and assessment.change else "",
        nodule.why_staged,
        assessment.advice if assessment else "",
    ]


def _description(nodule: Nodule) -> str:
    """Describe the nodule, with sizes as the Fleischner Society asks: whole millimetres, and both axes from 10."""
    mean, long, short, solid = (
        int(rounded(nodule[f"{name}_mm"])) for name in ("mean_diameter", "long_axis", "short_axis", "solid_long_axis")
    )
    is_spiculated, has_calcium = (nodule.values.get(sign) == pleura.YES for sign in ("spiculation", "calcification"))
    noun = "micronodule" if mean < SMALLEST_MEASURED_MM else "mass" if long > MASS_OVER_MM else "nodule"
    text = f"{nodule.name}: {'spiculated ' if is_spiculated else ''}{nodule['type']} {noun}"
    if has_calcium:
        text += " with calcification"
    if nodule.missing.get("lobe") == OUTSIDE_THE_LUNGS:
        text += " outside the aerated lung"
    elif place := LOBES.get(str(nodule.values.get("lobe"))) or (nodule["side"] and f"{nodule['side']} lung"):
        text += f" in the {place}"
    if nodule["image_number"] is not None:
        text += f" (image {nodule['image_number']})"
    if mean >= SMALLEST_MEASURED_MM:
        text += f", {long} x {short} mm" if mean >= BOTH_AXES_FROM_MM else f", mean diameter {mean} mm"
        text += "" if nodule["long_axis_plane"] == "axial" else f" in the {nodule['long_axis_plane']} plane"
        mm3 = nodule["volume_mm3"]
        text += f", volume {mm3:.0f} mm³" if mm3 < MILLILITRES_FROM_MM3 else f", volume {mm3 / 1000:.0f} mL"
    if nodule["type"] == PART_SOLID:
        text += f", with a solid part of {solid if solid > SMALLEST_MEASURED_MM else 'up to 3'} mm"
    return f"{text}."


def _pleura(nodule: Nodule) -> str:
    relation = nodule.values.get("pleural_relation")
    if relation in (None, pleura.NONE):
        return ""
    surface = " ".join(filter(None, ["the", nodule["pleural_surface"], "pleura"]))
    if relation == pleura.ATTACHED:
        length = nodule[pleura.ARC]
        text = f"abuts {surface}" + (f" over {rounded(length):.0f} mm" if length else "")
    elif relation == pleura.TAG:
        text = f"is joined to {surface} by {'a tag' if nodule['tag_count'] == 1 else 'tags'}"
    else:
        text = f"{AT_FISSURE.get(nodule['fissure_relation'], 'touches')} a fissure"
    return f"It {text}{', with pleural indentation' if nodule['pleural_indentation'] == pleura.YES else ''}."


def _change(change: Change) -> str:
    verdict, since = change["change"], f"the CT {change['interval_days']:.0f} days earlier"
    if verdict == NOT_COMPARED:
        return f"It was not compared with {since}: {_why_not(change)}."
    if verdict in (NEW, STABLE):
        return f"It is {verdict} since {since}."
    before, after, verdicts = change.before, change.after, change.verdicts
    is_solid = before["type"] == after["type"] == SOLID
    lengths = {"mean diameter": "mean_diameter_mm"} | ({} if is_solid else {"solid part": "solid_long_axis_mm"})
    parts = [f"{label} {before[name]:.1f} to {after[name]:.1f} mm" for label, name in lengths.items()]
    for label, name in ({"volume": "volume_mm3"} | ({} if is_solid else {"mass": "mass_mg"})).items():
        if verdicts[name] in (GROWN, SHRUNK):
            days = change[f"{label}_doubling_days"]
            parts.append(
                f"{label} {change[f'{label}_change_percent']:+.0f}%"
                + (f" (doubling in {days:.0f} days)" if days else "")
            )
    return f"It has {verdict} since {since}: {', '.join(parts)}."


def _why_not(change: Change) -> str:
    return change.missing["diameter_change_mm"]
