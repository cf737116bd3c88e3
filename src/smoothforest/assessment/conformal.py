"""Fitting a model's uncertainty."""

import numpy as np

from smoothforest.model.ensemble import Ensemble
from smoothforest.model.uncertainty import MOST_SCORES, Intervals, Sets, Uncertainty, set_scores
from smoothforest.tasks.links import Identity
from smoothforest.tasks.task import Classification
from smoothforest.trees.growing import Growth, grow
from smoothforest.trees.sample import Sample

_SCALE_TREES, _SCALE_LEAVES = 40, 12


def fit_uncertainty(sample: Sample, predictions: np.ndarray, rng: np.random.Generator) -> Uncertainty:
    """`predictions` are for the sample's rows, each made without that row's unit."""
    if isinstance(sample.task, Classification):
        return Sets(_thinned(set_scores(predictions)[np.arange(len(sample)), sample.labels], sample), sample.task)
    scale, scores = _fit_scale(sample, predictions, rng)
    return Intervals(_thinned(scores, sample), scale)


def _thinned(scores: np.ndarray, sample: Sample) -> np.ndarray:
    """A unit is one observation, however many rows it has."""
    count = min(sample.n_units, MOST_SCORES)
    levels = np.arange(1, count + 1) / (count + 1)
    weights = 1 / np.bincount(sample.units)[sample.units]
    return np.quantile(scores, levels, weights=weights, method="inverted_cdf").astype(np.float32)


def _fit_scale(sample: Sample, predictions: np.ndarray, rng: np.random.Generator) -> tuple[Ensemble, np.ndarray]:
    """A small forest for the size of the error, trusted as far as it predicts that size out of bag."""
    errors = np.abs(sample.targets[:, 0] - predictions)
    typical = max(errors.mean(), 1e-12 * np.ptp(sample.targets), 1e-300)
    sizes = errors / typical
    X, level_starts = np.column_stack([sample.X, predictions]), np.append(sample.level_starts, sample.level_starts[-1])
    of_sizes = Sample(X, level_starts, sizes[:, None], sample.weights, sample.units)
    # Errors most often grow with the prediction, so a quarter of the draws are that column.
    pool = np.append(np.arange(sample.n_columns), np.full(sample.n_columns // 3 + 1, sample.n_columns))
    min_split = max(10, 2 * len(sample) // _SCALE_LEAVES)
    growth = Growth(_SCALE_TREES, max(2, len(pool) // 3), 0.5, False, min_split=min_split // 2, min_leaf=4)
    trees, bags = grow(of_sizes, growth, rng, pool=pool)
    forest = Ensemble.mean_of(trees, Identity())

    trusts = np.linspace(0, 0.9, 10)[:, None]
    scales = 1 - trusts + trusts * np.nan_to_num(forest.predict(X, bags=bags), nan=1.0)
    best = (np.log(scales) + sizes / scales).sum(axis=1).argmin()  # the likelihood of Laplace errors
    trust = trusts[best, 0]
    return Ensemble(trees, forest.weights * trust * typical, (1 - trusts[best]) * typical, Identity()), sizes / scales[
        best
    ]
