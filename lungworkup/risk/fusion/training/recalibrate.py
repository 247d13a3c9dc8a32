"""A fused model carried to another site: to its prevalence, and to its scanners."""

from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
from scipy.special import expit, logit

from lungworkup.cohort import TableSource, read_table, table_path
from lungworkup.cohort.cases import has_no_nodule
from lungworkup.model_file import Card, read_card
from lungworkup.risk.fusion.clinical import feature_names
from lungworkup.risk.fusion.features import SIZE
from lungworkup.risk.fusion.model import FUSED, MODEL_FILE, FusionModel, site_key
from lungworkup.risk.fusion.training.cases import CaseCache, check_points_at_nodules
from lungworkup.risk.fusion.training.options import CALIBRATED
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
    card, heads = dict(fusion.card), {FUSED: fusion.head, **fusion.comparators}
    card["training_prevalence"] = card.get("training_prevalence", card["prevalence"])
    new_prevalence = prevalence or card["prevalence"]
    if cohort is not None:
        if not site_key(site) or site_key(site) in card["sites"]:
            raise InputError("A cohort needs the name of its site, and one that the model does not have yet.")
        features, excess = _features(fusion, cohort, out), new_prevalence - card["training_prevalence"]
        # Models of format 1 have no prespecified features.
        is_calibrated = fusion.comparators and card["training"]["protocol"] == CALIBRATED
        spared = [SIZE, *chain(*map(feature_names, fusion.clinical))] if is_calibrated else []
        for name, head in heads.items():
            table = np.array([[own.get(column, np.nan) for column in head.columns] for own in features], float)
            sites = head.sites.with_site(head.scales(table), excess)
            heads[name] = replace(head, sites=sites.sparing(np.isin(head.columns, spared)))
        card["sites"] = [*card["sites"], site_key(site)]
    if site and site_key(site) not in card["sites"]:
        raise InputError(f"The model does not know the site '{site}', so give a cohort from there.")
    shift = float(logit(new_prevalence) - logit(card["prevalence"]))
    card |= {
        "prevalence": new_prevalence,
        "threshold": float(expit(logit(card["threshold"]) + shift)),
        "comparator_thresholds": {
            name: float(expit(logit(own) + shift)) for name, own in card.get("comparator_thresholds", {}).items()
        },
        "site": site_key(site) or card["site"],
    }
    with staged(out) as folder:
        heads = {name: head.shifted(shift) for name, head in heads.items()}
        replace(fusion, card=card, head=heads.pop(FUSED), comparators=heads).write(folder / MODEL_FILE)
    return read_card(out / MODEL_FILE)


def _features(model: FusionModel, table: TableSource, out: Path) -> list[dict[str, float]]:
    rows = [row for row in read_table(table, ["case", "ct"]) if not has_no_nodule(row)]
    check_points_at_nodules(rows)
    cache = CaseCache(out / "cache", model.card["preparation"], model.architecture, model.radiomics)
    failures = cache.fill(rows) if len(rows) >= FEWEST_NODULES else {}
    if len(rows := [row for row in rows if row.line not in failures]) < FEWEST_NODULES:
        raise InputError(
            f"A site takes {FEWEST_NODULES} measured nodules or more, and {table_path(table)} gives {len(rows)}."
        )
    cases = cache.cases(rows)
    return [model.with_network_features(cases.case(index)).features for index in range(len(cases))]
