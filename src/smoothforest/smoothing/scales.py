"""Bringing numbers to unit scale without absolute tolerances."""

import numpy as np

from smoothforest.trees.arrays import Trees


def centre_and_spread(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation, ignoring blanks. The spread of a constant column is given as 1."""
    is_known = ~np.isnan(values)
    count = np.maximum(is_known.sum(axis=0), 1)
    origin = np.nan_to_num(np.fmin.reduce(values, axis=0))
    offsets = np.where(is_known, values - origin, 0)
    reach = offsets.max(axis=0)
    offsets /= np.where(reach > 0, reach, 1)  # so that no square overflows
    mean = offsets.sum(axis=0) / count
    spread = reach * np.sqrt((((offsets - mean) * is_known) ** 2).sum(axis=0) / count)
    return origin + reach * mean, np.where(spread > 0, spread, 1)


def standardise(trees: Trees, X: np.ndarray) -> tuple[Trees, np.ndarray, np.ndarray]:
    """The trees and rows with numeric columns in standard deviations, and those deviations."""
    is_numeric, (centre, spread) = np.diff(trees.level_starts) == 0, centre_and_spread(X)
    centre, spread = np.where(is_numeric, centre, 0), np.where(is_numeric, spread, 1)
    with np.errstate(over="ignore"):
        threshold = (trees.threshold - centre[trees.feature]) / spread[trees.feature]
    return trees._replace(threshold=threshold), (X - centre) / spread, spread
