"""AutoForest's recipe for classes."""

from collections.abc import Collection
from functools import partial

import numpy as np

from smoothforest.blending.assembly import Blend, Maker, blend_of, fit_members
from smoothforest.blending.bench import Bench
from smoothforest.blending.boosted import boosted
from smoothforest.blending.class_calibration import calibrate_classes
from smoothforest.blending.forests import MOST_COLUMNS_PER_SPLIT, smoothed_forest
from smoothforest.blending.gaussian_process import bumps
from smoothforest.blending.logistic import logistic
from smoothforest.blending.member import Member
from smoothforest.blending.refitted import LeafRidge
from smoothforest.blending.weighing import Expectation, weigh_classes
from smoothforest.boosting.rounds import Rules
from smoothforest.bumps.process import Beliefs
from smoothforest.numerics.losses import Loss
from smoothforest.smoothing.fitting import Settings
from smoothforest.tasks.links import Link, Shares, Softmax
from smoothforest.tasks.task import Classification
from smoothforest.trees.growing import Growth
from smoothforest.trees.sample import Sample

EXPECTED_SHARES = {
    "refitted": 0.27,
    "boosted": 0.27,
    "bumps": 0.1,
    "random_forest": 0.19,
    "best_forest": 0.01,
    "logistic": 0.17,
}
_IN_LOG_ODDS, _UNIT_OF_LOG_ODDS = ("boosted", "logistic"), 0.17
_TOTAL, _FACTOR = 7.7, 0.35
_FEWEST_UNITS = 4
_RATES_AND_SHARES = (0.1, 0.06, 0.06, 0.12), (0.6, 0.4, 0.4, 0.6)


def blend_classes(
    sample: Sample, rng: np.random.Generator, threads: int, wanted: Collection[str] | None = None
) -> tuple[Blend, Link]:
    assert isinstance(sample.task, Classification)
    bench = Bench.of(sample, rng, threads)
    if (
        sample.is_constant or sample.n_units < _FEWEST_UNITS
    ):  # no log odds can be calibrated, or say that a class is certain
        members = fit_members(bench, _makers(sample), ["random_forest"], rng)
        return Blend(bench, [*members.values()], np.zeros(sample.task.n_outputs), {"random_forest": 1.0}), Shares()

    members = fit_members(bench, _makers(sample), wanted, rng)
    shares = np.array([EXPECTED_SHARES[name] for name in members])
    units = np.array([_UNIT_OF_LOG_ODDS if name in _IN_LOG_ODDS else 1 for name in members])
    loss = Loss(sample.targets[bench.assessed], sample.evidence[bench.assessed], is_log_loss=True)
    trade = float(np.interp(sample.n_units, (150, 800), (1.7, 3.2)))  # left-out scores flatter less on many rows
    blend = blend_of(bench, members, Expectation(shares, units, _TOTAL, trade, _FACTOR), weigh_classes, loss)
    if sample.task.n_outputs > 1:
        rows, scores = sample.with_every_class(bench.assessed, blend.left_out)
        loss = Loss(sample.targets[rows], sample.evidence[rows], is_log_loss=True)
        blend = blend.transformed(*calibrate_classes(scores, loss, sample.task.ranks))
    return blend.made_safe(rng), Softmax()


def _makers(sample: Sample) -> dict[str, Maker]:
    """The slowest first, so that threads finish together."""
    depth = int(np.clip(np.log2(len(sample) / 5), 4, 7))
    # Smaller and more varied steps pay on many rows, until there are so many that the rounds would run out.
    rate, column_share = (float(np.interp(len(sample), (400, 600, 5000, 10_000), each)) for each in _RATES_AND_SHARES)
    rules = Rules(depth, rate, penalty=0.5, min_leaf=2, column_share=column_share, is_log_loss=True)
    per_split = min(max(1, round(sample.n_columns / 2)), MOST_COLUMNS_PER_SPLIT)
    extra_trees = Growth(50, per_split, 0.7, with_replacement=False, random_thresholds=True)
    # Best thresholds find crisp rules, which must stay crisp.
    best_trees, barely = Growth(30, per_split), Settings(bandwidth="shared", calibrate=False, widest=0.03)
    # Few rows of classes say little about each column's length scale, and choosing on them makes for overconfidence.
    beliefs = Beliefs(scale_spread=0.5, column_spread=float(np.clip(0.015 * len(sample) ** 0.5, 0.1, 0.6)))
    return {
        "refitted": _refitted,
        "boosted": partial(boosted, rules=rules),
        "bumps": partial(bumps, beliefs=beliefs),
        "random_forest": partial(smoothed_forest, growth=extra_trees, settings=Settings()),
        "best_forest": partial(smoothed_forest, growth=best_trees, settings=barely),
        "logistic": logistic,
    }


def _refitted(bench: Bench, rng: np.random.Generator) -> Member:
    """Every column counts alike: choosing them on the same rows made the left-out scores overconfident."""
    return LeafRidge(bench, bench.sample.targets, np.ones(bench.sample.n_columns), True, rng).member(slice(None))
