"""Smoothing a grown forest: its bandwidths and calibration, fitted on left-out rows."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from smoothforest.numerics.calibration import calibrate
from smoothforest.numerics.scales import centre_and_spread
from smoothforest.smoothing.left_out import LeftOutScores
from smoothforest.smoothing.restraint import restrain
from smoothforest.smoothing.search import Problem, search
from smoothforest.smoothing.standard import standardise
from smoothforest.smoothing.traversal import Bandwidths
from smoothforest.tasks.links import Link
from smoothforest.trees.growing import Forest
from smoothforest.trees.sample import Sample, some_rows

BANDWIDTH_MODES = ("shared", "per_feature", "per_tree", "per_tree_feature")
OBJECTIVES = ("ensemble", "tree")
_MOST_ROWS, _MOST_DERIVATIVES = 2000, 2**25
_UNSEARCHED = 0.2  # the bandwidth when no row is left out


@dataclass(frozen=True)
class Settings:
    kernel: str = "gaussian"
    bandwidth: str | np.ndarray = "per_feature"  # a mode, or one per column in standard deviations
    objective: str = "ensemble"
    calibrate: bool = True
    widest: float = 20.0  # in standard deviations
    stands_alone: bool = False  # no blend will weigh the forest again, so it must itself avoid harming its trees

    @property
    def mode(self) -> str:
        return self.bandwidth if isinstance(self.bandwidth, str) else "fixed"

    @property
    def is_per_tree(self) -> bool:
        """Whether each tree has bandwidths of its own."""
        return self.mode.startswith("per_tree")

    @property
    def judges_trees(self) -> bool:
        """Whether the loss is that of single trees, and not of their mean."""
        return self.objective == "tree" and self.mode != "fixed"

    @property
    def needs_pairs(self) -> bool:
        """Whether each tree's value for each row is needed, and not only the rows' means."""
        return self.is_per_tree or self.judges_trees


class Smoothed(NamedTuple):
    """The model is `link(intercept + slope * mean of the smoothed trees)`."""

    bandwidths: Bandwidths
    slope: float
    intercept: np.ndarray
    link: Link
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
    link: Link,
    settings: Settings,
    rng: np.random.Generator,
    threads: int = 1,
    candidates: np.ndarray | None = None,
) -> Smoothed:
    """Smooth a forest whose mean, through `link`, predicts the sample's targets. `candidates` limits the rows used."""
    trees = forest.trees
    standard, X, spread = standardise(trees, sample.X)
    sets = _first_bandwidths(sample, settings, spread)
    rows = _left_out_rows(sample, forest, settings, candidates, rng)
    if len(rows) < 2 or sample.is_constant:
        rows = rows if sample.is_constant else rows[:0]
        bandwidths = Bandwidths(settings.kernel, sets * spread, np.zeros(trees.n_trees, np.int64))
        return Smoothed(bandwidths, 1.0, np.zeros(trees.n_outputs), link, rows, sample.targets[rows])

    origin, unit = link.origin_and_unit(sample.targets)
    scaled = replace(sample, targets=(sample.targets - origin) / unit)
    standard, bags = standard._replace(value=(trees.value - origin) / unit), forest.bags.take(rows, axis=1)
    left_out = LeftOutScores(standard, bags, X[rows], settings.kernel, settings.needs_pairs, threads)
    if settings.mode == "fixed":
        scores = honest = left_out(sets)[0]
    else:
        sets, scores, honest = search(left_out, _search_problem(scaled, rows, link, settings))

    slope, intercept, calibrated_rows = 1.0, np.zeros(trees.n_outputs), rows
    if _needs_restraint(sample, settings):
        pairs = LeftOutScores(standard, bags, X[rows], settings.kernel, True, threads)
        loss = link.loss(scaled.targets[rows], sample.evidence[rows])
        sets, honest, slope, intercept = restrain(
            pairs, sets, scores - honest, loss, sample.units[rows], settings.calibrate
        )
    elif settings.calibrate:
        if settings.judges_trees and sample.labels is None:  # the paper's least squares on (tree, row) pairs
            calibrated_rows, scores = rows[left_out.row_of], left_out(sets)[0]
        slope, intercept = _calibration(scaled, calibrated_rows, scores, link)
        link = link.calibrated
    bandwidths = Bandwidths(settings.kernel, sets * spread, np.arange(trees.n_trees) % len(sets))
    return Smoothed(bandwidths, slope, origin * (1 - slope) + unit * intercept, link, rows, origin + unit * honest)


def _first_bandwidths(sample: Sample, settings: Settings, spread: np.ndarray) -> np.ndarray:
    """(1, columns), in units of `spread`: the user's, or those to keep if there can be no search."""
    sets = np.full((1, sample.n_columns), _UNSEARCHED)
    if settings.mode == "fixed":
        sets[0] = settings.bandwidth * np.where(sample.is_numeric, centre_and_spread(sample.X)[1], 1) / spread
    return sets


def _left_out_rows(
    sample: Sample, forest: Forest, settings: Settings, candidates: np.ndarray | None, rng: np.random.Generator
) -> np.ndarray:
    rows = np.flatnonzero((forest.bags == 0).any(axis=0))
    rows = rows if candidates is None else np.intersect1d(rows, candidates)
    return search_rows(rows, sample.n_columns * (forest.trees.n_trees if settings.needs_pairs else 1), rng)


def _search_problem(sample: Sample, rows: np.ndarray, link: Link, settings: Settings) -> Problem:
    """Where the ensemble is judged, it is calibrated afresh for each set of bandwidths that is tried."""
    calibrates = settings.calibrate and not settings.judges_trees
    return Problem(
        (link.calibrated if calibrates else link).loss(sample.targets[rows], sample.evidence[rows]),
        np.bincount(sample.units, sample.evidence)[sample.units[rows]],
        link.slope_prior if calibrates else None,
        settings.mode.endswith("feature"),
        settings.is_per_tree,
        settings.judges_trees,
        settings.widest,
    )


def _needs_restraint(sample: Sample, settings: Settings) -> bool:
    """Whether bandwidths were searched for a regression forest with categories."""
    is_searched = settings.mode != "fixed"
    return settings.stands_alone and is_searched and sample.labels is None and not sample.is_numeric.all()


def _calibration(sample: Sample, rows: np.ndarray, scores: np.ndarray, link: Link) -> tuple[float, np.ndarray]:
    """The slope and intercept that suit these rows' left-out scores."""
    rows, scores = sample.with_every_class(rows, scores)
    loss = link.calibrated.loss(sample.targets[rows], sample.evidence[rows])
    calibration = calibrate(scores[:, :, None], loss, link.slope_prior)
    return float(calibration.slopes[0]), calibration.intercept
