"""The record of one fit, and the honest measures that are computed from it when asked for."""

import copy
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
from smoothforest.threads import one_blas_thread
from smoothforest.trees.sample import Sample, some_rows

N_FOLDS = 5
_MOST_CALIBRATION_ROWS = 5000
_LONG = 2500  # units, from which one fold is enough for importances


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
        kept = {name: getattr(self, name) for name in ("uncertainty", "digest", "summary", "importances")}
        fit = Fit(self.fit.ensemble, self.fit.bags, self.fit.is_selected)
        return vars(self) | kept | {"sample": None, "recipe": None, "fit": fit, "folds": []}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state | {"uncertainty": copy.deepcopy(state["uncertainty"])})  # writable, as in `Model`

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

    @cached_property
    def folds(self) -> list[Fold]:
        """The default folds' fits, which scores and importances share."""
        return list(self._fit_folds())

    def _first_fold(self) -> Fold:
        return self.folds[0] if "folds" in vars(self) else next(self._fit_folds())

    def _fit_folds(self) -> Iterator[Fold]:
        assert self.sample is not None and self.recipe is not None
        return fit_folds(self.sample, self.recipe, np.random.default_rng(self.seed).spawn(1)[0])

    @cached_property
    def uncertainty(self) -> Uncertainty | None:
        assert self.sample is not None
        rng, fit, left_out = np.random.default_rng(self.seed), self.fit, self.fit.left_out
        with one_blas_thread():
            if left_out is None and not fit.is_selected:
                left_out = fit.out_of_bag(self.sample, _MOST_CALIBRATION_ROWS, rng, self.threads)
            if left_out is None or not len(left_out.rows):
                return None
            kept = some_rows(len(left_out.rows), _MOST_CALIBRATION_ROWS, rng)
            rows, predictions = self.sample.with_every_class(left_out.rows[kept], left_out.predictions[kept])
            return fit_uncertainty(self.sample.take(rows), predictions, fit.ensemble, rng, self.threads)

    @cached_property
    def importances(self) -> Importances | None:
        """Out of bag where that is honest, and otherwise in as many folds as it takes to have enough rows."""
        sample, fit, rng = self.sample, self.fit, np.random.default_rng(self.seed)
        if sample is None:
            return None
        most = most_importance_rows(sample)
        if fit.bags is not None and not fit.is_selected and len(rows := fit.out_of_bag_rows(most, rng)):
            return importances_of(sample, [Unseen(rows, fit.ensemble, fit.bags[:, rows])], rng, self.threads)
        if self.recipe is None or sample.n_units < 2:
            return None
        folds = [self._first_fold()] if sample.n_units > _LONG else self.folds
        parts = [
            Unseen(fold.rows[some_rows(len(fold.rows), most // len(folds), rng)], fold.fit.ensemble) for fold in folds
        ]
        return importances_of(sample, parts, rng, self.threads)
