"""Each tree's order of the levels of categorical columns."""

import numpy as np
from scipy import sparse

from smoothforest.trees.sample import Sample

_LEAST_BETWEEN = 0.15  # of the variance: a few rows often hide a real effect


def level_indicators(X: np.ndarray, level_starts: np.ndarray) -> sparse.csr_array:
    """(rows, levels of all columns): 1 where the row has the level."""
    columns = np.flatnonzero(np.diff(level_starts))
    levels = X[:, columns] + level_starts[columns]
    known = ~np.isnan(levels)
    ones = np.ones(known.sum())
    return sparse.csr_array((ones, (known.nonzero()[0], levels[known].astype(np.int64))), (len(X), level_starts[-1]))


def draw_positions(sample: Sample, bags: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A position for each level in each tree, in standard deviations: (trees, levels) float32.

    Levels are placed by their in-bag mean target, as far as that mean can be trusted, and at random otherwise:

        position = sqrt(trust) * standard score of the mean + sqrt(1 - trust) * noise
        trust    = variance between the column's levels / (that + the variance of the level's mean)

    So a column of many meaningless levels does not look like the best split, and no left-out row's target is used.
    With more than two classes, each tree takes its own random mix of them as the target.
    """
    positions = np.empty((len(bags), sample.level_starts[-1]), np.float32)
    if positions.size:
        indicators = level_indicators(sample.X, sample.level_starts).T.tocsr()
        step = max(1, 2**21 // max(indicators.shape))
        for first in range(0, len(bags), step):
            positions[first : first + step] = _positions(sample, indicators, bags[first : first + step], rng).T
    return positions


def _positions(sample: Sample, indicators: sparse.csr_array, bags: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    tiny = 1e-300
    weight = np.multiply(bags.T, sample.weights[:, None], order="C")
    outputs = sample.targets.shape[1]
    mix = rng.standard_normal((outputs, len(bags))) if outputs > 1 else np.ones((1, len(bags)))
    target = np.where(weight > 0, (sample.targets - sample.mean) @ mix, 0)
    target /= np.abs(target).max(axis=0) + tiny

    sizes = np.diff(sample.level_starts)[~sample.is_numeric]
    firsts = sample.level_starts[:-1][~sample.is_numeric]

    def over_column(values: np.ndarray) -> np.ndarray:
        return np.repeat(np.add.reduceat(values, firsts), sizes, axis=0)

    mass, sums, squares = (indicators @ term for term in (weight, weight * target, weight * target**2))
    count = mass**2 / (indicators @ weight**2 + tiny)
    column_mass = over_column(mass) + tiny
    column_mean = over_column(sums) / column_mass
    variance = np.maximum(over_column(squares) / column_mass - column_mean**2, 0) + 1e-12
    effect = sums / (mass + tiny) - column_mean

    # Analysis of variance by moments: what the levels' means spread beyond what chance would give.
    rows, seen = over_column(count) + 1e-12, over_column((mass > 0).astype(np.float64))
    excess = over_column(count * effect**2) - (seen - 1) * variance
    room = np.maximum(rows - over_column(count**2) / rows - (seen - 1), 1.0)
    between = np.clip(excess / room, _LEAST_BETWEEN * variance, variance)
    precision = count / (count * between + np.maximum(variance - between, 1e-3 * variance))
    trust = between * precision
    return np.sqrt(between) * precision * effect + np.sqrt(1 - trust) * rng.standard_normal(trust.shape)
