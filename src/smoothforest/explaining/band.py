"""How far the luck of the training rows could have moved an effect. It needs no refits, so a loaded model has it.

A curve's height at a value is known as well as the noise of the training rows near that value allows, and its overall
level as well as the mean of the other columns' effects over all rows.
"""

from typing import NamedTuple

import numpy as np

from smoothforest.model.column_summary import ColumnSummary, quantile_levels
from smoothforest.model.model import Model
from smoothforest.tasks.ranges import Range

_Z, _FILLED_POINTS = 1.96, 500
_WINDOW = 0.1  # the standard deviation of "near", as a share of the curve's length


class Point(NamedTuple):
    """The answers for some rows, with the column set to one value."""

    mean: np.ndarray
    spread: np.ndarray  # of the answers
    noise: np.ndarray  # of the targets about them; NaN if the model has no measure of it


def point_of(model: Model, X: np.ndarray, weights: np.ndarray, threads: int) -> Point:
    answers = model.predictor.predict(X, threads)
    mean = np.average(answers, axis=0, weights=weights)
    if model.classes is not None:
        noises = np.sqrt((answers * (1 - answers)).clip(0))
    elif model.uncertainty is None or len(model.uncertainty.scores) < 2:
        noises = np.full(len(X), np.nan)
    else:
        noises = model.predictor.deviations(X, answers, threads)
    return Point(mean, *(np.hypot.reduce(np.abs(each)) / np.sqrt(len(X)) for each in (answers - mean, noises)))


def training_distribution(summary: ColumnSummary, index: int, is_curve: bool) -> tuple[np.ndarray, np.ndarray]:
    """Values and their shares. For a curve, the gaps between the saved quantiles are filled in."""
    if not is_curve:
        return summary.distribution(index)
    quantiles = summary.quantiles[index]
    values = np.interp(quantile_levels(_FILLED_POINTS), quantile_levels(len(quantiles)), quantiles)
    return values, np.full(len(values), (1 - summary.blank_shares[index]) / len(values))


def shares_near(grid: np.ndarray, values: np.ndarray, shares: np.ndarray, is_curve: bool) -> np.ndarray:
    """Of a distribution, the share near each point of a curve, or at each level."""
    if is_curve:
        return np.nan_to_num(np.exp(-0.5 * ((grid[:, None] - values) / (_WINDOW * np.ptp(grid))) ** 2)) @ shares
    return ((grid[:, None] == values) | (np.isnan(grid)[:, None] & np.isnan(values))) @ shares


def ends_of(model: Model, point: Point, n_rows: int, share_near: float) -> np.ndarray:
    """(2[, classes]): a band of about 95%."""
    n_near = max(n_rows * share_near, 1)
    half = _Z * np.hypot(point.noise / np.sqrt(n_near), point.spread / np.sqrt(n_rows))
    if model.classes is None:
        return np.array([point.mean - half, point.mean + half]).clip(*getattr(model.task, "bounds", Range()))
    # Wilson's interval, which is not empty at a probability of 0 or 1.
    pull = _Z**2 / n_near
    centre, half = (point.mean + pull / 2) / (1 + pull), np.hypot(half, pull / 2) / (1 + pull)
    return np.array([np.minimum(centre - half, point.mean), np.maximum(centre + half, point.mean)]).clip(0, 1)
