"""Holding back the smoothing of a regression forest that splits on categories.

The search judges a row by the few trees that left it out, or by single trees. Their noise, most of which the whole
forest averages away, looks like a reason to blur more and to flatten the slope. Along a number that costs little, since
close values have close targets. But levels that are neighbours on a tree's line may have nothing in common, and
blurring them is a bias that all trees share. So the blur of categories and the calibration are decided again, by the
error of the *whole* forest, and are kept only as far as the rows clearly support them.
"""

from typing import NamedTuple

import numpy as np

from smoothforest.numerics.losses import Loss
from smoothforest.smoothing.left_out import LeftOutScores

_BLURS = (0.0, 0.25, 0.5, 1.0)  # the shares of the categories' bandwidths that are tried; the first routes them hard
_USUAL_SLOPE_CHANGE = 0.1  # the standard deviation of the slope around 1, unless the rows show a larger change
_CHANCE = 3.0  # a squared change of the slope up to this many sampling variances is put down to chance
_LEAST_SIGNAL = 0.3  # of the scores' variance: the estimate of their noise is itself noisy
_STEEPEST = 4.0


class Restrained(NamedTuple):
    bandwidths: np.ndarray
    honest: np.ndarray  # (rows, 1): the left-out scores with the search's optimism taken out, before the calibration
    slope: float
    intercept: np.ndarray


class _Rows(NamedTuple):
    targets: np.ndarray
    weights: np.ndarray  # they sum to 1
    units: np.ndarray

    def mean(self, values: np.ndarray) -> float:
        return float(self.weights @ values)

    def standard_error(self, values: np.ndarray) -> float:
        """That of `mean(values)`, where units are independent and a few of them may hold most of the spread."""
        return float(np.linalg.norm(np.bincount(self.units, self.weights * (values - self.mean(values)))))


def restrain(
    pairs: LeftOutScores, bandwidths: np.ndarray, optimism: np.ndarray, loss: Loss, units: np.ndarray, calibrate: bool
) -> Restrained:
    """The searched `bandwidths`, with less blur on categories where that is as good, and a calibration for them.

    `pairs` scores each (tree, left-out row) pair. `optimism`, `loss` and `units` are those of the rows.
    """
    weights = loss.evidence * pairs.trees_per_row
    rows = _Rows(loss.targets[:, 0], weights / weights.sum(), units)
    candidates, errors = [], []
    for blur in _BLURS:
        kept = np.where(pairs.trees.is_numeric, 1, blur)
        scores, noise = _scores_and_noise(pairs, bandwidths * kept)
        scores -= optimism[:, 0] * kept.mean()  # a bandwidth that is given up flatters no row
        slope, intercept = _line(rows, scores, noise) if calibrate else (1.0, 0.0)
        candidates.append(Restrained(bandwidths * kept, scores[:, None], slope, np.full(1, intercept)))
        errors.append((rows.targets - intercept - slope * scores) ** 2 - slope**2 * noise)
    # A blur must beat hard routing by more than the standard error of the difference.
    costs = [rows.mean(change) + rows.standard_error(change) for change in np.array(errors) - errors[0]]
    return candidates[np.argmin(costs)]


def _scores_and_noise(pairs: LeftOutScores, bandwidths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's mean over the trees that left it out, and how much more that varies than a mean of all trees would."""
    values, counts = pairs(bandwidths)[0], pairs.trees_per_row
    means = pairs.by_row(values)[:, 0]
    squares = np.bincount(pairs.row_of, (values[:, 0] - means[pairs.row_of]) ** 2)
    pooled = squares.sum() / max(1, (counts - 1).sum())  # for the rows that one tree alone left out
    between_trees = np.where(counts > 1, squares / np.maximum(counts - 1, 1), pooled)
    return means, between_trees * (1 / counts - 1 / pairs.trees.n_trees)


def _line(rows: _Rows, scores: np.ndarray, noise: np.ndarray) -> tuple[float, float]:
    """Least squares without the flattening that noise in the scores causes, with the slope shrunk towards 1."""
    x, y = scores - rows.mean(scores), rows.targets - rows.mean(rows.targets)
    signal = max(rows.mean(x**2 - noise), _LEAST_SIGNAL * rows.mean(x**2), 1e-12)
    fitted = rows.mean(x * y) / signal
    sampling_variance = (rows.standard_error(x * y - fitted * (x**2 - noise)) / signal) ** 2
    prior_variance = max(_USUAL_SLOPE_CHANGE**2, (fitted - 1) ** 2 - _CHANCE * sampling_variance)
    trust = prior_variance / (prior_variance + sampling_variance)
    slope = float(np.clip(1 + trust * (fitted - 1), 0, _STEEPEST))
    return slope, rows.mean(rows.targets) - slope * rows.mean(scores)
