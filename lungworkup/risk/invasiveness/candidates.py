"""The columns that may become predictors. By default only the paper's, so never an identifier or a model's output."""

from collections.abc import Sequence

from lungworkup.cohort import Table
from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import CTRV_THRESHOLDS_HU, ctrv_name, vsc_name

PAPER_2D = ("long_axis_mm", "solid_long_axis_mm", "ctr")
PAPER_3D = (
    "volume_mm3",
    "mass_mg",
    "mean_hu",
    *(name(hu) for hu in CTRV_THRESHOLDS_HU for name in (ctrv_name, vsc_name)),
)
PAPER_FINDINGS = (
    *("irregular_shape", "spiculation", "lobulation", "pleural_traction", "vacuole", "air_bronchogram"),
    "vessel_convergence",
)
OWN_SET = "Model"


def feature_sets(
    table: Table,
    reserved: Sequence[str],
    *,
    columns: Sequence[str] = (),
    set_2d: Sequence[str] = (),
    set_3d: Sequence[str] = (),
    also: Sequence[str] = (),
) -> dict[str, list[str]]:
    """Name each set's columns. `columns` and `also` join every set, and only `also` keeps the paper's own."""
    key = table.header.key
    barred = {key(name) for name in reserved}
    columns, set_2d, set_3d, also = (
        [c for name in names for c in _matching(table, name, barred)] for names in (columns, set_2d, set_3d, also)
    )
    if not (columns or set_2d or set_3d):
        set_2d, set_3d, columns = (
            [name for name in names if table.has(name) and key(name) not in barred]
            for names in (PAPER_2D, PAPER_3D, PAPER_FINDINGS)
        )
        if not (set_2d or set_3d):
            raise InputError(
                f"{table.path} has none of LungWorkup's measurements, so name the predictors with `columns`, "
                "and only those known before surgery."
            )
    sets = {name: own for name, own in (("2D", set_2d), ("3D", set_3d)) if own} or {OWN_SET: []}
    # One spelling for each column, and the product's own where it has one.
    names = {key(name): name for name in (*also, *columns, *set_3d, *set_2d, *PAPER_2D, *PAPER_3D, *PAPER_FINDINGS)}
    return {name: [*dict.fromkeys(names[key(c)] for c in (*own, *columns, *also))] for name, own in sets.items()}


def _matching(table: Table, name: str, barred: set[str]) -> list[str]:
    """Find the column of this name, or with a final * every column that starts so."""
    if table.has(name):
        if table.header.key(name) in barred:
            raise InputError(f"'{name}' is the label, the patient or the split, so it cannot be a predictor.")
        return [table.spelling(name)]
    start = name.removesuffix("*").lower()
    found = [
        column
        for column in table.columns
        if column.lower().startswith(start) and table.header.key(column) not in barred
    ]
    if not (name.endswith("*") and start and found):
        raise InputError(f"{table.path} has no column '{name}'.")
    return found
