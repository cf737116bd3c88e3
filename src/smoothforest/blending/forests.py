"""Smoothed forests as members of the blend."""

from dataclasses import replace

import numpy as np

from smoothforest.blending.member import Member
from smoothforest.smoothing.fitting import Settings, smooth
from smoothforest.smoothing.layout import lay_out
from smoothforest.trees.arrays import Trees
from smoothforest.trees.growing import Growth, grow
from smoothforest.trees.sample import Sample

_MOST_LEAVES = 4000  # about; smoothing costs rows times leaves


def extra_trees(sample: Sample, assessed: np.ndarray, rng: np.random.Generator, threads: int) -> Member:
    """Random thresholds on subsamples: they smooth better than best thresholds on bootstraps."""
    per_split = sample.n_columns if sample.labels is None else max(1, round(sample.n_columns / 2))
    growth = Growth(100, per_split, share=0.8, with_replacement=False, random_thresholds=True)
    return _member(sample, growth, Settings(), assessed, rng, threads)


def best_forest(sample: Sample, assessed: np.ndarray, rng: np.random.Generator, threads: int) -> Member:
    """Best thresholds find steps. For classes it is barely smoothed, so that the blend can fall back on it."""
    if sample.labels is None:
        return _member(
            sample, Growth(50, sample.n_columns, 0.8, with_replacement=False), Settings(), assessed, rng, threads
        )
    settings = Settings(bandwidth="shared", calibrate=False, widest=0.6 / len(sample) ** (1 / 3))
    return _member(sample, Growth(100, int(np.sqrt(sample.n_columns))), settings, assessed, rng, threads)


def _member(
    sample: Sample, growth: Growth, settings: Settings, assessed: np.ndarray, rng: np.random.Generator, threads: int
) -> Member:
    """Values are calibrated here. Class shares are left for the blend to turn into log odds."""
    most_leaves = _MOST_LEAVES / max(1, sample.targets.shape[1] / 8)  # a leaf holds a number per class
    forest = grow(sample, replace(growth, min_split=max(2, round(2 * len(sample) / most_leaves))), rng, threads)
    is_regression = sample.labels is None
    smoothed = smooth(sample, forest, sample.task.plain_link, settings, rng, threads, assessed)
    slope, intercept = (smoothed.slope, smoothed.intercept) if is_regression else (1.0, 0 * smoothed.intercept)
    scores = np.tile(sample.mean, (len(sample), 1))
    scores[smoothed.rows] = intercept + slope * smoothed.left_out_mean
    trees = forest.trees._replace(value=forest.trees.value * (slope / growth.n_trees))
    return Member(scores[assessed], intercept, None, trees, smoothed.bandwidths.sets[0])


def relevance_of(trees: Trees) -> np.ndarray:
    """Each column's share of the variance that the splits explain, counting a leaf as a row and skipping tiny nodes."""
    layout, splits = lay_out(trees), np.flatnonzero(trees.jump)
    left, leaves = splits + trees.jump[splits], layout.n_leaves.astype(np.float64)
    gains = (
        ((layout.mean[left] - layout.mean[left + 1]) ** 2).sum(axis=1)
        * leaves[left]
        * leaves[left + 1]
        / leaves[splits]
    )
    totals = np.bincount(trees.feature[splits], gains * (leaves[splits] >= 6), trees.n_columns)
    return totals / totals.sum() if totals.any() else np.full(trees.n_columns, 1 / trees.n_columns)
