"""The networks that a training starts from, which must never have seen the patients that it scores."""

from dataclasses import dataclass, field, replace
from itertools import compress

from lungworkup.cohort.splits import patient_of
from lungworkup.model_file import Card
from lungworkup.risk.fusion.attention.network import AttentionNetwork
from lungworkup.risk.fusion.features import DEEP
from lungworkup.risk.fusion.model import FusionModel
from lungworkup.risk.fusion.training.cohort import Cohort
from lungworkup.risk.fusion.training.options import Options
from lungworkup.risk.models import BUNDLED
from lungworkup.risk.training_rows import among_public_patients, is_training_file, joined, seen_in_training
from lungworkup.schema.errors import InputError


@dataclass(frozen=True, eq=False)
class Start:
    """`card` is that of the networks' model. `note` tells the report's reader why the usual ones were not used."""

    networks: list[AttentionNetwork] = field(default_factory=list)
    card: Card = field(default_factory=dict)
    note: str = ""


def start_of(options: Options) -> Start:
    if not options.starts_from_a_model:
        return Start()
    model = FusionModel.read(path := options.start_from or BUNDLED)
    if not model.networks or model.architecture != options.network.architecture:
        raise InputError(f"{path} has no network of the preset '{options.preset}' to start from.")
    return Start(model.networks, model.card)


def fair_start(start: Start, options: Options, cohort: Cohort) -> tuple[Start, Options]:
    """Do without networks that have learnt from the cohort's patients, since no cross-validation can undo that."""
    if not (start.networks and (seen := _patients_seen(start.card, cohort))):
        return start, options
    if options.start_from != BUNDLED:
        raise InputError(
            f"The networks of {options.start_from} have learnt from {seen} of these patients, and would flatter every "
            "figure. Leave those patients out, or start from other networks."
        )
    note = (
        f"The bundled network has learnt from {seen} of these patients, who are in LIDC-IDRI, so {{}}. LungWorkup's "
        "outlines and CT findings were also developed on them, and may do less well elsewhere."
    )
    if options.epochs or DEEP in options.groups:
        return Start(note=note.format("a new one was trained from scratch")), replace(options, start_from=None)
    others = [group for group in options.used_groups if group != DEEP]
    return Start(note=note.format("it was left out")), replace(options, groups=others)


def _patients_seen(card: Card, cohort: Cohort) -> int:
    rows = [row for part in cohort.parts.values() for row in part.rows]
    measured = [values for part in cohort.parts.values() for values in part.cases.values]
    is_seen = among_public_patients(card, rows, measured)
    # Where only a last layer was fitted, the networks themselves learnt nothing from that model's rows.
    if card["training"]["epochs"]:
        digests = [part.cases.digests() for part in cohort.parts.values()]
        is_seen |= seen_in_training(card, joined(digests), len(rows)) | is_training_file(card, cohort.study.table.path)
    return len(set(map(patient_of, compress(rows, is_seen))))
