"""A simulation modelled on the OTE paper's, whose own equations and weights were not available.

T small trees each read three uniform features. A tree splits at 0.5 on its first, then on its third (low side) or its
second (high side), and its leaves give (w, 1 - w, 1 - w, w). P(y = 1) = logistic(15 (mean output - 0.5)).
"""

from itertools import product

import numpy as np
from scipy.special import expit
from scipy.stats import binom

from studies.running import DataSet

SETTINGS = list(product((3, 4, 5, 6), (0.9, 0.8, 0.7, 0.6)))
_ROWS = 1000


def _probability(share_of_high_trees: np.ndarray, weight: float) -> np.ndarray:
    mean_output = share_of_high_trees * weight + (1 - share_of_high_trees) * (1 - weight)
    return expit(15 * (mean_output - 0.5))


def simulate(n_trees: int, weight: float, draw: int) -> DataSet:
    rng = np.random.default_rng([n_trees, round(100 * weight), draw])
    X = rng.random((_ROWS, 3 * n_trees))
    first, second, third = (X[:, offset::3] > 0.5 for offset in range(3))
    is_high = np.where(first, second, ~third)
    y = rng.random(_ROWS) < _probability(is_high.mean(axis=1), weight)
    return DataSet(f"simulated_{n_trees}_{weight}_{draw}", X, y.astype(int), [])


def bayes_error(n_trees: int, weight: float) -> float:
    """Exact: each tree gives w or 1 - w with equal chance, independently of the others."""
    n_high = np.arange(n_trees + 1)
    probability = _probability(n_high / n_trees, weight)
    return float(binom.pmf(n_high, n_trees, 0.5) @ np.minimum(probability, 1 - probability))
