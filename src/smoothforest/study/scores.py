"""A score, with a standard error that counts a unit of rows as one observation."""

import math
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import stdtrit

from smoothforest.trees.sample import Sample

Scale = Literal["target", "percent", "unitless"]


class Score(NamedTuple):
    value: float
    error: float  # the standard error
    scale: Scale = "target"

    def __str__(self) -> str:
        if math.isnan(self.value):
            return "-"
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


UNDEFINED = Score(math.nan, math.nan)


def mean_of(sample: Sample, values: np.ndarray, scale: Scale = "target", among: np.ndarray | bool = True) -> Score:
    """The weighted mean over the rows that `among` marks."""
    weights = sample.weights * among
    if not weights.any():
        return UNDEFINED
    shares, mean = weights / weights.sum(), float(np.average(values, weights=weights))
    return Score(mean, standard_error(sample, shares * (values - mean)), scale)


def standard_error(sample: Sample, influences: np.ndarray) -> float:
    """`influences` are the rows' terms in the score's first-order expansion. They sum to zero."""
    of_units = np.bincount(sample.units, influences)
    return math.sqrt(of_units @ of_units * sample.n_units / max(sample.n_units - 1, 1))


def is_clearly_positive(score: Score, n_units: int) -> bool:
    """By a two-sided t-test at the 5% level."""
    return bool(score.value > stdtrit(max(n_units - 1, 1), 0.975) * score.error)
