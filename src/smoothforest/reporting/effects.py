"""Partial dependence: the mean prediction when one column is set to each of its values in turn."""

from typing import NamedTuple

import numpy as np

from smoothforest.columns.schema import Column
from smoothforest.model.model import Model
from smoothforest.trees.sample import Sample, some_rows

_MOST_ROWS, _CURVE_POINTS, _MOST_LEVELS, _MOST_VALUES_AS_LEVELS = 200, 30, 10, 4


class Effect(NamedTuple):
    grid: np.ndarray  # as in the matrix; NaN is a blank
    means: np.ndarray  # (grid, 1) or (grid, classes)
    deciles: np.ndarray | None  # of the column, for a curve; None where the grid is separate levels


def effect_of(model: Model, sample: Sample, index: int, threads: int) -> Effect:
    grid, deciles = _grid(model.schema.columns[index], sample.X[:, index])
    rows = some_rows(len(sample), _MOST_ROWS, np.random.default_rng(0))
    X = np.tile(sample.X[rows], (len(grid), 1))
    X[:, index] = np.repeat(grid, len(rows))
    predictions = model.predictor.predict(X, threads).reshape(len(grid), len(rows), -1)
    return Effect(grid, np.average(predictions, axis=1, weights=sample.weights[rows]), deciles)


def _grid(column: Column, x: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    known = x[~np.isnan(x)]
    values, counts = np.unique(known, return_counts=True)
    if column.kind == "category" or len(values) <= _MOST_VALUES_AS_LEVELS:
        commonest = np.sort(values[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]])
        return np.append(commonest, np.full(int(column.has_blanks), np.nan)), None
    low, high = np.quantile(known, [0.02, 0.98])
    if low == high:
        low, high = values[[0, -1]]
    return np.linspace(low, high, _CURVE_POINTS), np.quantile(known, np.arange(1, 10) / 10)
