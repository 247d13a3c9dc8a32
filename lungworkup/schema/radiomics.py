"""Where radiomic features are taken from, and what comes back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lungworkup.schema.errors import InputError

REGIONS = NODULE, SOLID_PART, SHELL = "nodule", "solid", "shell"
ENGINES = OWN_ENGINE, PYRADIOMICS = "lungworkup", "pyradiomics"
SHELL_MM = 5.0
SHELL_RANGE_MM = (1, 20)


@dataclass(frozen=True)
class FeatureRow:
    """One region of one segment, by PyRadiomics' column names.

    A value of None has its reason in `missing`, whose keys are how the names of such columns start.
    """

    segment: str
    region: str
    values: Mapping[str, float | None]
    missing: Mapping[str, str]
    diagnostics: Mapping[str, str | float]

    def __repr__(self) -> str:
        return f"<FeatureRow {self.segment!r}, {self.region}: {len(self.values):,} features>"

    def __getitem__(self, column: str) -> float | None:
        return self.values[column]

    def why_missing(self, column: str) -> str | None:
        return next((reason for start, reason in self.missing.items() if column.startswith(start)), None)

    @property
    def not_measured(self) -> str:
        by_reason = {
            reason: ", ".join(f"{start}*" for start, own in self.missing.items() if start and own == reason)
            for reason in self.missing.values()
        }
        return "; ".join(f"{columns}: {reason}" if columns else reason for reason, columns in by_reason.items())


def check_regions(regions: Sequence[str], shell_mm: float) -> None:
    if not regions or set(regions) - set(REGIONS):
        raise InputError(f"The regions must be one or more of {', '.join(REGIONS)}, and are {list(regions)}.")
    thinnest, thickest = SHELL_RANGE_MM
    if not thinnest <= shell_mm <= thickest:
        raise InputError(f"The shell is {shell_mm:g} mm thick, and must be from {thinnest} to {thickest}.")
