"""What a user can choose about a fused model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from lungworkup.radiomics.parameters import Parameters, read_settings
from lungworkup.risk.fusion.attention.presets import PRESETS, Preset
from lungworkup.risk.fusion.features import DEEP, GROUPS, PLEURA
from lungworkup.risk.fusion.preparation import AS_SCANNED, PREPARATIONS
from lungworkup.risk.fusion.radiomics import RadiomicsChoice
from lungworkup.risk.models import BUNDLED
from lungworkup.schema.errors import InputError
from lungworkup.schema.radiomics import NODULE, SHELL, SHELL_MM, check_regions
from lungworkup.stats.design import check_repeats
from lungworkup.stats.variables import Pairs, as_list

PROTOCOLS = CALIBRATED, PUBLISHED = "calibrated", "paper"
FOLDS_RANGE = 2, 5


@dataclass(frozen=True)
class Options:
    """The keywords of `train_fusion` that choose the model. docs/guides/predictions.md explains each."""

    preset: str = "small"
    protocol: str = CALIBRATED
    groups: Sequence[str] = ()
    preparation: str = AS_SCANNED
    combat: bool = False
    epochs: int | None = None
    folds: int = 3
    seed: int = 0
    start_from: str | Path | None = BUNDLED
    repeats: int | None = None
    test_share: float = 0
    clinical: Sequence[str] = ()
    categorical: Sequence[str] = ()
    reference: Pairs = ()
    params: Parameters = None
    regions: Sequence[str] = ()
    shell_mm: float | None = None

    def __post_init__(self) -> None:
        for name in ("groups", "clinical", "categorical", "regions"):
            object.__setattr__(self, name, as_list(getattr(self, name)))
        for noun, chosen, choices in (
            ("preset", [self.preset], PRESETS),
            ("protocol", [self.protocol], PROTOCOLS),
            ("feature group", self.groups, GROUPS),
            ("preparation", [self.preparation], PREPARATIONS),
            ("region", self.regions, (NODULE, SHELL)),
        ):
            if unknown := [name for name in chosen if name not in choices]:
                raise InputError(f"There is no {noun} '{unknown[0]}': choose among {', '.join(choices)}.")
        if not FOLDS_RANGE[0] <= self.folds <= FOLDS_RANGE[1]:
            raise InputError(f"The folds must number {FOLDS_RANGE[0]} to {FOLDS_RANGE[1]}, not {self.folds}.")
        if (self.epochs is not None and self.epochs < 1) or not 0 <= self.seed < 2**31:
            raise InputError("Training needs at least one epoch, and a seed from 0 to 2,147,483,647.")
        if self.protocol == PUBLISHED and (self.clinical or self.start_from not in (None, BUNDLED)):
            raise InputError(
                "The paper's protocol stays as it was published, so it takes no `clinical` or `start_from`."
            )
        check_repeats(self.repeats)
        check_regions([SHELL], SHELL_MM if self.shell_mm is None else self.shell_mm)

    @cached_property
    def radiomics(self) -> RadiomicsChoice:
        params = None if self.params is None else read_settings(self.params).as_parameters()
        return RadiomicsChoice(params, self.shell_mm or (SHELL_MM if SHELL in self.regions else None))

    @property
    def starts_from_scratch(self) -> bool:
        """The bundled networks are of the small preset, so a larger one cannot start from them."""
        is_too_small = self.start_from == BUNDLED and self.preset != "small"
        return self.protocol == PUBLISHED or self.start_from is None or is_too_small

    @property
    def starts_from_a_model(self) -> bool:
        return DEEP in self.used_groups and not self.starts_from_scratch

    @property
    def trains_networks(self) -> bool:
        return DEEP in self.used_groups and (self.starts_from_scratch or self.epochs is not None)

    @property
    def network(self) -> Preset:
        return replace(PRESETS[self.preset], epochs=self.epochs or PRESETS[self.preset].epochs)

    @property
    def used_groups(self) -> list[str]:
        """Without `groups`, the paper's protocol takes its three, and the calibrated one also the pleura."""
        usual = [group for group in GROUPS if group != PLEURA or self.protocol == CALIBRATED]
        return [group for group in GROUPS if group in (self.groups or usual)]
