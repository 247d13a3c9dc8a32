"""One nodule in a radiologist's words. A sign that no reader has confirmed is never stated as fact."""

from collections.abc import Iterable

from lungworkup.nodule.measure import Nodule
from lungworkup.pleura.corrections import ALSO_TOUCHES
from lungworkup.rules.exam import LUNG_RADS, is_outside_the_lungs, shown_decimals
from lungworkup.rules.fleischner import MASS_OVER_MM
from lungworkup.rules.given import rounded
from lungworkup.schema import pleura
from lungworkup.schema.change import GROWN, NEW, NOT_COMPARED, SHRUNK, STABLE, Change
from lungworkup.schema.facts import LOBES
from lungworkup.schema.measurements import PART_SOLID, SOLID

SMALLEST_MEASURED_MM, BOTH_AXES_FROM_MM = 3, 10
MILLILITRES_FROM_MM3 = 10_000
AT_FISSURE = {pleura.PUSHING: ("displaces", "displace"), pleura.CROSSING: ("crosses", "cross")}
REPORTED_SIGNS = ("spiculation", "calcification", "pleural_indentation")


def described(nodule: Nodule) -> str:
    """Write the nodule's line of the findings."""
    if nodule.findings.is_plain_lung:
        return f"{nodule.name}: the outline holds only aerated lung."
    change = nodule.assessment.change if nodule.assessment else None
    sentences = [
        _description(nodule),
        pleural_sentence(nodule),
        signs_sentence(nodule),
        change_sentence(change) if change else "",
    ]
    return " ".join(filter(None, sentences))


def in_brief(nodule: Nodule) -> str:
    """Name the nodule by size, type and place, as in "a 9.1 mm solid nodule in the left upper lobe"."""
    by_mean = noun_of(nodule) != "mass" and not nodule.values.get("clinical_t")
    size = millimetres(nodule, "mean_diameter_mm" if by_mean else "long_axis_mm")
    change = nodule.values.get("change")
    words = [{NEW: "new", GROWN: "growing", STABLE: "stable"}.get(str(change)), nodule["type"], noun_of(nodule)]
    words += [None if noun_of(nodule) == "micronodule" else f"of {size} mm", place_of(nodule)]
    return f"a {' '.join(filter(None, words))}"


def noun_of(nodule: Nodule) -> str:
    if float(millimetres(nodule, "long_axis_mm")) > MASS_OVER_MM:
        return "mass"
    return "micronodule" if rounded(nodule["mean_diameter_mm"]) < SMALLEST_MEASURED_MM else "nodule"


def place_of(nodule: Nodule) -> str:
    if is_outside_the_lungs(nodule):
        return "outside the aerated lung"
    if lobe := LOBES.get(str(nodule.values.get("lobe"))):
        return f"in the {lobe}"
    return f"in the {nodule['side']} lung" if nodule["side"] else ""


def millimetres(nodule: Nodule, name: str) -> str:
    """Round a length as the nodule's rule does, so that the size agrees with the category."""
    decimals = shown_decimals(nodule)
    return f"{rounded(nodule[name], decimals):.{decimals}f}"


def size_of(nodule: Nodule) -> str:
    """Give the mean diameter under 10 mm and both axes from there, and any other size that a rule has read."""
    mean = f"mean diameter {millimetres(nodule, 'mean_diameter_mm')} mm"
    sizes = [mean]
    if rounded(nodule["mean_diameter_mm"]) >= BOTH_AXES_FROM_MM or nodule.values.get("clinical_t"):
        sizes = [f"{millimetres(nodule, 'long_axis_mm')} x {millimetres(nodule, 'short_axis_mm')} mm"]
        sizes += [f"({mean})"] if nodule.values.get(LUNG_RADS) else []
    if nodule["long_axis_plane"] != "axial":
        sizes.append(f"in the {nodule['long_axis_plane']} plane")
    return " ".join(sizes)


def volume_of(nodule: Nodule) -> str:
    mm3 = nodule["volume_mm3"]
    return f"{mm3:.0f} mm³" if mm3 < MILLILITRES_FROM_MM3 else f"{mm3 / 1000:.0f} mL"


def pleural_sentence(nodule: Nodule) -> str:
    relation = nodule.values.get("pleural_relation")
    if relation in (None, pleura.NONE):
        return ""
    surface = " ".join(filter(None, ["the", nodule["pleural_surface"], "pleura"]))
    if relation == pleura.ATTACHED:
        length = nodule[pleura.ARC]
        verbs, rest = ("abuts", "abut"), surface + (f" over {rounded(length):.0f} mm" if length else "")
    elif relation == pleura.TAG:
        verbs, rest = ("is", "be"), f"joined to {surface} by {'a tag' if nodule['tag_count'] == 1 else 'tags'}"
    else:
        verbs, rest = AT_FISSURE.get(nodule["fissure_relation"], ("touches", "touch")), "a fissure"
    sign = "fissure_relation" if relation == pleura.FISSURE else "pleural_relation"
    sentence = f"It {verbs[0]} {rest}." if sign in nodule.set_by_reader else f"It appears to {verbs[1]} {rest}."
    cautions = nodule.pleura.cautions if nodule.pleura and relation == pleura.ATTACHED else ()
    others = listed(other for other in pleura.SURFACES if ALSO_TOUCHES.format(other) in cautions)
    return f"{sentence} It may also touch the {others} pleura." if others else sentence


def signs_sentence(nodule: Nodule) -> str:
    present = [sign for sign in REPORTED_SIGNS if nodule.values.get(sign) == pleura.YES]
    if is_outside_the_lungs(nodule):  # where the signs of a lung nodule mean nothing
        present = [sign for sign in present if sign in nodule.set_by_reader]
    confirmed = listed(sign.replace("_", " ") for sign in present if sign in nodule.set_by_reader)
    proposed = listed(sign.replace("_", " ") for sign in present if sign not in nodule.set_by_reader)
    sentences = [confirmed and f"It shows {confirmed}.", proposed and f"Possible {proposed}, not confirmed."]
    return " ".join(filter(None, sentences))


def change_sentence(change: Change) -> str:
    verdict, since = change["change"], f"the CT {change['interval_days']:.0f} days earlier"
    if verdict == NOT_COMPARED:
        return f"It was not compared with {since}: {why_not_compared(change)}."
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


def why_not_compared(change: Change) -> str:
    return change.missing["diameter_change_mm"]


def listed(words: Iterable[str]) -> str:
    """Join words as "a, b and c"."""
    *others, last = list(words) or [""]
    return f"{', '.join(others)} and {last}" if others else last


def _description(nodule: Nodule) -> str:
    image = "" if nodule["image_number"] is None else f"(image {nodule['image_number']})"
    text = " ".join(filter(None, [f"{nodule.name}:", nodule["type"], noun_of(nodule), place_of(nodule), image]))
    if noun_of(nodule) != "micronodule":
        text += f", {size_of(nodule)}, volume {volume_of(nodule)}"
    if nodule["type"] == PART_SOLID:
        text += f", with a solid part of {_solid_size(nodule)}"
    return f"{text}."


def _solid_size(nodule: Nodule) -> str:
    long = millimetres(nodule, "solid_long_axis_mm")
    if nodule.values.get(LUNG_RADS):
        return f"{long} mm (mean diameter {millimetres(nodule, 'solid_mean_diameter_mm')} mm)"
    return f"{long} mm" if float(long) > SMALLEST_MEASURED_MM else f"up to {SMALLEST_MEASURED_MM} mm"
