"""An indentation of the pleura or a fissure: the depth of its tent, and the chord of its base."""

from dataclasses import dataclass

import numpy as np

from lungworkup.anatomy.sheet import Sheet
from lungworkup.images.volume import Array

DIRECTIONS = 12
STEP_MM = 0.4
LONGEST_FLANK_MM = 13
FLANK_RUN_MM = 1.6
# The ripple of the ribs is gentler than this, on at least one side.
GENTLEST_FLANK = 0.3
STEEPEST_FLANK = 2.0
# A flank ends where it has lost this share of its slope.
FOOT_SLOPE_SHARE = 0.5
SHALLOWEST_MM = 1.5
# How far a flank may be continued where it is hidden, and how unlike the two may end.
LONGEST_GUESS_MM, LOPSIDED_MM = 2.8, 2.5


@dataclass(frozen=True, eq=False)
class Tent:
    """An indentation as two lines in one plane. `depth` runs from the chord to the tip."""

    chord: Array
    depth: Array

    @property
    def depth_mm(self) -> float:
        return float(np.linalg.norm(self.depth[1] - self.depth[0]))

    @property
    def fraction(self) -> float:
        return self.depth_mm / float(np.linalg.norm(self.chord[1] - self.chord[0]))


def tent_at(
    sheet: Sheet, centre: Array, hidden: Array, *, tip_limit: float | None = None, sensitivity: float = 1
) -> Tent | None:
    """The tent on the normal's side, around an in-plane point, in the plane that shows it deepest.

    `hidden` nodes lie under a tag or the nodule. With `tip_limit`, the flanks are continued
    across them to a tip no higher than that; without it, the tent is as high as its flanks reach.
    A `sensitivity` above 1 accepts a tent that many times shallower.
    """
    angles = np.pi * np.arange(DIRECTIONS) / DIRECTIONS
    tents = [_section(sheet, centre, np.array([np.cos(a), np.sin(a)]), hidden, tip_limit, sensitivity) for a in angles]
    fractions = np.array([tent.fraction if tent else 0 for tent in tents])
    # Neighbouring planes must agree, or one noisy profile would decide.
    agreed = np.median([np.roll(fractions, shift) for shift in (-1, 0, 1)], axis=0)
    return tents[int(np.abs(fractions - agreed.max()).argmin())] if agreed.any() else None


def _section(
    sheet: Sheet, centre: Array, direction: Array, hidden: Array, tip_limit: float | None, sensitivity: float
) -> Tent | None:
    flanks = [_flank(sheet, centre, side * direction, hidden, GENTLEST_FLANK / sensitivity) for side in (-1, 1)]
    if flanks[0] is None or flanks[1] is None:
        return None
    feet, tops, slopes, starts = map(np.array, zip(*flanks, strict=True))
    if np.ptp(tops) > LOPSIDED_MM:
        return None
    longest_guess = LONGEST_GUESS_MM * sensitivity
    tip_height = (
        sheet.at(sheet.contour, centre)
        + (tops if tip_limit is None else tops + np.minimum(slopes * starts, longest_guess)).mean()
    )
    tip = sheet.place(centre, tip_height if tip_limit is None else min(tip_height, tip_limit))
    along = (feet[1] - feet[0]) / np.linalg.norm(feet[1] - feet[0])
    tent = Tent(feet, np.array([feet[0] + along * ((tip - feet[0]) @ along), tip]))
    return tent if (tip - tent.depth[0]) @ sheet.normal >= SHALLOWEST_MM / sensitivity else None


def _flank(
    sheet: Sheet, centre: Array, direction: Array, hidden: Array, gentlest: float
) -> tuple[Array, float, float, float] | None:
    """One flank's foot, and the height, slope and distance from the centre of its highest visible point."""
    distances = np.arange(0, sheet.steps[-1], STEP_MM)
    plane = centre + distances[:, None] * direction
    first = int((sheet.at(hidden, plane) < 0.5).argmax())
    usable = np.minimum.accumulate(
        (sheet.at(sheet.seen, plane[first:]) > 0.5) & (np.abs(plane[first:]).max(axis=1) < sheet.steps[-1])
    )
    span = slice(first, first + min(int(usable.sum()), round(LONGEST_FLANK_MM / STEP_MM)))
    run = round(FLANK_RUN_MM / STEP_MM)
    rise = sheet.at(sheet.height - sheet.contour, plane[span])
    if len(rise) < 2 * run:
        return None
    slope = min((rise[:run] - rise[run : 2 * run]).max() / FLANK_RUN_MM, STEEPEST_FLANK)
    foot = int((rise + FOOT_SLOPE_SHARE * slope * distances[span]).argmin())
    if slope < gentlest or foot < 2 or foot == len(rise) - 1:
        return None
    # Blur rounds the foot, so the lowest part of the flank says little of its slope.
    upper = max(round(0.65 * foot), 2)
    mean_slope = min((rise[0] - rise[upper]) / (upper * STEP_MM), STEEPEST_FLANK)
    return (
        sheet.place(plane[first + foot], sheet.at(sheet.height, plane[first + foot])),
        rise[0],
        mean_slope,
        distances[first],
    )
