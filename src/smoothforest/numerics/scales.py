"""Bringing numbers to unit scale without absolute tolerances."""

import numpy as np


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
