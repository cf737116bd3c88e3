"""Trees and rows at unit scale, where float32 is enough for them."""

import numpy as np

from smoothforest.numerics.scales import centre_and_spread
from smoothforest.trees.arrays import Trees

_FLOAT32_REACH = 1e30


def standardise(trees: Trees, X: np.ndarray) -> tuple[Trees, np.ndarray, np.ndarray]:
    """The trees and rows with numeric columns at unit scale, and each column's unit.

    That is its standard deviation, unless a few extreme values make that far wider than the bulk of the column.
    """
    ascending = np.sort(X[:: len(X) // 2000 + 1].T)  # blanks go last
    ranks = (~np.isnan(ascending)).sum(axis=1, keepdims=True) * np.array([1, 2, 3]) // 4
    lower, median, upper = np.nan_to_num(np.take_along_axis(ascending, ranks, axis=1)).T
    spread = np.minimum(centre_and_spread(X)[1], np.where(upper > lower, 3 * (upper - lower), np.inf))
    centre, spread = np.where(trees.is_numeric, median, 0), np.where(trees.is_numeric, spread, 1)
    with np.errstate(over="ignore"):
        threshold = (trees.threshold - centre[trees.feature]) / spread[trees.feature]
        X = ((X - centre) / spread).clip(-_FLOAT32_REACH, _FLOAT32_REACH)
    return trees._replace(threshold=threshold), X, spread
