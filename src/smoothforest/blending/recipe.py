"""AutoForest's recipe: warp the columns, fit a few unlike members, and weigh them by their left-out scores."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from smoothforest.blending.forests import best_forest, extra_trees, relevance_of
from smoothforest.blending.logistic import logistic
from smoothforest.blending.member import Member
from smoothforest.blending.refitted import refitted_trees
from smoothforest.blending.weighing import MEMBERS, weigh
from smoothforest.curves.additive import AdditiveBasis
from smoothforest.curves.splines import apply_curves
from smoothforest.curves.warp import fit_warp
from smoothforest.model.ensemble import Ensemble
from smoothforest.numerics.scales import centre_and_spread
from smoothforest.smoothing.fitting import search_rows
from smoothforest.smoothing.traversal import Bandwidths
from smoothforest.tasks.links import Identity, Link, Shares, Softmax
from smoothforest.trees.arrays import join
from smoothforest.trees.sample import Sample

_MOST_RIDGE_ROWS, _MOST_RIDGE_CELLS = 1200, 2_000_000
_FEWEST_UNITS = 4


class Blend(NamedTuple):
    ensemble: Ensemble
    rows: np.ndarray
    left_out: np.ndarray  # those rows' scores
    loss: float  # their mean squared error, from tamed targets, or their Brier score
    shares: dict[str, float]  # of each member in the scores' spread


def blend(sample: Sample, rng: np.random.Generator, threads: int, wanted: tuple[str, ...] = MEMBERS) -> Blend:
    is_regression, raw = sample.labels is None, sample.X
    origin, unit = np.zeros(1), np.ones(1)
    if is_regression:
        targets = _tamed(sample.targets)
        origin, unit = centre_and_spread(targets)
        sample = sample.with_targets((targets - origin) / unit)
    warp = fit_warp(sample)
    basis = AdditiveBasis.of(raw, sample.level_starts, warp)
    sample = replace(sample, X=apply_curves(warp, sample.level_starts, raw).warped)
    assessed, members = _fit_members(sample, raw, basis, wanted, rng, threads)

    left_out = np.stack([member.left_out for member in members.values()], axis=2)
    slopes, intercept = weigh(sample, assessed, left_out, list(members))
    if sample.is_constant and not is_regression:  # the one class is certain, which no finite log odds can say
        slopes, intercept = np.ones(1), np.zeros(sample.targets.shape[1])
    spreads = slopes * np.sqrt(left_out.var(axis=0).sum(axis=0))
    shares = dict(zip(members, (spreads / (spreads.sum() or 1)).tolist(), strict=True))
    link = Identity() if is_regression else Shares() if sample.is_constant else Softmax()
    ensemble = _assemble(list(members.values()), slopes * unit, origin + unit * intercept, basis, link)
    scores = intercept + left_out @ slopes
    with np.errstate(over="ignore"):
        loss = float(sample.task.squared_errors(sample.targets[assessed], link(scores)).mean() * unit[0] ** 2)
    return Blend(ensemble, assessed, origin + unit * scores, loss, shares)


def _tamed(targets: np.ndarray) -> np.ndarray:
    """Pull in the few targets that lie further from all the rest than the rest's whole range."""
    ascending, few = np.sort(targets[:, 0]), int(np.clip(len(targets) // 50, 1, 4))
    if len(targets) < 20 or ascending[few] == ascending[-1 - few]:
        return targets
    low, high = ascending[few], ascending[-1 - few]
    return targets.clip(low - (high - low), high + (high - low))


def _fit_members(
    sample: Sample,
    raw: np.ndarray,
    basis: AdditiveBasis,
    wanted: tuple[str, ...],
    rng: np.random.Generator,
    threads: int,
) -> tuple[np.ndarray, dict[str, Member]]:
    is_regression, n_columns = sample.labels is None, sample.n_columns
    assessed = search_rows(np.arange(len(sample)), n_columns, rng)
    members = {"random_forest": extra_trees(sample, assessed, rng, threads)}
    if sample.is_constant or sample.n_units < _FEWEST_UNITS:
        return assessed, members
    trees = members["random_forest"].trees
    assert trees is not None
    # For classes, choosing columns on the same rows made the left-out scores overconfident, and cost more than it won.
    relevance = relevance_of(trees) if is_regression else np.full(n_columns, 1 / n_columns)
    rows = _ridge_rows(sample, rng), assessed
    if "best_forest" in wanted:
        members["best_forest"] = best_forest(sample, assessed, rng, threads)
    if "refitted" in wanted:
        members["refitted"] = refitted_trees(sample, raw, basis, relevance, rows, rng, threads)
    if "logistic" in wanted and not is_regression:
        members["logistic"] = logistic(sample, raw, basis, rows, rng)
    return assessed, {name: member for name, member in members.items() if name in wanted}


def _ridge_rows(sample: Sample, rng: np.random.Generator) -> np.ndarray:
    """A bounded number of rows, since the ridge costs their cube. Units are taken whole, or thinned if they are few."""
    most = min(_MOST_RIDGE_ROWS, max(100, _MOST_RIDGE_CELLS // sample.n_columns))
    if len(sample) <= most:
        return np.arange(len(sample))
    rows = rng.permutation(len(sample))
    rows = rows[np.argsort(rng.permutation(sample.n_units)[sample.units[rows]], kind="stable")]
    starts = np.flatnonzero(np.diff(sample.units[rows], prepend=-1))
    within_unit = np.arange(len(rows)) - np.repeat(starts, np.diff(starts, append=len(rows)))
    return np.sort(rows[within_unit < max(10, most // sample.n_units)][:most])


def _assemble(
    members: list[Member], slopes: np.ndarray, intercept: np.ndarray, basis: AdditiveBasis, link: Link
) -> Ensemble:
    coefficients = np.zeros((len(basis.is_bend), len(intercept)))
    forests = []
    for member, slope in zip(members, slopes, strict=True):
        intercept = intercept + slope * member.intercept
        if member.coefficients is not None:
            coefficients += slope * member.coefficients
        if member.trees is not None:
            forests.append((member.trees, member.bandwidths, slope))
    trees, sets, weights = zip(*([forest for forest in forests if forest[2] > 0] or forests[:1]), strict=True)
    set_of_tree = np.repeat(np.arange(len(trees)), [each.n_trees for each in trees])
    bandwidths = Bandwidths("gaussian", np.array(sets), set_of_tree)
    return Ensemble(
        join(trees), np.array(weights)[set_of_tree], intercept, link, bandwidths, basis.curves(coefficients)
    )
