"""Bone lesions: their measurements, the reader's review, and the totals of a case."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

from lungworkup.schema.appearance import Colour
from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import Measurement
from lungworkup.schema.results import REPORT_FILE
from lungworkup.schema.review import Review

KIND = "bone"
TABLE_FILE, SEGMENTS_FILE, TOTALS_FILE = "lesions.csv", "lesions.seg.nrrd", "lesion_totals.csv"
RESULT_FILES = TABLE_FILE, SEGMENTS_FILE, TOTALS_FILE, REPORT_FILE
SITES = ("spine", "rib", "sternum", "clavicle", "scapula", "limb", "pelvis")
UNKNOWN = "unknown"
SIDES = LEFT, RIGHT = "left", "right"
PAIRED_SITES = ("rib", "clavicle", "scapula", "limb", "pelvis")
LEVELS: dict[str, tuple[str, ...]] = dict.fromkeys((*SITES, UNKNOWN), ()) | {
    "spine": tuple(f"{part}{n}" for part, count in (("C", 7), ("T", 12), ("L", 5)) for n in range(1, count + 1)),
    "rib": tuple(str(n) for n in range(1, 13)),
}
LYTIC, BLASTIC, MIXED = "lytic", "blastic", "mixed"
STATUSES = CANDIDATE, ACCEPTED, REJECTED = "candidate", "accepted", "rejected"
COHORT_FILE = "cohort.csv"
# In a cohort's mask column, for a scan without a lesion.
NO_LESION = "none"

BONE_WIDTH_HU, BONE_LEVEL_HU = 1500, 400
COLOURS: dict[str, Colour] = {CANDIDATE: (1.0, 0.78, 0.16), ACCEPTED: (1.0, 0.25, 0.25), REJECTED: (0.45, 0.6, 0.75)}

NOT_EXCLUDED = "Finding nothing does not exclude metastases."
SYNTHETIC_NOTE = f"This model was trained on synthetic lesions. {NOT_EXCLUDED}"


@dataclass(frozen=True)
class Architecture:
    label: str
    cascaded: bool
    excitation: bool
    upsampling: str


FULL = "cascade"
ARCHITECTURES = {
    FULL: Architecture("Cascade with both attention modules", True, True, "attention"),
    "cascade-no-se": Architecture("Cascade without squeeze-and-excitation", True, False, "attention"),
    "cascade-no-gau": Architecture("Cascade without attention upsampling", True, True, "plain"),
    "cascade-plain": Architecture("Cascade with neither", True, False, "plain"),
    "unet": Architecture("Plain U-Net", False, False, "plain"),
    "fcn": Architecture("FCN", False, False, "fcn"),
}

COLUMNS = {
    column.name: column
    for column in (
        Measurement("status", "Status", "", 0, "candidate until a reader has accepted or rejected it."),
        Measurement("score", "Score", "", 2, "From 0 to 1, for ranking. It is not a probability of metastasis."),
        Measurement("site", "Site", "", 0, f"{', '.join(SITES)} or {UNKNOWN}."),
        Measurement("site_source", "Site from", "", 0, "automatic, the skeleton segmentation, or the reader."),
        Measurement("side", "Side", "", 0, "left or right. Empty in the midline, and where the scan has no spine."),
        Measurement("level", "Level", "", 0, "The vertebra or the rib's number. Empty where the count is unsure."),
        Measurement("type", "Type", "", 0, "lytic, blastic or mixed, against the bone around it."),
        Measurement("longest_diameter_mm", "Diameter", "mm", 1, "The longest diameter in any direction."),
        Measurement("volume_mm3", "Volume", "mm³", 0, "The volume of the outline's voxels."),
        Measurement("mean_hu", "Mean", "HU", 0, "The mean of the outline's voxels."),
        Measurement(
            "image_number", "Image", "", 0, "The centre's DICOM instance number, or its slice from the head end."
        ),
        *(Measurement(f"{axis}_mm", f"Centre {axis}", "mm", 1, "The centroid, in LPS.") for axis in "xyz"),
    )
}


# Words in the names that TotalSegmentator and readers give to bones. The first site that fits is taken.
SITE_WORDS = {
    "pelvis": "pelvis|pelvic|hips?|sacrum|ilium|iliac bone|ischium|pubis|coccyx|vertebrae? s[1-5]|s[1-5] vertebra",
    "rib": r"ribs?\d*",
    "sternum": "sternum|manubrium",
    "clavicle": "clavicles?|clavicula",
    "scapula": "scapulae?",
    "limb": "limbs?|humerus|femur|radius|ulna|tibia|fibula|patella",
    "spine": r"spine|vertebrae?|[ctl]\d\d?",
}

_PAIRED_BONES = ("humerus", "scapula", "clavicula", "femur", "hip")
# The numbers of the bones in the task `total` of TotalSegmentator 2.
TOTALSEGMENTATOR = {
    25: "sacrum",
    **dict(enumerate((f"vertebrae_{level}" for level in ("S1", *LEVELS["spine"][::-1])), 26)),
    **dict(enumerate((f"{bone}_{side}" for bone in _PAIRED_BONES for side in SIDES), 69)),
    **dict(enumerate((f"rib_{side}_{level}" for side in SIDES for level in LEVELS["rib"]), 92)),
    116: "sternum",
}
FEWEST_NUMBERED_BONES = 4


def bone_names(names: Sequence[str]) -> list[str]:
    """The segments' names, with bones for numbers if they are Slicer's names for a TotalSegmentator label map."""
    numbers = [int(found[1]) if (found := re.fullmatch(r"(?:Segment_|Label )(\d+)", name)) else 0 for name in names]
    if not all(numbers) or sum(number in TOTALSEGMENTATOR for number in numbers) < FEWEST_NUMBERED_BONES:
        return list(names)
    return [TOTALSEGMENTATOR.get(number, name) for number, name in zip(numbers, names, strict=True)]


def site_named(name: str) -> str | None:
    words = re.sub(r"[\W_]+", " ", name.lower())
    return next((site for site, pattern in SITE_WORDS.items() if re.search(rf"\b({pattern})\b", words)), None)


def side_and_level_named(name: str) -> tuple[str | None, str | None]:
    """From a bone's name, such as 'rib_left_4', 'Left 4th rib' or 'vertebrae_T7'."""
    site, words = site_named(name) or UNKNOWN, re.findall(r"\b[ctl]\d+|[a-z]+|\d+", name.lower().replace("_", " "))
    sides, levels = [word for word in words if word in SIDES], [w.upper() for w in words if w.upper() in LEVELS[site]]
    return sides[0] if len(sides) == 1 and site in PAIRED_SITES else None, levels[0] if len(levels) == 1 else None


def place_of(values: Mapping[str, Any]) -> str:
    """A lesion's site in words, with what is known of its side and level: 'left 6th rib', 'T7', 'right pelvis'."""
    site, side, level = values["site"], values.get("side"), values.get("level")
    if site == "spine":
        return level or site
    ordinal = level and level + {"1": "st", "2": "nd", "3": "rd"}.get(level, "th")
    return " ".join(word for word in (side, ordinal, site) if word)


def checked(review: object) -> Review:
    """Validates a review that comes from a file or a script."""
    if not (
        isinstance(review, dict)
        and review.get("status", ACCEPTED) in STATUSES
        and review.get("site", UNKNOWN) in (*SITES, UNKNOWN)
        and isinstance(review.get("score", 0), int | float)
    ):
        raise InputError(
            f"A lesion's status is one of {', '.join(STATUSES)} and its site one of {', '.join(SITES)} or {UNKNOWN}, "
            f"which {review} does not keep to."
        )
    if review.get("side", "") not in ("", *SIDES) or review.get("level", "") not in (
        "",
        *LEVELS["spine"],
        *LEVELS["rib"],
    ):
        raise InputError(
            f"A lesion's side is left or right, and its level a vertebra such as 'T7' or a rib such as '6', "
            f"which {review} does not keep to."
        )
    return cast(Review, review)


def as_reviewed(values: Mapping[str, Any], review: Review) -> dict[str, Any]:
    """The values with the reader's site, side and level. Another site drops the side and level that were found."""
    site = review.get("site", values["site"])
    found = values if site == values["site"] else {}
    side, level = review.get("side", found.get("side")), review.get("level", found.get("level"))
    return {
        **values,
        "site": site,
        "site_source": "reader" if "site" in review else values["site_source"],
        "side": side if side and site in PAIRED_SITES else None,
        "level": level if level in LEVELS.get(site, ()) else None,
    }


def status_of(annotations: Mapping[str, Any]) -> str:
    """The status in a segment's annotations. A lesion that a reader drew has none, and is accepted."""
    return checked(annotations.get("bone", {})).get("status", ACCEPTED)


@dataclass(frozen=True)
class Total:
    site: str
    count: int
    volume_mm3: float


def note_on(card: Mapping[str, Any]) -> str:
    """What a reader must be told beside a model's findings."""
    if card["synthetic"]:
        return SYNTHETIC_NOTE
    note, training = f"This model's training data: {card['training_data'].rstrip('.')}.", card.get("training", {})
    if isinstance(parent := training.get("started_from"), dict) and parent["synthetic"]:
        scans = f"{training['scans']} scan{'' if training['scans'] == 1 else 's'}"
        note += f" It was fine-tuned on {scans}, from a model trained on synthetic lesions."
    return f"{note} {NOT_EXCLUDED}"


@dataclass(frozen=True)
class Search:
    """What a search says of the whole case. Only a model that was tested on real cases gives a probability."""

    note: str
    case_probability: float | None = None

    @property
    def sentences(self) -> list[str]:
        if self.case_probability is None:
            return [self.note]
        percent = f"{min(max(100 * self.case_probability, 1), 99):.0f}%"
        return [self.note, f"Its probability that this scan has a lesion is {percent}, for patients like its cohort."]


def counted_as(count: int, status: str) -> str:
    return f"{count} candidate{'' if count == 1 else 's'}" if status == CANDIDATE else f"{count} {status}"


def field_of_view_mm(diameter_mm: float) -> float:
    """The width of a lesion's picture, which is enough to tell the bone."""
    return max(70.0, 2 * diameter_mm)
