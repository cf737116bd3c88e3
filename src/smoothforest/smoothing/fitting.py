"""Smoothing a grown forest: its bandwidths and calibration, fitted on left-out rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from smoothforest.numerics.calibration import Prior, calibrate
from smoothforest.numerics.losses import Loss
from smoothforest.numerics.scales import centre_and_spread
from smoothforest.smoothing.left_out import LeftOutScores
from smoothforest.smoothing.search import Problem, search
from smoothforest.smoothing.standard import standardise
from smoothforest.smoothing.traversal import Bandwidths
from smoothforest.trees.growing import Forest
from smoothforest.trees.sample import Sample, some_rows

BANDWIDTH_MODES = ("shared", "per_feature", "per_tree", "per_tree_feature")
OBJECTIVES = ("ensemble", "tree")
_MOST_ROWS, _MOST_DERIVATIVES = 2000, 2**25
_UNSEARCHED = 0.2  # the bandwidth when no row is left out

# A slope of 1 leaves scores as they are, and 4 turns a probability near one half into its log odds.
_PRIOR_OF_VALUES = Prior(np.ones(1), np.full((1, 1), 1e-3), most=4.0)
_PRIOR_OF_LOG_ODDS = Prior(np.ones(1), np.ones((1, 1)))
_PRIOR_OF_SHARES = Prior(np.full(1, 4.0), np.full((1, 1), 1 / 25))


@dataclass(frozen=True)
class Settings:
    kernel: str = "gaussian"
    bandwidth: str | np.ndarray = "per_feature"  # a mode, or one per column in standard deviations
    objective: str = "ensemble"
    calibrate: bool = True
    widest: float = 20.0  # in standard deviations


class Smoothed(NamedTuple):
    """The model is `link(intercept + slope * mean of the smoothed trees)`."""

    bandwidths: Bandwidths
    slope: float
    intercept: np.ndarray
    link: str
    rows: np.ndarray  # those that the fit used
    left_out_mean: np.ndarray  # for them, from trees and bandwidths that did not see them

    @property
    def left_out(self) -> np.ndarray:
        """The rows' scores before the link."""
        return self.intercept + self.slope * self.left_out_mean


def search_rows(candidates: np.ndarray, derivatives_each: int, rng: np.random.Generator) -> np.ndarray:
    """The search's cost grows with rows times leaves, so it gets a bounded number of rows."""
    return candidates[some_rows(len(candidates), min(_MOST_ROWS, max(100, _MOST_DERIVATIVES // derivatives_each)), rng)]


def smooth(
    sample: Sample,
    forest: Forest,
    link: str,
    settings: Settings,
    rng: np.random.Generator,
    threads: int = 1,
    candidates: np.ndarray | None = None,
) -> Smoothed:
    """Smooth a forest whose mean, through `link`, predicts the sample's targets. `candidates` limits the rows used."""
    trees, outputs = forest.trees, forest.trees.n_outputs
    mode = settings.bandwidth if isinstance(settings.bandwidth, str) else "fixed"
    per_tree, by_tree = mode.startswith("per_tree"), settings.objective == "tree" and mode != "fixed"
    standard, X, spread = standardise(trees, sample.X)
    sets = np.full((1, sample.n_columns), _UNSEARCHED)
    if mode == "fixed":
        sets[0] = settings.bandwidth * np.where(sample.is_numeric, centre_and_spread(sample.X)[1], 1) / spread

    rows = np.flatnonzero((forest.bags == 0).any(axis=0))
    rows = rows if candidates is None else np.intersect1d(rows, candidates)
    rows = search_rows(rows, sample.n_columns * (trees.n_trees if per_tree or by_tree else 1), rng)
    if len(rows) < 2 or sample.is_constant:
        rows = rows if sample.is_constant else rows[:0]
        bandwidths = Bandwidths(settings.kernel, sets * spread, np.zeros(trees.n_trees, np.int64))
        return Smoothed(bandwidths, 1.0, np.zeros(outputs), link, rows, sample.targets[rows])

    origin, unit = centre_and_spread(sample.targets) if link == "identity" else (np.zeros(outputs), np.ones(outputs))
    standard, bags = standard._replace(value=(trees.value - origin) / unit), forest.bags.take(rows, axis=1)
    left_out = LeftOutScores(standard, bags, X[rows], settings.kernel, per_tree or by_tree, threads)

    final_link = "softmax" if settings.calibrate and link != "identity" else link
    loss = Loss((sample.targets[rows] - origin) / unit, sample.evidence[rows], final_link == "softmax")
    prior = {"identity": _PRIOR_OF_VALUES, "softmax": _PRIOR_OF_LOG_ODDS, "shares": _PRIOR_OF_SHARES}[link]
    if mode == "fixed":
        scores = honest = left_out(sets)[0]
    else:
        inside = settings.calibrate and not by_tree
        unit_evidence = np.bincount(sample.units, sample.evidence)[sample.units[rows]]
        search_loss = loss if inside else loss._replace(is_log_loss=link == "softmax")
        shape = mode.endswith("feature"), per_tree, by_tree
        problem = Problem(search_loss, unit_evidence, prior if inside else None, *shape, settings.widest)
        sets, scores, honest = search(left_out, problem)

    slope, intercept = 1.0, np.zeros(outputs)
    if settings.calibrate:
        if by_tree and link == "identity":  # the paper's least squares on (tree, row) pairs
            scores, pairs = left_out(sets)[0], left_out.row_of
            loss = Loss(loss.targets[pairs], loss.evidence[pairs], False)
        elif len(unassessed := sample.rows_of_other_classes(rows)):  # or their classes would seem never to occur
            scores = np.vstack([scores, np.tile(scores.mean(axis=0), (len(unassessed), 1))])
            both = np.append(rows, unassessed)
            loss = Loss(sample.targets[both], sample.evidence[both], True)
        calibration = calibrate(scores[:, :, None], loss, prior)
        slope, intercept = float(calibration.slopes[0]), calibration.intercept
    bandwidths = Bandwidths(settings.kernel, sets * spread, np.arange(trees.n_trees) % len(sets))
    return Smoothed(
        bandwidths, slope, origin * (1 - slope) + unit * intercept, final_link, rows, origin + unit * honest
    )
