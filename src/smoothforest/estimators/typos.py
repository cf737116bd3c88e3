"""Targets that look like typos: far beyond all the others, with nothing in their rows to explain it."""

import numpy as np

from smoothforest.model.ensemble import Ensemble
from smoothforest.numerics.extremes import far_above_the_rest
from smoothforest.tasks.links import Identity
from smoothforest.trees.growing import Growth, grow
from smoothforest.trees.sample import Sample, some_rows

_MOST_ROWS = 2000
_MOST_TYPOS = 2  # at each end
_LEAST_EXPLAINED = 0.1  # of a target's distance from the others


def find_typos(sample: Sample, threads: int) -> np.ndarray:
    """The rows. An extreme is real if other rows predict it, lean its way, or if its inputs are extreme too."""
    y = sample.targets[:, 0]
    return np.sort(np.concatenate([_unexplained(sample, side * y, threads) for side in (1, -1)]))


def _unexplained(sample: Sample, y: np.ndarray, threads: int) -> np.ndarray:
    extremes = far_above_the_rest(y)
    if not 0 < len(extremes) <= _MOST_TYPOS:  # more than that are a kind of row, and no slip
        return extremes[:0]
    rng = np.random.default_rng(0)  # what is a typo must not depend on the seed
    ordinary = np.setdiff1d(some_rows(len(y), _MOST_ROWS, rng), extremes)
    rows = np.append(extremes, ordinary)
    expected = _left_out_answers(sample.take(rows), y[rows], len(extremes), rng, threads)
    middle, high = np.quantile(y[ordinary], [0.5, 0.95])
    is_predicted = expected - y[ordinary].max() > _LEAST_EXPLAINED * (y[extremes] - middle)
    if len(extremes) == 1:  # with two, a little of the other's size would pass for leaning
        is_predicted |= expected > high
    return extremes[~is_predicted.any() & ~_have_extreme_inputs(sample, extremes, ordinary)]


def _left_out_answers(sample: Sample, y: np.ndarray, count: int, rng: np.random.Generator, threads: int) -> np.ndarray:
    """For the first rows, from a forest that follows the data closely. Replicates may vouch for each other."""
    alone = Sample(sample.X, sample.level_starts, y[:, None].copy(), np.ones(len(y)), np.arange(len(y)))
    trees, bags = grow(alone, Growth(100, min(sample.n_columns, 100), 0.7, with_replacement=False), rng, threads)
    return Ensemble.mean_of(trees, Identity()).predict(sample.X[:count], threads, bags[:, :count])


def _have_extreme_inputs(sample: Sample, rows: np.ndarray, ordinary: np.ndarray) -> np.ndarray:
    """A number well beyond the ordinary rows' range, or a level of its own where the other levels are common."""
    X, others = sample.X[rows], sample.X[ordinary]
    low, high = np.fmin.reduce(others, axis=0), np.fmax.reduce(others, axis=0)
    is_extreme = (np.maximum(X - high, low - X) > (high - low) / 2) & sample.is_numeric
    for column in np.flatnonzero(~sample.is_numeric):
        levels, counts = np.unique(others[:, column], return_counts=True)
        is_extreme[:, column] = (counts.min() > 2) & ~np.isin(X[:, column], levels) & ~np.isnan(X[:, column])
    return is_extreme.any(axis=1)
