"""An exam's findings and impression, to paste into a radiology report."""

from collections import Counter
from collections.abc import Sequence

from lungworkup.nodule.measure import Nodule
from lungworkup.report.impression import impression, limits
from lungworkup.report.wording import described, listed, place_of, why_not_compared
from lungworkup.rules.exam import SMALL_UNDER_MM, Exam, by_importance, is_among, is_small, key_findings
from lungworkup.rules.given import rounded
from lungworkup.schema.change import STABLE, VANISHED, Change


def paragraph(nodules: Sequence[Nodule], only_on_prior: Sequence[tuple[str, Change]] = ()) -> str:
    """Write the findings, the impression and its limits. `only_on_prior` names the prior nodules without a match."""
    exam = nodules if isinstance(nodules, Exam) else Exam(nodules)
    parts = {
        "FINDINGS": [*_findings(exam), *(_only_on_prior(name, change) for name, change in only_on_prior)],
        "IMPRESSION": impression(exam),
        "LIMITS": limits(exam),
    }
    return "\n\n".join("\n".join([heading, *lines]) for heading, lines in parts.items() if lines)


def _findings(exam: Exam) -> list[str]:
    key = key_findings(exam)
    small = [nodule for nodule in exam if is_small(nodule) and not is_among(nodule, key)]
    if len(small) < 2:
        return [described(nodule) for nodule in by_importance(exam)] or ["No lung nodule is outlined."]
    return [*(described(nodule) for nodule in by_importance(exam) if not is_among(nodule, small)), _together(small)]


def _together(small: Sequence[Nodule]) -> str:
    """Put the small nodules into one sentence, with their images by lobe."""
    types = Counter(nodule["type"] for nodule in small)
    kinds = f"all {small[0]['type']}" if len(types) == 1 else listed(f"{n} {kind}" for kind, n in types.items())
    if all(nodule.values.get("change") == STABLE for nodule in small):
        kinds += ", and stable"
    by_place: dict[str, list[int | None]] = {}
    for nodule in small:
        by_place.setdefault(place_of(nodule), []).append(nodule["image_number"])
    places = []
    for place, numbers in by_place.items():
        images = sorted({number for number in numbers if number is not None})
        shown = images and f"({'image' if len(images) == 1 else 'images'} {', '.join(map(str, images))})"
        places.append(" ".join(filter(None, [place and f"{len(numbers)} {place}", shown or ""])))
    where = listed(filter(None, places))
    opening = f"There are {len(small)} other nodules under {SMALL_UNDER_MM} mm, {kinds}"
    return f"{opening}: {where}." if any(by_place) else f"{opening} {where}".rstrip() + "."


def _only_on_prior(name: str, change: Change) -> str:
    was = f"{change.before['type']}, {rounded(change.before['mean_diameter_mm']):.0f} mm"
    fate = "is no longer seen" if change["change"] == VANISHED else f"was not compared: {why_not_compared(change)}"
    return f"{name} of the prior scan ({was}) {fate}."
