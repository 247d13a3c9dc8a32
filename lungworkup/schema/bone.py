"""Bone lesions: their measurements, the reader's review, and the totals of a case."""

import re
from collections.abc import Mapping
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
LYTIC, BLASTIC, MIXED = "lytic", "blastic", "mixed"
STATUSES = CANDIDATE, ACCEPTED, REJECTED = "candidate", "accepted", "rejected"
COHORT_FILE = "cohort.csv"
# In a cohort's mask column, for a scan without a lesion.
NO_LESION = "none"

BONE_WIDTH_HU, BONE_LEVEL_HU = 1500, 400
COLOURS: dict[str, Colour] = {CANDIDATE: (1.0, 0.78, 0.16), ACCEPTED: (1.0, 0.25, 0.25), REJECTED: (0.45, 0.6, 0.75)}

NOT_EXCLUDED = "Finding nothing does not exclude metastases."
SYNTHETIC_NOTE = f"This model was trained on synthetic lesions in chest scans. {NOT_EXCLUDED}"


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


def site_named(name: str) -> str | None:
    words = re.sub(r"[\W_]+", " ", name.lower())
    return next((site for site, pattern in SITE_WORDS.items() if re.search(rf"\b({pattern})\b", words)), None)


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
    return cast(Review, review)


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
