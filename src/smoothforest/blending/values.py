"""AutoForest's recipe for a numeric target."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

import numpy as np

from smoothforest.blending.assembly import Blend, Maker, blend_of, fit_members
from smoothforest.blending.bench import Bench
from smoothforest.blending.boosted import boosted
from smoothforest.blending.forests import MOST_COLUMNS_PER_SPLIT, relevance_of, smoothed_forest
from smoothforest.blending.gaussian_process import bumps
from smoothforest.blending.linear import linear
from smoothforest.blending.member import Member
from smoothforest.blending.refitted import LeafRidge
from smoothforest.blending.target_scale import Scale
from smoothforest.blending.weighing import Expectation, weigh_values
from smoothforest.boosting.rounds import Rules
from smoothforest.bumps.process import Beliefs
from smoothforest.numerics.losses import Loss
from smoothforest.smoothing.fitting import Settings
from smoothforest.tasks.links import Link, link_within
from smoothforest.tasks.ranges import bends_for
from smoothforest.tasks.task import Regression
from smoothforest.trees.growing import Growth
from smoothforest.trees.sample import Sample

EXPECTED_SHARES = {
    "bumps": 0.36,
    "boosted": 0.1,
    "best_forest": 0.08,
    "random_forest": 0.06,
    "linear": 0.03,
    "refitted": 0.37,
}
_TRADE, _FACTOR = 0.13, 0.05
_FAR_WORSE = 2.0  # times the least squared error
_HOPELESS = 1.7  # times the refitted trees' squared error, for a forest before it is smoothed
_FEWEST_UNITS, _FEWEST_UNITS_TO_BEND = 3, 20


def blend_values(
    sample: Sample, rng: np.random.Generator, threads: int, wanted: Collection[str] | None = None
) -> tuple[Blend, Link]:
    assert isinstance(sample.task, Regression)
    y, bounds = sample.targets[:, 0], sample.task.bounds
    scales = [
        Scale.of(bend, y) for bend in bends_for(y, bounds)[: None if sample.n_units >= _FEWEST_UNITS_TO_BEND else 1]
    ]
    bench = Bench.of(sample.with_targets(scales[0].standard(y)[:, None]), rng, threads)
    if sample.is_constant or sample.n_units < _FEWEST_UNITS:
        scale, makers, wanted = scales[0], _makers(sample, np.inf), ["random_forest"]
    else:
        scale, refitted = _choose_scale(bench, scales, y, rng)
        bench = bench.with_targets(scale.standard(y)[:, None])
        hopeless = _HOPELESS * _loss_of(bench)(refitted.left_out).variance if wanted is None else np.inf
        makers = _makers(sample, hopeless) | {"refitted": lambda bench, rng: refitted}

    members = fit_members(bench, makers, wanted, rng)
    loss = _loss_of(bench)
    shares = _expected_shares(members, loss)
    blend = blend_of(bench, members, Expectation(shares, np.ones(len(shares)), 1, _TRADE, _FACTOR), weigh_values, loss)
    blend = blend.made_safe(rng)
    scale = scale.for_the_mean(blend.left_out[:, 0], y[bench.assessed], loss.evidence)
    blend = blend._replace(shares=dict.fromkeys(EXPECTED_SHARES, 0.0) | blend.shares)
    return blend.transformed(np.array([[scale.unit]]), scale.origin), link_within(bounds, y, scale.bend)


def _loss_of(bench: Bench) -> Loss:
    return Loss(bench.sample.targets[bench.assessed], bench.sample.evidence[bench.assessed], is_log_loss=False)


def _expected_shares(members: dict[str, Member], loss: Loss) -> np.ndarray:
    """Less is expected of a member that errs far more than the best. Its steps would only roughen the gradient."""
    errors = np.array([loss(member.left_out).variance for member in members.values()])
    return np.array([EXPECTED_SHARES[name] for name in members]) / (1 + (errors / errors.min() / _FAR_WORSE) ** 4)


def _choose_scale(bench: Bench, scales: list[Scale], y: np.ndarray, rng: np.random.Generator) -> tuple[Scale, Member]:
    """The refitted trees try every scale at once, and are then the member for the best. A straight line tries too."""
    standard = np.column_stack([scale.standard(y) for scale in scales])
    relevance = relevance_of(bench.with_targets(standard.mean(axis=1, keepdims=True)), rng)
    ridge = LeafRidge(bench, standard, relevance, False, rng)
    its_rows = replace(
        bench, fitted=ridge.rows, assessed=ridge.rows, terms=bench.terms[np.searchsorted(bench.fitted, ridge.rows)]
    )

    def error(index: int) -> float:
        own = slice(index, index + 1)
        tries = ridge.left_out(own), linear(its_rows.with_targets(standard[:, own]), rng).left_out
        return min(scales[index].error(scores[:, 0], y[ridge.rows], ridge.sample.evidence) for scores in tries)

    best = min(range(len(scales)), key=error) if len(scales) > 1 else 0
    return scales[best], ridge.member(slice(best, best + 1))


def _makers(sample: Sample, hopeless: float) -> dict[str, Maker]:
    """The slowest first, so that threads finish together."""
    n_columns, depth = min(sample.n_columns, MOST_COLUMNS_PER_SPLIT), int(np.clip(np.log2(len(sample) / 20), 3, 8))
    rules = Rules(depth, rate=0.1, penalty=2.0, min_leaf=3, column_share=1.0, is_log_loss=False)
    extra_trees = Growth(30, n_columns, 0.7, with_replacement=False, random_thresholds=True, min_split=4)
    best_trees = Growth(40, n_columns, 0.8, with_replacement=False, min_split=max(2, round(len(sample) ** 0.5 / 5)))
    return {
        "bumps": partial(bumps, beliefs=Beliefs(column_spread=float(np.clip(0.17 * len(sample) ** 0.2, 0.35, 0.7)))),
        "boosted": partial(boosted, rules=rules),
        "best_forest": partial(smoothed_forest, growth=best_trees, settings=Settings(), hopeless=hopeless),
        "random_forest": partial(smoothed_forest, growth=extra_trees, settings=Settings(), hopeless=hopeless),
        "linear": linear,
    }
