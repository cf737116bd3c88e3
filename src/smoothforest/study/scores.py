"""Scores of left-out predictions, with standard errors that count a unit of rows as one observation."""

import math
from typing import Literal, NamedTuple

import numpy as np

from smoothforest.trees.sample import Sample

Scale = Literal["target", "percent", "unitless"]


class Score(NamedTuple):
    value: float
    error: float  # the standard error
    scale: Scale = "target"

    def __str__(self) -> str:
        if self.scale == "unitless":
            return f"{self.value:z.3f} ± {self.error:.3f}"
        if self.error <= 1e-9 * abs(self.value):
            return f"{self.value:.1%}" if self.scale == "percent" else f"{self.value:z.3g}"
        if self.scale == "percent":
            return f"{self.value:.1%} ± {self.error:.1%}"
        # Two digits of the error, and no more than six or so of the value.
        decimals = 1 - math.floor(math.log10(max(self.error, 1e-4 * abs(self.value))))
        if not -6 <= decimals <= 6:
            return f"{self.value:.3g} ± {self.error:.2g}"
        return " ± ".join(f"{round(number, decimals):z,.{max(decimals, 0)}f}" for number in (self.value, self.error))


def mean_of(sample: Sample, values: np.ndarray, scale: Scale = "target") -> Score:
    shares = sample.weights / sample.weights.sum()
    mean = float(np.average(values, weights=sample.weights))
    return Score(mean, _standard_error(sample, shares * (values - mean)), scale)


def _standard_error(sample: Sample, influences: np.ndarray) -> float:
    """`influences` are the rows' terms in the score's first-order expansion. They sum to zero."""
    of_units = np.bincount(sample.units, influences)
    return math.sqrt(of_units @ of_units * sample.n_units / max(sample.n_units - 1, 1))


def _reach(sample: Sample) -> float:
    return float(np.ptp(sample.targets))


def squared_errors(sample: Sample, predictions: np.ndarray) -> np.ndarray:
    """For regression, in units of the target's range so that none overflows. For classes, each row's Brier score."""
    return sample.task.squared_errors(sample.targets, predictions, _reach(sample))


def scores_of(sample: Sample, predictions: np.ndarray) -> dict[str, Score]:
    """By the name of the measure, the best known first."""
    squares = squared_errors(sample, predictions)
    if sample.labels is None:
        return _regression_scores(sample, squares)
    is_right = predictions.argmax(axis=1) == sample.labels
    of_class = np.bincount(sample.labels, sample.weights)
    within_class = sample.weights / of_class[sample.labels]
    recalls, n_present = np.bincount(sample.labels, within_class * is_right), np.count_nonzero(of_class)
    error = _standard_error(sample, within_class * (is_right - recalls[sample.labels]) / n_present)
    return {
        "accuracy": mean_of(sample, is_right, "percent"),
        "balanced accuracy": Score(float(recalls.sum() / n_present), error, "percent"),
        "Brier score": mean_of(sample, squares, "unitless"),
    }


def _regression_scores(sample: Sample, squares: np.ndarray) -> dict[str, Score]:
    reach = _reach(sample)
    square, absolute = mean_of(sample, squares), mean_of(sample, np.sqrt(squares))
    deviations = squared_errors(sample, np.full(len(sample), sample.mean[0]))
    variance, root = mean_of(sample, deviations).value, math.sqrt(square.value)
    unexplained = square.value / variance
    return {
        "R²": Score(1 - unexplained, mean_of(sample, squares - unexplained * deviations).error / variance, "unitless"),
        "RMSE": Score(reach * root, reach * square.error / (2 * root or 1)),
        "MAE": Score(reach * absolute.value, reach * absolute.error),
    }
