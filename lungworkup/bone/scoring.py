"""Candidates against outlined lesions, by the paper's measures."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from lungworkup.bone.candidates import Candidate
from lungworkup.images.masks import dice
from lungworkup.images.volume import Volume

HIT_IOU = 0.5


@dataclass(frozen=True)
class Match:
    """A candidate, and the lesion that it overlaps best. With no overlap, `lesion` is None."""

    score: float
    lesion: int | None
    dice: float

    @property
    def iou(self) -> float:
        return self.dice / (2 - self.dice)

    @property
    def is_hit(self) -> bool:
        return self.iou > HIT_IOU


@dataclass(frozen=True)
class ScoredCase:
    lesions: int
    matches: list[Match]

    def above(self, threshold: float) -> list[Match]:
        return [match for match in self.matches if match.score >= threshold]


@dataclass(frozen=True)
class Measures:
    """Dice and IoU are means over the lesions that were found. A measure with nothing to measure is None."""

    lesions: int
    found: int
    sensitivity: float | None
    false_positives_per_case: float
    dice: float | None
    iou: float | None
    dice_of_all_lesions: float | None


def scored(candidates: Sequence[Candidate], lesions: Sequence[Volume]) -> ScoredCase:
    """Matches each candidate to a lesion. Candidates do not overlap, so only one can be a lesion's hit."""
    matches = []
    for candidate in candidates:
        overlaps = [dice(lesion, candidate.mask) for lesion in lesions]
        best = max(overlaps, default=0.0)
        matches.append(Match(candidate.score, overlaps.index(best) if best else None, best))
    return ScoredCase(len(lesions), matches)


def measures(cases: Sequence[ScoredCase], threshold: float) -> Measures:
    """The figures at one threshold. A candidate that is no hit is a false positive, even if it touches a lesion."""
    matches = [match for case in cases for match in case.above(threshold)]
    hits, lesions = [match for match in matches if match.is_hit], sum(case.lesions for case in cases)
    best_dice = sum(
        max((match.dice for match in case.above(threshold) if match.lesion == lesion), default=0)
        for case in cases
        for lesion in range(case.lesions)
    )
    return Measures(
        lesions,
        len(hits),
        len(hits) / lesions if lesions else None,
        (len(matches) - len(hits)) / len(cases),
        fmean(hit.dice for hit in hits) if hits else None,
        fmean(hit.iou for hit in hits) if hits else None,
        best_dice / lesions if lesions else None,
    )


def froc(cases: Sequence[ScoredCase]) -> list[tuple[float, float, float]]:
    """Threshold, false positives per case and sensitivity, at each score from the highest. Needs a lesion."""
    matches = sorted((match for case in cases for match in case.matches), key=lambda match: -match.score)
    hits, lesions = np.cumsum([match.is_hit for match in matches]).tolist(), sum(case.lesions for case in cases)
    points = {
        match.score: (match.score, (count - found) / len(cases), found / lesions)
        for count, (match, found) in enumerate(zip(matches, hits, strict=True), 1)
    }
    return list(points.values())


def threshold_for(cases: Sequence[ScoredCase], false_positives_per_case: float) -> float | None:
    """The threshold that finds the most lesions within that limit, halfway to the next score, if any finds one."""
    points = froc(cases) if any(case.lesions for case in cases) else []
    allowed = [point for point in points if point[1] <= false_positives_per_case and point[2] > 0]
    if not allowed:
        return None
    score = max(allowed, key=lambda point: (point[2], point[0]))[0]
    return (score + max((lower for lower, _, _ in points if lower < score), default=0)) / 2
