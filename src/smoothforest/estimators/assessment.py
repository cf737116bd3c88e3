"""What a fitted estimator remembers of its training, and the honest measures computed from that when asked for."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from smoothforest.assessment.conformal import fit_uncertainty
from smoothforest.model.ensemble import Ensemble
from smoothforest.model.uncertainty import Uncertainty
from smoothforest.trees.sample import Sample, some_rows

N_FOLDS = 5
_MOST_CALIBRATION_ROWS = 5000
_MOST_IMPORTANCE_ROWS, _MOST_IMPORTANCE_PREDICTIONS, _SHUFFLES = 2000, 200_000, 5


class LeftOut(NamedTuple):
    rows: np.ndarray
    predictions: np.ndarray  # each made without its row's unit


@dataclass(frozen=True)
class Fit:
    """What a recipe makes of a Sample."""

    ensemble: Ensemble
    bags: np.ndarray | None = None  # of the ensemble's trees
    is_selected: bool = False  # the trees were chosen for doing well out of bag, so out-of-bag errors flatter them
    left_out: LeftOut | None = None  # where the recipe itself yields honest predictions
    attributes: dict[str, Any] = field(default_factory=dict)  # for the estimator to show


Recipe = Callable[[Sample, np.random.Generator], Fit]


class Fold(NamedTuple):
    trained_on: np.ndarray
    rows: np.ndarray
    fit: Fit


class Importances(NamedTuple):
    mean: np.ndarray
    std: np.ndarray


def digest_of(sample: Sample) -> bytes:
    known = np.nan_to_num(sample.X, nan=np.inf)  # NaNs differ in their bits
    return hashlib.sha256(known.tobytes() + sample.targets.tobytes()).digest()


def fit_folds(sample: Sample, recipe: Recipe, rng: np.random.Generator) -> Iterator[Fold]:
    """The whole recipe again without each fold in turn. With one unit there are no folds."""
    count = min(N_FOLDS, sample.n_units)
    fold_of = sample.folds(count, rng)
    for fold in range(count if count > 1 else 0):
        trained_on = np.flatnonzero(fold_of != fold)
        yield Fold(trained_on, np.flatnonzero(fold_of == fold), recipe(sample.take(trained_on), rng))


def cross_predict(sample: Sample, recipe: Recipe, rng: np.random.Generator, threads: int) -> LeftOut | None:
    folds = fit_folds(sample, recipe, rng)
    parts = [(fold.rows, fold.fit.ensemble.predict(sample.X[fold.rows], threads)) for fold in folds]
    return LeftOut(*map(np.concatenate, zip(*parts, strict=True))) if parts else None


class Memory:
    """Holds the training rows, which never leave the process: a pickle keeps only what was computed from them.

    `recipe` is None where the model cannot be fitted to a part of its rows.
    """

    def __init__(self, sample: Sample, fit: Fit, recipe: Recipe | None, seed: int, threads: int) -> None:
        self.sample: Sample | None = sample
        self.fit, self.recipe, self.seed, self.threads = fit, recipe, seed, threads

    def __getstate__(self) -> dict[str, Any]:
        kept = {"uncertainty": self.uncertainty, "digest": self.digest}
        fit = Fit(self.fit.ensemble, self.fit.bags, self.fit.is_selected)
        return vars(self) | kept | {"sample": None, "recipe": None, "fit": fit}

    def __deepcopy__(self, memo: dict[int, Any]) -> "Memory":
        return self

    @cached_property
    def digest(self) -> bytes:
        assert self.sample is not None
        return digest_of(self.sample)

    def _out_of_bag_rows(self, most: int, rng: np.random.Generator) -> np.ndarray:
        if self.fit.bags is None or self.fit.is_selected:
            return np.zeros(0, np.int64)
        rows = np.flatnonzero((self.fit.bags == 0).any(axis=0))
        return rows[some_rows(len(rows), most, rng)]

    @cached_property
    def uncertainty(self) -> Uncertainty | None:
        assert self.sample is not None
        rng, fit, left_out = np.random.default_rng(self.seed), self.fit, self.fit.left_out
        if left_out is None and fit.bags is not None:
            rows = self._out_of_bag_rows(_MOST_CALIBRATION_ROWS, rng)
            left_out = LeftOut(rows, fit.ensemble.predict(self.sample.X[rows], self.threads, fit.bags[:, rows]))
        if left_out is None or not len(left_out.rows):
            return None
        kept = some_rows(len(left_out.rows), _MOST_CALIBRATION_ROWS, rng)
        rows, predictions = left_out.rows[kept], left_out.predictions[kept]
        if len(unassessed := self.sample.rows_of_other_classes(rows)):  # without its only unit, a class is a miss
            rows = np.append(rows, unassessed)
            predictions = np.vstack([predictions, np.tile(predictions.mean(axis=0), (len(unassessed), 1))])
        return fit_uncertainty(self.sample.take(rows), predictions, rng)

    @cached_property
    def importances(self) -> Importances | None:
        """Out of bag where that is honest, and otherwise in folds."""
        sample, fit, rng = self.sample, self.fit, np.random.default_rng(self.seed)
        if sample is None:
            return None
        most = min(_MOST_IMPORTANCE_ROWS, max(100, _MOST_IMPORTANCE_PREDICTIONS // sample.n_columns))
        rows = self._out_of_bag_rows(most, rng)
        if len(rows) and fit.bags is not None:
            parts = [(rows, self._loss_rises(fit.ensemble, rows, fit.bags[:, rows], rng))]
        elif self.recipe is not None and sample.n_units > 1:
            parts = []
            for fold in fit_folds(sample, self.recipe, rng):
                rows = fold.rows[some_rows(len(fold.rows), most // N_FOLDS, rng)]
                parts.append((rows, self._loss_rises(fold.fit.ensemble, rows, None, rng)))
        else:
            return None
        rows, rises = map(np.concatenate, zip(*parts, strict=True))
        assessed = sample.take(rows)
        weights = assessed.weights / assessed.weights.sum()
        mean = weights @ rises
        of_units = np.zeros((assessed.n_units, sample.n_columns))
        np.add.at(of_units, assessed.units, weights[:, None] * (rises - mean))
        return Importances(mean, np.sqrt((of_units**2).sum(axis=0)))

    def _loss_rises(
        self, ensemble: Ensemble, rows: np.ndarray, bags: np.ndarray | None, rng: np.random.Generator
    ) -> np.ndarray:
        """(rows, columns): the rise in squared error when a column is shuffled, over that of predicting the mean."""
        sample = self.sample
        assert sample is not None
        deviations = sample.targets - sample.mean
        reach = np.abs(deviations).max() or 1.0
        baseline = np.average(((deviations / reach) ** 2).sum(axis=1), weights=sample.weights) or 1.0
        shuffles = int(np.clip(_MOST_IMPORTANCE_PREDICTIONS // (len(sample) * sample.n_columns), 1, _SHUFFLES))
        repeated, bags = np.tile(rows, shuffles), None if bags is None else np.tile(bags, shuffles)
        X, targets = sample.X[repeated], sample.targets[repeated]

        def losses() -> np.ndarray:
            predictions = ensemble.predict(X, self.threads, bags).reshape(len(X), -1)[:, -targets.shape[1] :]
            return (((predictions - targets) / reach) ** 2).sum(axis=1).reshape(shuffles, -1).mean(axis=0)

        rises, before = np.zeros((len(rows), sample.n_columns)), losses()
        for column in range(sample.n_columns):
            X[:, column] = sample.X[rng.integers(len(sample), size=len(X)), column]
            rises[:, column] = losses() - before
            X[:, column] = sample.X[repeated, column]
        return rises / baseline
