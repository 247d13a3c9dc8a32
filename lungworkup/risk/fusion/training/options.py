"""What a user can choose about a fused model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from lungworkup.risk.fusion.attention.presets import PRESETS, Preset
from lungworkup.risk.fusion.features import GROUPS, PLEURA
from lungworkup.risk.fusion.preparation import AS_SCANNED, PREPARATIONS
from lungworkup.schema.errors import InputError

PROTOCOLS = CALIBRATED, PUBLISHED = "calibrated", "paper"
FOLDS_RANGE = 2, 5


@dataclass(frozen=True)
class Options:
    """Without `groups`, the paper's protocol takes its three, and the calibrated one also the pleura."""

    preset: str = "small"
    protocol: str = CALIBRATED
    groups: Sequence[str] = ()
    preparation: str = AS_SCANNED
    combat: bool = False
    epochs: int | None = None
    folds: int = 3
    seed: int = 0

    def __post_init__(self) -> None:
        for noun, chosen, choices in (
            ("preset", [self.preset], PRESETS),
            ("protocol", [self.protocol], PROTOCOLS),
            ("feature group", self.groups, GROUPS),
            ("preparation", [self.preparation], PREPARATIONS),
        ):
            if unknown := [name for name in chosen if name not in choices]:
                raise InputError(f"There is no {noun} '{unknown[0]}': choose among {', '.join(choices)}.")
        if not FOLDS_RANGE[0] <= self.folds <= FOLDS_RANGE[1]:
            raise InputError(f"The folds must number {FOLDS_RANGE[0]} to {FOLDS_RANGE[1]}, not {self.folds}.")
        if (self.epochs is not None and self.epochs < 1) or not 0 <= self.seed < 2**31:
            raise InputError("Training needs at least one epoch, and a seed from 0 to 2,147,483,647.")

    @property
    def network(self) -> Preset:
        return replace(PRESETS[self.preset], epochs=self.epochs or PRESETS[self.preset].epochs)

    @property
    def used_groups(self) -> list[str]:
        usual = [group for group in GROUPS if group != PLEURA or self.protocol == CALIBRATED]
        return [group for group in GROUPS if group in (self.groups or usual)]
