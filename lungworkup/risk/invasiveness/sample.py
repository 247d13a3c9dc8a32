"""Rows to learn from, and their division into folds."""

from dataclasses import dataclass

from lungworkup.images.volume import Array
from lungworkup.stats.folds import Folds, patient_folds, repeated_folds


@dataclass(frozen=True)
class Sample:
    values: Array
    truth: Array
    patients: Array

    def __getitem__(self, rows: Array) -> "Sample":
        return Sample(self.values[rows], self.truth[rows], self.patients[rows])

    def folds(self, seed: int) -> Folds:
        return patient_folds(self.truth, self.patients, seed=seed)

    def repeated_folds(self, repeats: int, seed: int) -> Folds:
        return repeated_folds(self.truth, self.patients, repeats, seed)
