"""Repeating a fit on a part of its rows."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from smoothforest.assessment.record import Fold, TrainingRecord
from smoothforest.columns.frames import as_data
from smoothforest.columns.order import OrderedLabels
from smoothforest.columns.schema import DataWarning
from smoothforest.model.predictor import Predictor
from smoothforest.study.pipelines import Stages
from smoothforest.trees.sample import Sample


class Split(NamedTuple):
    trained_on: np.ndarray
    rows: np.ndarray


class Refit(NamedTuple):
    """A model of one split, and that split in its own terms, which in a pipeline differ from split to split."""

    split: Split
    predictor: Predictor
    training: Sample
    X: np.ndarray  # of the rows that it has not seen


@dataclass(frozen=True)
class Refitter:
    """Applies an estimator's recipe to its encoded rows."""

    record: TrainingRecord

    @property
    def sample(self) -> Sample:
        assert self.record.sample is not None
        return self.record.sample

    def refits(self, splits: Iterable[Split], rng: np.random.Generator, with_regions: bool) -> Iterator[Refit]:
        assert self.record.recipe is not None
        of_fits, of_regions = rng.spawn(2)
        for split in splits:
            fold = Fold(*split, self.record.recipe(self.sample.take(split.trained_on), of_fits))
            yield self._refit_from(fold, of_regions if with_regions else None)

    def default_refits(self, rng: np.random.Generator | None) -> Iterator[Refit]:
        for fold in self.record.folds:
            yield self._refit_from(fold, rng)

    def _refit_from(self, fold: Fold, rng: np.random.Generator | None) -> Refit:
        split, predictor = Split(fold.trained_on, fold.rows), self.record.predictor_of(fold, rng)
        return Refit(split, predictor, self.sample.take(fold.trained_on), self.sample.X[fold.rows])


@dataclass(frozen=True)
class PipelineRefitter(Refitter):
    """Fits every step anew, to the table as the caller gave it."""

    stages: Stages
    X: Any

    def refits(self, splits: Iterable[Split], rng: np.random.Generator, with_regions: bool) -> Iterator[Refit]:
        for split in splits:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", DataWarning)  # the first fit said it, or the split caused it
                refit = self._refit(split, with_regions)
            yield refit

    def _refit(self, split: Split, with_regions: bool) -> Refit:
        seen, unseen = (_safe_indexing(self.X, self.record.caller_rows[rows]) for rows in split)
        training = self.sample.take(split.trained_on)
        y: Any = training.task.in_user_terms(training.targets)
        stages = Stages(clone(self.stages.steps), clone(self.stages.estimator))
        for step in stages.steps:
            seen = step.fit_transform(seen, y) if hasattr(step, "fit_transform") else step.fit(seen, y).transform(seen)
        if (ranks := getattr(training.task, "ranks", None)) is not None:
            y = OrderedLabels(y, tuple(np.asarray(training.task.classes)[np.argsort(ranks)].tolist()))
        estimator = stages.estimator.fit(seen, y, training.weights, training.units if self.record.has_groups else None)
        model = estimator.complete_model() if with_regions else estimator.get_model()
        X = model.schema.encode(as_data(stages.transform(unseen)))
        return Refit(split, model.predictor, Refitter(estimator.get_record()).sample, X)
