"""The fusion and the simpler models that it has to beat: fitted on training rows alone, and scored on every set."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
from scipy.special import expit

from lungworkup.cohort.splits import TRAIN
from lungworkup.images.volume import Array
from lungworkup.report.sets import SIZE_ALONE
from lungworkup.risk.fusion.clinical import feature_names
from lungworkup.risk.fusion.features import DEEP, FINDINGS, PLEURA, RADIOMICS, SIZE, columns_by_group
from lungworkup.risk.fusion.fitting import Sample, identity_head, published_head
from lungworkup.risk.fusion.head import Head
from lungworkup.risk.fusion.logistic_head import MIN_ICC, LogisticFitter, agreement_iccs
from lungworkup.risk.fusion.model import FUSED
from lungworkup.risk.fusion.training.cohort import Cohort, Part
from lungworkup.risk.fusion.training.deep import Deep, DeepTrainer
from lungworkup.risk.fusion.training.options import PUBLISHED, Options
from lungworkup.runtime.progress import Progress
from lungworkup.schema.prediction import NETWORK
from lungworkup.stats.auc import auc
from lungworkup.stats.folds import FOLDS, repeated_folds
from lungworkup.stats.lasso import LassoFit
from lungworkup.stats.threshold import youden_threshold

NETWORK_ALONE, CLINICAL, IMAGING = "Network", "Clinical", "Imaging"
GROUP_TITLES = {DEEP: "Deep features", RADIOMICS: "Radiomics", FINDINGS: "CT findings", PLEURA: "Pleural measures"}
REPEATS = 5
# A feature adds to size only if its cross-validated gain is more than this many standard errors.
PROOF = 2


@dataclass(frozen=True, eq=False)
class Fitted:
    """Every model's head, the fusion's first, and how that came about. `iccs` are of the radiomic features."""

    heads: dict[str, Head]
    training: Sample
    deep: Deep | None
    lasso: LassoFit | None = None
    iccs: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Comparison:
    """`probabilities` are by set and then by model. `folds` has the fusion's features in each outer fold."""

    final: Fitted
    probabilities: dict[str, dict[str, Array]]
    thresholds: dict[str, float]
    folds: list[list[str]]

    @property
    def repeats(self) -> int:
        return len(self.folds) // FOLDS


def compared(
    cohort: Cohort, trainer: DeepTrainer | None, options: Options, kept: Sequence[str] = (SIZE,)
) -> Comparison:
    """Fit on the training set. Unless the protocol is the paper's, that set is scored by nested cross-validation.

    `kept` are the measured features that the LASSO does not penalise.
    """
    training = cohort.parts[TRAIN]
    labels, patients = training.sample.labels, training.sample.patients
    usual_repeats = 1 if len(cohort.parts) > 1 or options.trains_networks else REPEATS
    repeats = 0 if options.protocol == PUBLISHED else options.repeats or usual_repeats
    folds = repeated_folds(labels, patients, repeats, options.seed)
    (progress := Progress("Fitting, fold"))(0, len(folds) + 1)

    def fit_models(part: Part, seed: int) -> Fitted:
        deep = trainer.fit(part, seed) if trainer else None
        if options.protocol == PUBLISHED:
            return _published(part, deep, options)
        clinical = [name for variable in cohort.clinical for name in feature_names(variable)]
        return _calibrated(part, deep, kept, clinical, options, seed, is_final=part is training)

    def log_odds_of(fitted: Fitted, part: Part) -> Array:
        sample = trainer.with_features(fitted.deep, part) if trainer and fitted.deep else part.sample
        return np.array([sample.log_odds(head) for head in fitted.heads.values()])

    final = fit_models(training, options.seed)
    log_odds = {name: log_odds_of(final, part) for name, part in cohort.parts.items() if name != TRAIN or not folds}
    log_odds.setdefault(TRAIN, np.zeros((len(final.heads), len(labels))))
    selections = []
    for done, (fit, held) in enumerate(folds, 1):
        progress(done, len(folds) + 1)
        fitted = fit_models(training.subset(fit), options.seed + done)
        log_odds[TRAIN][:, held] += log_odds_of(fitted, training.subset(held)) / repeats
        selections.append(fitted.heads[FUSED].columns)
    progress(len(folds) + 1, len(folds) + 1)
    probabilities = {name: dict(zip(final.heads, expit(log_odds[name]), strict=True)) for name in cohort.parts}
    thresholds = {name: youden_threshold(labels, own) for name, own in probabilities[TRAIN].items()}
    return Comparison(final, probabilities, thresholds, selections)


def _measured_groups(options: Options) -> dict[str, list[str]]:
    by_group = columns_by_group(options.radiomics)
    return {group: list(by_group[group]) for group in options.used_groups if group != DEEP}


def _calibrated(
    part: Part,
    deep: Deep | None,
    kept: Sequence[str],
    clinical: list[str],
    options: Options,
    seed: int,
    *,
    is_final: bool,
) -> Fitted:
    sample, groups, iccs = deep.training if deep else part.sample, _measured_groups(options), {}
    if names := groups.get(RADIOMICS):
        found = agreement_iccs(part.cases.columns(names), part.cases.of_second_outline().columns(names))
        iccs = dict(zip(names, found.tolist(), strict=True))
        groups[RADIOMICS] = [name for name in names if iccs[name] >= MIN_ICC]
    # A network that ranks its held-out rows worse than chance has learned nothing, and is not to be turned round.
    network = [NETWORK] if deep and auc(sample.labels, sample.only([NETWORK]).table[:, 0]) > 0.5 else []
    candidates = [network, *groups.values()]
    fitter = LogisticFitter(
        sample.only(list(dict.fromkeys(chain(kept, clinical, *candidates)))), [*kept, *clinical], seed
    )
    fusion, lasso = fitter.fit([*kept, *clinical], candidates, proof=PROOF, whole_path=is_final)
    heads = {FUSED: fusion}
    if clinical:
        heads |= {IMAGING: fitter.fit(kept, candidates, proof=PROOF)[0], CLINICAL: fitter.fit(clinical)[0]}
    heads[SIZE_ALONE] = fitter.fit([SIZE])[0]
    if deep:
        heads[NETWORK_ALONE] = fitter.fit(network)[0]
    heads |= {GROUP_TITLES[group]: fitter.fit([], [names])[0] for group, names in groups.items()}
    return Fitted(heads, sample, deep, lasso, iccs)


def _published(part: Part, deep: Deep | None, options: Options) -> Fitted:
    sample, groups = deep.training if deep else part.sample, _measured_groups(options)
    if deep:
        groups = {DEEP: [name for name in sample.columns if name.startswith("deep_")], **groups}
    heads = {FUSED: published_head(sample.only(list(chain(*groups.values()))), options.seed)}
    if deep:
        heads[NETWORK_ALONE] = identity_head(sample.only([NETWORK]))
    heads[SIZE_ALONE] = LogisticFitter(sample.only([SIZE]), [SIZE], options.seed).fit([SIZE])[0]
    heads |= {GROUP_TITLES[group]: published_head(sample.only(names), options.seed) for group, names in groups.items()}
    return Fitted(heads, sample, deep)
