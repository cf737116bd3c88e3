"""Boosted trees as a member of the blend."""

import numpy as np

from smoothforest.blending.bench import Bench
from smoothforest.blending.member import Member, shared_bandwidths
from smoothforest.boosting.booster import boost, rows_for
from smoothforest.boosting.rounds import Rules
from smoothforest.numerics.losses import Loss
from smoothforest.smoothing.traversal import SmoothedTrees

_FOLDS, _LONG = 5, 6000
_MOST_PROGRESS = 40  # the rate times the rounds
_BANDWIDTHS = 0.2, 0.08, 0.02  # of the warped columns
_NOT_CLEARLY_WORSE = 2.0  # in log likelihood


def boosted(bench: Bench, rng: np.random.Generator, rules: Rules) -> Member:
    """The trees are grown plain, and then smoothed as widely as the left-out rows allow."""
    sample, fold_of = bench.sample, _folds(bench, rng)
    result = boost(rows_for(sample), fold_of, rules, round(_MOST_PROGRESS / rules.rate), rng, bench.threads)
    assessed, n_trees = sample.take(bench.assessed), result.trees.n_trees
    loss = Loss(assessed.targets, assessed.evidence, rules.is_log_loss)

    def smoothed_by(width: float) -> Member:
        widths, left_out = width * sample.is_numeric, np.empty_like(assessed.targets)
        bandwidths = shared_bandwidths(widths, n_trees)
        for fold, trees in enumerate(result.fold_trees):
            if (is_out := fold_of[bench.assessed] == fold).any():
                left_out[is_out] = SmoothedTrees(trees, np.ones(n_trees), bandwidths).evaluate(assessed.X[is_out])[0]
        return Member(result.base + left_out, result.base, None, result.trees, widths)

    tolerated = loss(result.left_out[bench.assessed]).value + _NOT_CLEARLY_WORSE
    for width in _BANDWIDTHS:
        if loss((member := smoothed_by(width)).left_out).value <= tolerated:
            break
    return member


def _folds(bench: Bench, rng: np.random.Generator) -> np.ndarray:
    """On a long table one fold is enough: the assessed rows, with the rest of their units."""
    sample = bench.sample
    is_out = np.isin(sample.units, sample.units[bench.assessed])
    if len(sample) > _LONG and is_out.mean() < 0.4:
        return np.where(is_out, 0, -1)
    return sample.folds(min(_FOLDS, sample.n_units), rng)
