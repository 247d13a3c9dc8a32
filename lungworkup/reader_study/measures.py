"""The figures of a reader study, each with its interval for one reader and its test between two rounds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import wilcoxon

from lungworkup.images.volume import Array
from lungworkup.reader_study.obuchowski_rockette import ReaderMean, ratio_covariance, reader_difference, reader_mean
from lungworkup.reader_study.readings import Readings, Series
from lungworkup.stats.auc import delong_auc, delong_covariance, paired_delong
from lungworkup.stats.estimate import Estimate, Z
from lungworkup.stats.sample import patient_codes
from lungworkup.stats.threshold import mcnemar, proportion


@dataclass(frozen=True)
class Measure:
    """The AUC, and what every measure has. `test` names the test of one reader's two rounds."""

    readings: Readings
    name: str = "auc"
    title: str = "AUC"
    test: str = "DeLong's test"
    highest: float = 1.0

    def covariance(self, series: Sequence[Series]) -> tuple[Array, Array]:
        return delong_covariance(self.readings.truth, [one.ratings for one in series], self.readings.patients)

    def of(self, series: Series) -> Estimate:
        return delong_auc(self.readings.truth, series.ratings, self.readings.patients)

    def p(self, first: Series, second: Series) -> float:
        return paired_delong(self.readings.truth, first.ratings, second.ratings, self.readings.patients).p

    def mean(self, series: Sequence[Series]) -> Estimate:
        return self._bounded(reader_mean(*self.covariance(series)).estimate)

    def difference(self, pairs: Sequence[tuple[Series, Series]]) -> ReaderMean:
        return reader_difference(*self.covariance([pair[side] for side in (0, 1) for pair in pairs]))

    def _bounded(self, estimate: Estimate) -> Estimate:
        return Estimate(*np.clip([estimate.value, estimate.low, estimate.high], 0, self.highest).tolist())


@dataclass(frozen=True)
class Ratio(Measure):
    """A sum over the cases of the series' attribute `name`, for each case or, of lesions found, for each lesion."""

    test: str = "Wilcoxon's signed-rank test over the patients"

    def counts(self, series: Series) -> Array:
        return getattr(series, self.name)

    @property
    def out_of(self) -> Array:
        lesions = self.readings.lesions
        return lesions if self.name == "lesions_found" and lesions is not None else np.ones(len(self.readings.truth))

    def covariance(self, series: Sequence[Series]) -> tuple[Array, Array]:
        counts = np.array([self.counts(one) for one in series], float)
        return ratio_covariance(counts, self.out_of, self.readings.patients)

    def of(self, series: Series) -> Estimate:
        if self.name == "lesions_found":
            hits = [np.arange(total) < found for found, total in zip(self.counts(series), self.out_of, strict=True)]
            return proportion(np.concatenate(hits), np.repeat(self.readings.patients, self.out_of))
        (value,), ((variance,),) = self.covariance([series])
        return self._bounded(Estimate(value, value - Z * variance**0.5, value + Z * variance**0.5))

    def p(self, first: Series, second: Series) -> float:
        codes = patient_codes(self.readings.patients, len(self.readings.truth))
        changes = np.bincount(codes, self.counts(second) - self.counts(first))
        return float(wilcoxon(changes[changes != 0]).pvalue) if changes.any() else 1.0


@dataclass(frozen=True)
class Share(Ratio):
    """The share of right calls: among all cases, those with the outcome, or those without it."""

    test: str = "McNemar's test"

    def counts(self, series: Series) -> Array:
        return (series.calls == self.readings.truth) & self.out_of

    @property
    def out_of(self) -> Array:
        truth = self.readings.truth
        return {"accuracy": np.ones_like(truth), "sensitivity": truth, "specificity": ~truth}[self.name]

    def of(self, series: Series) -> Estimate:
        return proportion(self.counts(series)[self.out_of], self._patients)

    def p(self, first: Series, second: Series) -> float:
        return self.pooled_p([(first, second)])

    def pooled_p(self, pairs: Sequence[tuple[Series, Series]]) -> float:
        """Test all readers' calls together, with those on one patient as a cluster."""
        first, second = (np.concatenate([self.counts(pair[side])[self.out_of] for pair in pairs]) for side in (0, 1))
        return mcnemar(first, second, np.tile(self._patients, len(pairs)))

    @property
    def _patients(self) -> Array:
        return np.asarray(self.readings.patients)[self.out_of]


def measures_of(readings: Readings) -> list[Measure]:
    """List the measures that every reader's rounds can give."""
    measures = [Measure(readings)]
    if all(series.calls is not None for series in readings.series):
        measures += [Share(readings, name, name.capitalize()) for name in ("accuracy", "sensitivity", "specificity")]
    if readings.lesions is not None and readings.lesions.any():
        measures.append(Ratio(readings, "lesions_found", "Lesion sensitivity"))
        measures.append(Ratio(readings, "false_marks", "False marks per case", highest=np.inf))
    if all(series.seconds is not None for series in readings.series):
        measures.append(Ratio(readings, "seconds", "Seconds per case", highest=np.inf))
    return measures
