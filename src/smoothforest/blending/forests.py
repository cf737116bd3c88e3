"""Smoothed forests as members of the blend."""

import numpy as np

from smoothforest.blending.member import Member
from smoothforest.smoothing.fitting import Settings, smooth
from smoothforest.smoothing.layout import lay_out
from smoothforest.trees.arrays import Trees
from smoothforest.trees.growing import Growth, grow
from smoothforest.trees.sample import Sample

_MOST_LEAVES = 1000  # about; smoothing costs rows times leaves
_SHARE = 0.8


def smoothed_forest(
    sample: Sample, shape: tuple[int, int, bool], assessed: np.ndarray, rng: np.random.Generator, threads: int
) -> Member:
    """`shape` is the trees, the columns per split and whether thresholds are random. Class shares are not calibrated."""
    n_trees, per_split, is_random = shape
    min_split = max(2, round(2 * len(sample) / _MOST_LEAVES))
    forest = grow(sample, Growth(n_trees, per_split, _SHARE, False, is_random, min_split=min_split), rng, threads)
    is_regression = sample.labels is None
    smoothed = smooth(sample, forest, "identity" if is_regression else "shares", Settings(), rng, threads, assessed)
    slope, intercept = (smoothed.slope, smoothed.intercept) if is_regression else (1.0, 0 * smoothed.intercept)
    scores = np.tile(sample.mean, (len(sample), 1))
    scores[smoothed.rows] = intercept + slope * smoothed.left_out_mean
    trees = forest.trees._replace(value=forest.trees.value * (slope / n_trees))
    return Member(scores[assessed], intercept, None, trees, smoothed.bandwidths.sets[0])


def relevance_of(trees: Trees) -> np.ndarray:
    """Each column's share of the variance that the splits explain, counting a leaf as a row and skipping tiny nodes."""
    layout, splits = lay_out(trees), np.flatnonzero(trees.jump)
    left, leaves = splits + trees.jump[splits], layout.n_leaves.astype(np.float64)
    gains = ((layout.mean[left] - layout.mean[left + 1]) ** 2).sum(axis=1) * leaves[left] * leaves[left + 1] / leaves[splits]
    totals = np.bincount(trees.feature[splits], gains * (leaves[splits] >= 6), trees.n_columns)
    return totals / totals.sum() if totals.any() else np.full(trees.n_columns, 1 / trees.n_columns)
