"""Smoothed forests as members of the blend."""

from dataclasses import replace

import numpy as np

from smoothforest.blending.bench import Bench
from smoothforest.blending.member import Member
from smoothforest.model.ensemble import Ensemble
from smoothforest.smoothing.fitting import Settings, smooth
from smoothforest.smoothing.layout import lay_out
from smoothforest.trees.growing import Forest, Growth, grow
from smoothforest.trees.sample import Sample, some_rows

_MOST_LEAVES = 500  # about; smoothing costs rows times leaves
_MOST_ROWS = 20_000
MOST_COLUMNS_PER_SPLIT = 1000


def smoothed_forest(
    bench: Bench, rng: np.random.Generator, growth: Growth, settings: Settings, hopeless: float = np.inf
) -> Member | None:
    """The mean of the smoothed trees, calibrated only if that leaves its link as it is: the blend makes log odds.

    None, to save the search, if the plain trees' left-out squared error is already past `hopeless`.
    """
    rows = np.union1d(bench.assessed, some_rows(len(bench.sample), _MOST_ROWS, rng))
    sample, assessed = bench.sample.take(rows), np.searchsorted(rows, bench.assessed)
    most_leaves = _MOST_LEAVES / max(1, sample.targets.shape[1] / 8)  # a leaf holds a number per class
    growth = replace(
        growth, monotonic=sample.monotonic, min_split=max(growth.min_split, round(2 * len(sample) / most_leaves))
    )
    forest, link = grow(sample, growth, rng, bench.threads), sample.task.plain_link
    if hopeless < np.inf and _plain_error(sample, forest, assessed) > hopeless:
        return None
    smoothed = smooth(sample, forest, link, settings, rng, bench.threads, assessed)
    slope, intercept = (smoothed.slope, smoothed.intercept) if smoothed.link == link else (1.0, 0 * smoothed.intercept)
    scores = np.tile(sample.mean, (len(sample), 1))
    scores[smoothed.rows] = intercept + slope * smoothed.left_out_mean
    trees = forest.trees._replace(value=forest.trees.value * (slope / growth.n_trees))
    return Member(scores[assessed], intercept, None, trees, smoothed.bandwidths.sets[0])


def _plain_error(sample: Sample, forest: Forest, rows: np.ndarray) -> float:
    answers = Ensemble.mean_of(forest.trees, sample.task.plain_link).predict(sample.X[rows], bags=forest.bags[:, rows])
    errors = sample.task.squared_errors(sample.targets[rows], answers)
    return float(np.average(np.nan_to_num(errors), weights=sample.evidence[rows]))


def relevance_of(bench: Bench, rng: np.random.Generator) -> np.ndarray:
    """Each column's share of the variance that extra trees explain, with a leaf as a row and without tiny nodes."""
    growth = Growth(
        60,
        min(bench.sample.n_columns, MOST_COLUMNS_PER_SPLIT),
        share=0.8,
        with_replacement=False,
        random_thresholds=True,
    )
    trees = grow(bench.sample.take(bench.assessed), growth, rng, bench.threads).trees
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
