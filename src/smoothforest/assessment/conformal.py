"""Fitting a model's intervals or sets to its errors on rows that it did not see."""

import numpy as np
from scipy.special import betainc

from smoothforest.assessment.support import Survey, column_weights, survey
from smoothforest.model.ensemble import Ensemble
from smoothforest.model.intervals import Intervals, Widening
from smoothforest.model.sets import Sets, set_scores
from smoothforest.model.uncertainty import MOST_SCORES, Uncertainty
from smoothforest.numerics.scales import centre_and_spread
from smoothforest.tasks.links import Identity
from smoothforest.tasks.ranges import Bend, Range, bends_for
from smoothforest.tasks.task import Classification, Regression
from smoothforest.trees.growing import Growth, grow
from smoothforest.trees.sample import Sample

_SCALE_TREES, _SCALE_LEAVES = 40, 12
_FEW_SCORES = 200
_SHARE_INSIDE = 0.95
_LEAST_GAIN_OF_A_BEND = 0.03
_MOST_WIDENING = 6  # times the usual error, if that is more than the target's spread


def fit_uncertainty(
    sample: Sample, predictions: np.ndarray, ensemble: Ensemble, rng: np.random.Generator, threads: int = 1
) -> Uncertainty:
    """`predictions` are for the sample's rows, each made without that row's unit."""
    surveyed = survey(sample, column_weights(ensemble, sample.X, rng, threads), _SHARE_INSIDE, rng)
    if isinstance(sample.task, Regression):
        return _fit_intervals(sample, predictions, sample.task.bounds, surveyed, rng)
    assert isinstance(sample.task, Classification)
    scores = set_scores(predictions)[np.arange(len(sample)), sample.labels]
    of_classes = [np.flatnonzero(sample.labels == label) for label in range(len(sample.task.classes))]
    own_scores = tuple(_thinned(scores[rows], sample.units[rows]) for rows in of_classes)
    return Sets(_thinned(scores, sample.units), surveyed.support, sample.task, own_scores)


def _thinned(scores: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Ascending. A unit is one observation, however many rows it has."""
    if not len(scores):
        return np.zeros(0, np.float32)
    sizes = np.bincount(units)
    count = min(int(np.count_nonzero(sizes)), MOST_SCORES)
    levels = np.arange(1, count + 1) / (count + 1)
    return np.quantile(scores, levels, weights=1 / sizes[units], method="inverted_cdf").astype(np.float32)


def _steadied(scores: np.ndarray) -> np.ndarray:
    """Of few scores, one that is low by chance is raised to Harrell and Davis's mean of those around it."""
    if (count := len(scores)) > _FEW_SCORES:
        return scores
    ranks = np.arange(1, count + 1)[:, None]
    shares = np.diff(betainc(ranks, count + 1 - ranks, np.linspace(0, 1, count + 1)))
    return np.maximum.accumulate(np.maximum(scores, (shares @ scores).astype(np.float32)))


def _fit_intervals(
    sample: Sample, predictions: np.ndarray, bounds: Range, surveyed: Survey, rng: np.random.Generator
) -> Intervals:
    y = sample.targets[:, 0]
    bend = _best_bend(y, predictions.clip(*bounds), bounds)
    straight = bend.straighten(y)
    errors = straight - bend.straighten(predictions.clip(*bounds))
    middle = 0.0 if bend.is_straight else np.median(errors)
    typical = max(np.abs(errors - middle).mean(), 1e-12 * np.ptp(straight), 1e-300)
    scale, sizes = _fit_scale(sample, predictions, np.abs(errors - middle) / typical, typical, rng)

    # Far from the data the target may be anything: a row one spread away from the data errs by about the target's.
    spread = max(float(centre_and_spread(straight[:, None])[1][0]) * bool(np.ptp(y)), typical)
    widening = Widening(rate=2 * spread, most=max(1.5 * spread, _MOST_WIDENING * typical))
    if not bend.is_straight:  # on a log-like scale, as much again would give absurd upper ends
        widening = widening._replace(most=max(spread, _MOST_WIDENING * min(typical, 0.25)))
    sizes = widening.applied(sizes, surveyed.support.novelty_at(sample.X, surveyed.distances))
    shift = 0.0 if bend.is_straight else float(np.median(errors / sizes))
    scores = _steadied(_thinned(np.abs(errors / sizes - shift), sample.units))
    return Intervals(scores, surveyed.support, scale, bounds, bend, shift, widening)


def _best_bend(y: np.ndarray, predictions: np.ndarray, bounds: Range) -> Bend:
    """The scale on which intervals of one width have the best interval score in the user's units."""

    def interval_score(bend: Bend, miss: float) -> float:
        centres = bend.straighten(predictions)
        errors = bend.straighten(y) - centres
        middle = 0.0 if bend.is_straight else np.median(errors)
        reach = np.quantile(np.abs(errors - middle), 1 - miss)
        low, high = (bend(centres + middle + side * reach).clip(*bounds) for side in (-1, 1))
        return float(np.mean(high - low + 2 / miss * (np.maximum(low - y, 0) + np.maximum(y - high, 0))))

    def cost(bend: Bend) -> float:
        return (interval_score(bend, 0.1) + interval_score(bend, 0.3)) * (1 - _LEAST_GAIN_OF_A_BEND * bend.is_straight)

    bends = bends_for(y, bounds)
    return bends[0] if len(bends) == 1 else min(bends, key=cost)


def _fit_scale(
    sample: Sample, predictions: np.ndarray, sizes: np.ndarray, typical: float, rng: np.random.Generator
) -> tuple[Ensemble, np.ndarray]:
    """A small forest for the size of the error, trusted as far as it predicts that size out of bag.

    `sizes` are in units of `typical`. The forest's left-out answers for the rows are returned beside it.
    """
    X, level_starts = np.column_stack([sample.X, predictions]), np.append(sample.level_starts, sample.level_starts[-1])
    of_sizes = Sample(X, level_starts, sizes[:, None], sample.weights, sample.units)
    # Errors most often grow with the prediction, so a quarter of the draws are that column.
    pool = np.append(np.arange(sample.n_columns), np.full(sample.n_columns // 3 + 1, sample.n_columns))
    min_split = max(10, 2 * len(sample) // _SCALE_LEAVES)
    growth = Growth(_SCALE_TREES, max(2, len(pool) // 3), 0.5, False, min_split=min_split // 2, min_leaf=4)
    trees, bags = grow(of_sizes, growth, rng, pool=pool)
    forest = Ensemble.mean_of(trees, Identity())

    trusts = np.linspace(0, 0.9, 10)[:, None]
    scales = 1 - trusts + trusts * np.nan_to_num(forest.predict(X, bags=bags), nan=1.0)
    best = (np.log(scales) + sizes / scales).sum(axis=1).argmin()  # the likelihood of Laplace errors
    weights, intercept = forest.weights * trusts[best, 0] * typical, (1 - trusts[best]) * typical
    return Ensemble(trees, weights, intercept, Identity()), scales[best] * typical
