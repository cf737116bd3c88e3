"""Permutation importance: how much worse left-out rows are predicted when a column is shuffled."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from smoothforest.model.ensemble import Ensemble
from smoothforest.trees.sample import Sample

_MOST_ROWS, _MOST_PREDICTIONS, _SHUFFLES = 2000, 200_000, 5


class Importances(NamedTuple):
    mean: np.ndarray
    std: np.ndarray


class Unseen(NamedTuple):
    """Rows, and a model that has not seen them."""

    rows: np.ndarray
    ensemble: Ensemble
    bags: np.ndarray | None = None  # (trees, those rows), where only some of its trees have not


def most_importance_rows(sample: Sample) -> int:
    return min(_MOST_ROWS, max(100, _MOST_PREDICTIONS // sample.n_columns))


def importances_of(sample: Sample, parts: Iterable[Unseen], rng: np.random.Generator, threads: int) -> Importances:
    measured = [(part.rows, _loss_rises(sample, part, rng, threads)) for part in parts]
    rows, rises = map(np.concatenate, zip(*measured, strict=True))
    assessed = sample.take(rows)
    weights = assessed.weights / assessed.weights.sum()
    mean = weights @ rises
    of_units = np.zeros((assessed.n_units, sample.n_columns))
    np.add.at(of_units, assessed.units, weights[:, None] * (rises - mean))
    return Importances(mean, np.sqrt((of_units**2).sum(axis=0)))


def _loss_rises(sample: Sample, part: Unseen, rng: np.random.Generator, threads: int) -> np.ndarray:
    """(rows, columns): the rise in squared error when a column is shuffled, over that of predicting the mean."""
    deviations = sample.targets - sample.mean
    reach = np.abs(deviations).max() or 1.0
    baseline = np.average(((deviations / reach) ** 2).sum(axis=1), weights=sample.weights) or 1.0
    shuffles = int(np.clip(_MOST_PREDICTIONS // (len(sample) * sample.n_columns), 1, _SHUFFLES))
    repeated, bags = np.tile(part.rows, shuffles), None if part.bags is None else np.tile(part.bags, shuffles)
    X, targets = sample.X[repeated], sample.targets[repeated]

    def losses() -> np.ndarray:
        errors = sample.task.squared_errors(targets, part.ensemble.predict(X, threads, bags), reach)
        return errors.reshape(shuffles, -1).mean(axis=0)

    rises, before = np.zeros((len(part.rows), sample.n_columns)), losses()
    for column in range(sample.n_columns):
        X[:, column] = sample.X[rng.integers(len(sample), size=len(X)), column]
        rises[:, column] = losses() - before
        X[:, column] = sample.X[repeated, column]
    return rises / baseline
