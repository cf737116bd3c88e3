"""The record of one fit, and the honest measures that are computed from it when asked for."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from smoothforest.assessment.conformal import fit_uncertainty
from smoothforest.assessment.fit import Fit, LeftOut, Recipe
from smoothforest.assessment.importances import Importances, Unseen, importances_of, most_importance_rows
from smoothforest.assessment.summarising import summarise
from smoothforest.columns.schema import Schema
from smoothforest.model.column_summary import ColumnSummary
from smoothforest.model.predictor import Predictor
from smoothforest.model.uncertainty import Uncertainty
from smoothforest.trees.sample import Sample, some_rows

N_FOLDS = 5
_MOST_CALIBRATION_ROWS = 5000


class Fold(NamedTuple):
    trained_on: np.ndarray
    rows: np.ndarray
    fit: Fit


class Origin(NamedTuple):
    """How a sample came from the caller's table."""

    schema: Schema
    is_used: np.ndarray  # of the caller's rows
    has_groups: bool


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


class TrainingRecord:
    """Holds the training rows, which never leave the process: a pickle keeps only what was computed from them.

    `recipe` is None where the model cannot be fitted to a part of its rows.
    """

    def __init__(
        self, sample: Sample, fit: Fit, recipe: Recipe | None, seed: int, threads: int, origin: Origin
    ) -> None:
        self.origin = origin
        self.sample: Sample | None = sample
        self.fit, self.recipe, self.seed, self.threads = fit, recipe, seed, threads

    def __getstate__(self) -> dict[str, Any]:
        kept = {"uncertainty": self.uncertainty, "digest": self.digest, "summary": self.summary}
        fit = Fit(self.fit.ensemble, self.fit.bags, self.fit.is_selected)
        return vars(self) | kept | {"sample": None, "recipe": None, "fit": fit}

    def __deepcopy__(self, memo: dict[int, Any]) -> "TrainingRecord":
        return self

    @cached_property
    def digest(self) -> bytes:
        assert self.sample is not None
        return digest_of(self.sample)

    @property
    def caller_rows(self) -> np.ndarray:
        return np.flatnonzero(self.origin.is_used)

    @property
    def n_caller_rows(self) -> int:
        return len(self.origin.is_used)

    @property
    def has_groups(self) -> bool:
        return self.origin.has_groups

    @cached_property
    def summary(self) -> ColumnSummary:
        assert self.sample is not None
        return summarise(self.sample, self.origin.schema)

    def predictor_of(self, fold: Fold, rng: np.random.Generator | None = None) -> Predictor:
        """A fold's model. With `rng`, it gets intervals or sets in the way that the whole model did."""
        assert self.sample is not None and self.recipe is not None
        if rng is None:
            return Predictor(self.sample.task, fold.fit.ensemble)
        training, fit = self.sample.take(fold.trained_on), fold.fit
        if fit.left_out is None and self.fit.left_out is not None:  # the model's intervals took refits, so these do
            fit = replace(fit, left_out=cross_predict(training, self.recipe, rng, self.threads))
        uncertainty = TrainingRecord(training, fit, None, self.seed, self.threads, self.origin).uncertainty
        return Predictor(training.task, fit.ensemble, uncertainty)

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
        rows, predictions = self.sample.with_every_class(left_out.rows[kept], left_out.predictions[kept])
        return fit_uncertainty(self.sample.take(rows), predictions, rng)

    @cached_property
    def importances(self) -> Importances | None:
        """Out of bag where that is honest, and otherwise in folds."""
        sample, fit, rng = self.sample, self.fit, np.random.default_rng(self.seed)
        if sample is None:
            return None
        most = most_importance_rows(sample)
        rows = self._out_of_bag_rows(most, rng)
        if len(rows) and fit.bags is not None:
            return importances_of(sample, [Unseen(rows, fit.ensemble, fit.bags[:, rows])], rng, self.threads)
        if self.recipe is None or sample.n_units < 2:
            return None
        parts = (
            Unseen(fold.rows[some_rows(len(fold.rows), most // N_FOLDS, rng)], fold.fit.ensemble)
            for fold in fit_folds(sample, self.recipe, rng)
        )
        return importances_of(sample, parts, rng, self.threads)
