"""Which segments of a mask file are meant: those that the user names, or else its tumours."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from itertools import combinations

import numpy as np

from lungworkup.images.errors import SegmentChoiceError
from lungworkup.images.masks import Segment, resample_mask
from lungworkup.schema.bone import site_named

SegmentNames = str | float | Sequence[str | float] | None
NAMES_LISTED = 40
# A smaller segment that is named after a lung, lobe or bone may be a tumour, named by its site.
MIN_SITE_MM3 = 30_000


class Role(Enum):
    TUMOUR = auto()
    OTHER = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Entry:
    """A segment as its file lists it. Only those that are chosen are loaded, since organs are large.

    `coded_role` is what the file says of it beside its name.
    """

    name: str
    label: int
    load: Callable[[], Segment]
    coded_role: Role = Role.UNKNOWN


@dataclass(frozen=True)
class MaskFile:
    """Every segment of a file that LungWorkup wrote (`is_ours`) is a finding, whatever the reader has named it."""

    name: str
    entries: list[Entry]
    is_ours: bool = False
    is_structure_set: bool = False


def _words(alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(alternatives.split())})s?\b")


TUMOUR_WORDS = _words(r"""
    i?gtv\w* \w*tum(?:ou?|eu|ö)r\w* \w*n[oó]dul[eio] \w*l[eéä]sion[ei]? mass masse neoplasm \w*carcino\w+ cancer
    nsclc sclc metasta\w+ met mets primary(?!\sbronch) ggo ggn ssn psn spn rundherd \w*(?:肿瘤|腫瘍|结节|結節)\w*
""")
# Margins, doses, lymph nodes and what is not the tumour, whose names often quote the tumour's.
DERIVED_WORDS = _words(r"""
    \w?[cpi]tv\w* prv ring shell margin expan\w+ dose isodose (?:peri|extra|non?)\s?(?:tum|nodul|lesion|gtv)\w*
    gtv\s?(?:n|ln|nd|nodal|node) ln lymph(?!oma)\w* nodal (?:tumou?r|gtv)\s?bed
""")
# Outside a plan, these may also describe a tumour, as in "Nodule with a smooth margin".
DESCRIBING_WORDS = _words("ring margin")
LUNG_WORDS = _words(r"lung lunge lobe poumon pulmon\w*")
ORGAN_WORDS = _words(r"""
    background body external patient skin outer couch table bolus air marker isocent\w+ oar
    heart pericardium atrium ventricle myocardium aorta arter\w+ vein vena vessel svc ivc
    o?esophagus trachea carina bronch\w+ airway pbt mediastinum pleura effusion atelectasis emphysema diaphragm
    cord spinal\w* spine myelum canal plexus chestwall wall rib sternum vertebra\w* bone skeleton scapula clavic\w+
    humerus femur hip sacrum skull muscle fat autochthon iliopsoas gluteus cartilage
    liver spleen kidney stomach pancreas gallbladder adrenal bowel colon duodenum bladder prostate
    thyroid breast larynx brain\w*
""")
SUM_OR_DIFFERENCE = re.compile(
    r"(?i)(lung|body|liver|wall).*([-–\\].*gtv|(minus|sub|excl\w*|without)[\W_]*(gtv|tum|nodul|lesion))|gtv.*\+\s*\d"
)


def role_of_name(name: str) -> Role:
    """'Lung nodule' and 'GTV_lung' are tumours; 'Lung_L', 'PTV-1' and 'Lungs-GTV' are not."""
    words = _as_words(name)
    if DERIVED_WORDS.search(words) or SUM_OR_DIFFERENCE.search(name):
        return Role.OTHER
    if TUMOUR_WORDS.search(words):
        return Role.TUMOUR
    return Role.OTHER if ORGAN_WORDS.search(words) or LUNG_WORDS.search(words) else Role.UNKNOWN


def _as_words(name: str) -> str:
    """'lungTumor_2' gives 'lung tumor '."""
    return re.sub(r"[\W\d_]+", " ", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name)).casefold()


def chosen_segments(file: MaskFile, wanted: SegmentNames) -> list[Segment]:
    """The segments with those names or labels, or without any, the file's tumours."""
    given = [wanted] if isinstance(wanted, str) or not isinstance(wanted, Sequence) else wanted
    if names := [text for name in given if name is not None and (text := str(name).strip())]:
        entries = dict.fromkeys(entry for name in names for entry in _named(file, name))
        return [entry.load() for entry in entries]
    segments = [entry.load() for entry in (file.entries if file.is_ours else _tumours(file))]
    if file.is_structure_set:
        for first, second in combinations(segments, 2):
            if _mostly_overlap(first, second):
                raise choice_error(file, f"outlines one tumour twice, as '{first.name}' and '{second.name}'")
    return segments


def choice_error(file: MaskFile, problem: str) -> SegmentChoiceError:
    names = [entry.name for entry in file.entries]
    listing = ", ".join(names[:NAMES_LISTED]) + (", and more" if len(names) > NAMES_LISTED else "")
    return SegmentChoiceError(f"{file.name} {problem}, so choose with `segment` among: {listing}.", names)


def _named(file: MaskFile, name: str) -> list[Entry]:
    exact = [entry for entry in file.entries if entry.name.strip() == name]
    if matching := exact or [entry for entry in file.entries if entry.name.strip().casefold() == name.casefold()]:
        return matching
    with suppress(ValueError):
        number = float(name.casefold().removeprefix("label").replace(",", "."))
        by_name = [entry for entry in file.entries if entry.name.strip() == f"{number:g}"]
        matching = by_name or [entry for entry in file.entries if entry.label == number]
    if not matching:
        raise choice_error(file, f"has no segment '{name}'")
    if len(matching) > 1:
        raise choice_error(file, f"has the label {name} on several layers")
    return matching


def _tumours(file: MaskFile) -> list[Entry]:
    by_role: dict[Role, list[Entry]] = {role: [] for role in Role}
    for entry in file.entries:
        by_role[_role(entry, file)].append(entry)
    tumours, others, unknown = by_role[Role.TUMOUR], by_role[Role.OTHER], by_role[Role.UNKNOWN]
    if file.is_structure_set:
        # A plan has many helper structures with names of the planner's own.
        if tumours or len(unknown) == len(file.entries) == 1:
            return tumours or unknown
    elif not others or (tumours + unknown and all(entry.name.casefold() == "background" for entry in others)):
        return [entry for entry in file.entries if entry not in others]
    elif tumours and not any(entry.load().mask.array.size for entry in unknown):
        return tumours
    raise choice_error(file, "does not say which of its segments are tumours" if unknown else "names no tumour")


def _role(entry: Entry, file: MaskFile) -> Role:
    role = role_of_name(entry.name)
    if role is Role.OTHER and not file.is_structure_set and _may_be_a_tumour(entry):
        raise choice_error(file, f"has a segment '{entry.name}' that may be a tumour, or an organ or margin")
    return entry.coded_role if role is Role.UNKNOWN else role


def _may_be_a_tumour(entry: Entry) -> bool:
    """Whether a name like an organ's or a margin's may only say where a tumour lies, or how it looks."""
    words = _as_words(entry.name)
    if TUMOUR_WORDS.search(words) and DESCRIBING_WORDS.search(words):
        return True
    if not (site_named(entry.name) or re.search("lobe|lung", words)):
        return False
    mask = entry.load().mask
    return bool(0 < np.count_nonzero(mask.array) * mask.voxel_mm3 < MIN_SITE_MM3)


def _mostly_overlap(first: Segment, second: Segment) -> bool:
    sizes = [np.count_nonzero(segment.mask.array) for segment in (first, second)]
    shared = np.count_nonzero(resample_mask(first.mask, second.mask) & second.mask.array) if all(sizes) else 0
    return bool(shared > min(sizes) / 2)
