"""Optimal trees ensembles: a few accurate and diverse trees out of many."""

from typing import Any

import numpy as np

from smoothforest.assessment.fit import Fit
from smoothforest.estimators.base import Classifier, Estimator, Regressor
from smoothforest.estimators.manual import documented
from smoothforest.estimators.parameters import columns_per_split
from smoothforest.model.ensemble import Ensemble
from smoothforest.selection.optimal_trees import select
from smoothforest.trees.growing import Forest, Growth, grow
from smoothforest.trees.sample import Sample

_SUBBAG_SHARE = 0.9


class _OptimalTrees(Estimator):
    n_estimators: int
    assessment: str
    top_fraction: float
    holdout_fraction: float
    max_features: float | str | None
    intervals: bool

    def _fit_sample(self, sample: Sample, rng: np.random.Generator) -> Fit:
        is_subbag, n_trees = self.assessment == "subbag", int(self.n_estimators)
        per_split = columns_per_split(self.max_features, sample.n_columns)
        growth = Growth(n_trees, per_split, _SUBBAG_SHARE if is_subbag else 1.0, with_replacement=not is_subbag)
        holdout = _draw_holdout(sample, self.holdout_fraction, rng) if self.assessment == "holdout" else None
        if holdout is None:
            forest = grow(sample, growth, rng, self._threads)
        else:
            trees, own_bags = grow(sample.take(np.flatnonzero(~holdout)), growth, rng, self._threads)
            forest = Forest(trees, np.zeros((n_trees, len(sample)), np.uint8))
            forest.bags[:, ~holdout] = own_bags
        selection = select(sample, forest, max(1, round(self.top_fraction * n_trees)), holdout, self._threads)
        ensemble = Ensemble.mean_of(forest.trees.take(selection.kept), sample.task.plain_link)
        return Fit(ensemble, forest.bags[selection.kept], is_selected=True, attributes={"selection_": selection})


def _draw_holdout(sample: Sample, share: float, rng: np.random.Generator) -> np.ndarray:
    """A mask of whole units. One unit of each class stays behind for the trees."""
    order = rng.permutation(len(sample))
    labels = np.zeros(len(sample)) if sample.labels is None else sample.labels
    needed = sample.units[order[np.unique(labels[order], return_index=True)[1]]]
    free = rng.permutation(np.setdiff1d(sample.units, needed))
    return np.isin(sample.units, free[: max(1, round(share * sample.n_units))])


@documented
class OptimalTreesClassifier(Classifier, _OptimalTrees):
    """Grow many trees, rank them by error rate, and of the best keep each that lowers the ensemble's Brier score.

    `selection_` records every step.
    """

    def __init__(
        self,
        n_estimators: int = 1500,
        *,
        assessment: str = "subbag",
        top_fraction: float = 0.2,
        holdout_fraction: float = 0.1,
        max_features: float | str | None = "sqrt",
        intervals: bool = False,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._keep(locals())


@documented
class OptimalTreesRegressor(Regressor, _OptimalTrees):
    """Grow many trees, rank them by squared error, and of the best keep each that lowers the ensemble's.

    `selection_` records every step.
    """

    def __init__(
        self,
        n_estimators: int = 1500,
        *,
        assessment: str = "subbag",
        top_fraction: float = 0.2,
        holdout_fraction: float = 0.1,
        max_features: float | str | None = "sqrt",
        intervals: bool = False,
        target_range: Any = "auto",
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._keep(locals())
