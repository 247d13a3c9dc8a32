"""Pairs the nodules of two registered scans."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from lungworkup.follow_up.counterpart import SLACK_MM, Outliner, centre_of, counterpart, radius_mm, why_not_absent
from lungworkup.follow_up.parting import holds, parted
from lungworkup.follow_up.registration import Registration, Warp
from lungworkup.images.masks import dice
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume
from lungworkup.nodule.change import VOLUME_ERROR

# An outline that shares less than this with a listed nodule only touches it.
LEAST_DICE = 0.2
PRIOR, CURRENT = 0, 1
JOINED, SEVERAL = "in the other scan it is joined to another nodule", "in the other scan it is several nodules"


@dataclass(frozen=True, eq=False)
class Link:
    """A nodule by its index in each scan's list, and where it is, or would be, in each.

    With one index missing, it is absent from that scan, unless `why_not_compared` says otherwise.
    `verdict` is the reader's, on the growth of a pair.
    """

    prior: int | None
    current: int | None
    prior_point: Sequence[float] | None
    current_point: Sequence[float] | None
    why_not_compared: str = ""
    verdict: str | None = None


def paired(prior: Sequence[Volume], current: Sequence[Volume], to_current: Warp) -> dict[int, int]:
    """Assign prior outlines to current ones by distance, and return the pairs of indices.

    The smaller outline of a pair decides how near they must be, or a mass would claim its neighbour.
    """
    if not (prior and current):
        return {}
    expected, centres = to_current(np.array([centre_of(mask) for mask in prior])), [centre_of(mask) for mask in current]
    reach = np.minimum.outer(*([radius_mm(mask) for mask in side] for side in (prior, current))) + SLACK_MM
    costs = np.minimum(np.linalg.norm(expected[:, None] - centres, axis=-1) / reach, 1)
    best = zip(*linear_sum_assignment(costs), strict=True)
    return {int(row): int(column) for row, column in best if costs[row, column] < 1}


def link_nodules(
    scans: tuple[Scan, Scan],
    outlines: tuple[list[Volume], list[Volume]],
    registration: Registration,
    outline: Outliner,
    fixed: Collection[int] = (),
) -> list[Link]:
    """Link every nodule to its match, in the order of the current list and then of the prior.

    The prior scan comes first in both tuples.
    A nodule without a match is sought in the other scan, and a new outline there is appended to that scan's list.
    A current outline that holds several prior nodules is parted among them, unless its index is `fixed`.
    """
    warps = registration.to_current, registration.to_prior
    matches = paired(*outlines, warps[PRIOR])
    partners = matches, {current: prior for prior, current in matches.items()}
    everyone = [(side, index) for side in (PRIOR, CURRENT) for index in range(len(outlines[side]))]
    joined: dict[tuple[int, int], int] = {}
    for side, index in sorted(everyone, key=lambda one: -radius_mm(outlines[one[0]][one[1]])):
        other = 1 - side
        if index in partners[side]:
            continue
        there = warps[side](centre_of(outlines[side][index])[None])[0]
        if (holder := next((at for at in partners[other] if holds(outlines[other][at], there)), None)) is not None:
            joined[side, index] = holder
            continue
        found = counterpart(outlines[side][index], scans[other], warps[side], outline)
        if found is None:
            continue
        overlaps = [dice(found, known) for known in outlines[other]]
        is_listed = max(overlaps, default=0) >= LEAST_DICE
        match = int(np.argmax(overlaps)) if is_listed else len(overlaps)
        if match in partners[other]:
            joined[side, index] = match
        else:
            if not is_listed:
                outlines[other].append(found)
            partners[side][index], partners[other][match] = match, index

    several = set()
    for side, match in sorted({(side, match) for (side, _), match in joined.items()}):
        other = 1 - side
        group = [partners[other][match], *(one[1] for one, at in joined.items() if (one[0], at) == (side, match))]
        whole, members = outlines[other][match], [outlines[side][index] for index in group]
        may_part = side == PRIOR and match not in fixed
        if pieces := may_part and parted(whole, members, warps[side]):
            outlines[other][match] = pieces[0]
            for index, piece in zip(group[1:], pieces[1:], strict=True):
                partners[side][index], partners[other][len(outlines[other])] = len(outlines[other]), index
                outlines[other].append(piece)
        elif _could_explain(members, whole):
            del partners[side][group[0]], partners[other][match]
            joined[side, group[0]] = match
            several.add((other, match))

    def unmatched(side: int, index: int) -> Link:
        mask = outlines[side][index]
        here = centre_of(mask)
        there = warps[side](here[None])[0]
        prior_point, current_point = (there, here) if side == CURRENT else (here, there)
        why_not = why_not_absent(mask, scans[side].hu, scans[1 - side].hu, warps[side])
        if (side, index) in joined:
            why_not = JOINED
        elif (side, index) in several:
            why_not = SEVERAL
        elif not (why_not or registration.is_sure_at(prior_point)):
            why_not = "the scans match poorly at its place"
        prior, current = (None, index) if side == CURRENT else (index, None)
        return Link(prior, current, prior_point.tolist(), current_point.tolist(), why_not)

    links = [
        Link(a, b, centre_of(outlines[PRIOR][a]).tolist(), centre_of(outlines[CURRENT][b]).tolist())
        for a, b in matches.items()
    ]
    links += [unmatched(side, index) for side, index in everyone if index not in partners[side]]
    return sorted(links, key=lambda link: (1, link.prior) if link.current is None else (0, link.current))


def _could_explain(members: Sequence[Volume], whole: Volume) -> bool:
    """Tell whether an outline that is larger than its match, the first member, may only be so by holding the others."""
    first, *others = (radius_mm(mask) ** 3 for mask in members)
    at_least = radius_mm(whole) ** 3 / (1 + VOLUME_ERROR)
    return first < at_least < first + sum(others) and sum(others) > VOLUME_ERROR * first
