"""A fused model carried to another site: to its prevalence, and to its scanners."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import expit, logit

from lungworkup.cohort import TableSource, read_table, table_path
from lungworkup.cohort.cases import has_no_nodule
from lungworkup.images.volume import Array
from lungworkup.model_file import Card, read_card
from lungworkup.risk.fusion.model import MODEL_FILE, FusionModel, site_key
from lungworkup.risk.fusion.training.cases import CaseCache, check_points_at_nodules
from lungworkup.runtime.output_folder import check_folder
from lungworkup.runtime.staging import is_an_input, staged
from lungworkup.schema.errors import InputError

# The site's mean is then known to a fifth of a deviation.
FEWEST_NODULES = 25


def recalibrate(
    model: str | Path,
    out: str | Path,
    *,
    prevalence: float | None = None,
    site: str = "",
    cohort: "TableSource | None" = None,
) -> Card:
    """Write `out`/fusion.safetensors. `site` is a training site, or names a new one that `cohort` is a sample of.

    No label is read. The threshold moves with the probabilities, so that the prevalence alone changes no call.
    """
    fusion, out = FusionModel.read(model), Path(out)
    if prevalence is None and not site and cohort is None:
        raise InputError("Give the new prevalence, a site, or both.")
    if prevalence is not None and not 0 < prevalence < 1:
        raise InputError(f"The prevalence is {prevalence:g}, and must lie between 0 and 1, such as 0.15.")
    if is_an_input(out / MODEL_FILE, [Path(model)]):
        raise InputError(f"This would overwrite the model {model}, so choose another output folder.")
    check_folder(out)
    card, head = dict(fusion.card), fusion.head
    card["training_prevalence"] = card.get("training_prevalence", card["prevalence"])
    new_prevalence = prevalence or card["prevalence"]
    if cohort is not None:
        if not site_key(site) or site_key(site) in card["sites"]:
            raise InputError("A cohort needs the name of its site, and one that the model does not have yet.")
        scaled = _scaled_features(fusion, cohort, out)
        head = replace(head, sites=head.sites.with_site(scaled, new_prevalence - card["training_prevalence"]))
        card["sites"] = [*card["sites"], site_key(site)]
    if site and site_key(site) not in card["sites"]:
        raise InputError(f"The model does not know the site '{site}', so give a cohort from there.")
    shift = float(logit(new_prevalence) - logit(card["prevalence"]))
    card |= {
        "prevalence": new_prevalence,
        "threshold": float(expit(logit(card["threshold"]) + shift)),
        "site": site_key(site) or card["site"],
    }
    with staged(out) as folder:
        replace(fusion, card=card, head=head.recalibrated(1, shift)).write(folder / MODEL_FILE)
    return read_card(out / MODEL_FILE)


def _scaled_features(model: FusionModel, table: TableSource, out: Path) -> Array:
    rows = [row for row in read_table(table, ["case", "ct"]) if not has_no_nodule(row)]
    check_points_at_nodules(rows)
    cache = CaseCache(out / "cache", model.card["preparation"], model.architecture)
    failures = cache.fill(rows) if len(rows) >= FEWEST_NODULES else {}
    if len(rows := [row for row in rows if row.line not in failures]) < FEWEST_NODULES:
        raise InputError(
            f"A site takes {FEWEST_NODULES} measured nodules or more, and {table_path(table)} gives {len(rows)}."
        )
    cases = cache.cases(rows)
    described = (model.described(cases.case(index))[0] for index in range(len(cases)))
    values = [[features[name] for name in model.head.columns] for features in described]
    return model.head.scales(np.array(values, float))
