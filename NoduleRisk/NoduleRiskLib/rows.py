"""Nodules and candidates as one list, in which each finding keeps its number when it is accepted."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import count

from lungworkup.schema.conclusion import NoduleBrief
from lungworkup.schema.results import Findings
from LungWorkupLib.scene.candidate_store import Candidate, CandidateStore
from LungWorkupLib.scene.nodule_store import NoduleStore, SceneNodule

NODULE, UNDECIDED, BEING_ACCEPTED, REJECTED = "nodule", "undecided", "being accepted", "rejected"


@dataclass(frozen=True)
class Row:
    """A `nodule` or a `candidate`. `findings` is None while out of date, and `brief` until the rules have run."""

    number: int
    status: str
    findings: Findings | None
    brief: NoduleBrief | None
    nodule: SceneNodule | None = None
    candidate: Candidate | None = None

    @property
    def key(self) -> tuple[bool, str]:
        finding = self.nodule or self.candidate
        return self.candidate is not None, finding.segment_id if finding else ""

    @property
    def mark(self) -> str:
        """What stands beside it on the images: its number, or the name that the reader gave it."""
        return self.nodule.name if self.nodule and number_in(self.nodule.name) is None else str(self.number)


def nodule_name(number: int) -> str:
    return f"Nodule {number}"


def number_in(name: str) -> int | None:
    return int(match[1]) if (match := re.fullmatch(r"Nodule (\d+)", name)) else None


def nodule_rows(nodules: Iterable[SceneNodule], stale: Collection[str], briefs: Mapping[str, NoduleBrief]) -> list[Row]:
    return [
        Row(
            number_in(nodule.name) or place,
            NODULE,
            None if nodule.segment_id in stale else nodule.findings,
            briefs.get(nodule.segment_id),
            nodule=nodule,
        )
        for place, nodule in enumerate(nodules, 1)
    ]


def numbered_candidates(store: NoduleStore) -> dict[int, Candidate]:
    """Give the candidates, the surest first, the numbers that no nodule has."""
    taken = _taken_numbers(store)
    free = (number for number in count(1) if number not in taken)
    return dict(zip(free, CandidateStore(store.scan.volume).unlisted, strict=False))


def name_for_outline(store: NoduleStore, findings: Findings) -> str:
    """Name a nodule that the reader has outlined, so that no candidate's number changes. Empty without candidates."""
    if not (candidates := numbered_candidates(store)):
        return ""
    same = (number for number, candidate in candidates.items() if candidate.findings.is_same_nodule(findings))
    return nodule_name(next(same, max(*candidates, *_taken_numbers(store), 0) + 1))


def _taken_numbers(store: NoduleStore) -> set[int]:
    return {number for id_ in store.ids if (number := number_in(store.segment(id_).GetName()))}
