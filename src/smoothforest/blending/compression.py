"""A few trees that imitate a whole model.

The target is the model's own scores on jittered rows, so no label is used and none can be overfitted. Trees are chosen
greedily, and then a few bumps for what they miss. Last, leaves, bumps and the additive term are fitted together.
"""

from dataclasses import replace

import numpy as np

from smoothforest.curves.additive import AdditiveBasis
from smoothforest.model.ensemble import Ensemble
from smoothforest.numerics.ridge import forward_selection, ridge
from smoothforest.numerics.scales import centre_and_spread
from smoothforest.repeats.term import smallest_form
from smoothforest.smoothing.left_out import LeftOutScores
from smoothforest.smoothing.standard import standardise
from smoothforest.smoothing.traversal import Bandwidths, SmoothedTrees
from smoothforest.tasks.task import Task
from smoothforest.trees.jitter import jitter
from smoothforest.trees.sample import some_rows
from smoothforest.trees.traversal import find_leaves

_ROWS, _CHECK_ROWS = 2000, 500
_MOST_CELLS, _MOST_CANDIDATES, _MOST_TERMS, _MOST_LEAVES = 2**24, 2000, 1000, 8000
_SIZE_AVERSION = 0.3  # a tree's gain is divided by its nodes to this power
_AUTO_COUNTS = (1, 2, 3, 5, 8, 12, 18, 25, 35, 50, 70, 100, 140, 200)
_AUTO_TOLERANCE = 0.01
_BUMPS_PER_TREE, _MOST_BUMP_CANDIDATES = 3, 400


def compress(
    model: Ensemble,
    task: Task,
    X: np.ndarray,
    max_trees: int | str,
    loss: float,
    rng: np.random.Generator,
    threads: int,
) -> Ensemble:
    """`loss` is the model's mean squared error or Brier score on new rows, which "auto" measures its error against."""
    smooth_part = replace(model, repeats=None, fade=None)  # those two are kept, and not imitated
    smaller = _imitate(smooth_part, task, X, max_trees, loss, rng, threads)
    return model if smaller is smooth_part else replace(smaller, repeats=smallest_form(model.repeats), fade=model.fade)


def _imitate(
    model: Ensemble,
    task: Task,
    X: np.ndarray,
    max_trees: int | str,
    loss: float,
    rng: np.random.Generator,
    threads: int,
) -> Ensemble:
    n_bumps = 0 if model.bumps is None else len(model.bumps.centres)
    size = max(model.trees.n_trees, n_bumps / _BUMPS_PER_TREE)
    if not isinstance(max_trees, str):
        return model if max_trees >= size else _Imitation(model, X, rng, threads).with_trees(max_trees)
    imitation = _Imitation(model, X, rng, threads)
    check = jitter(X, rng.integers(len(X), size=_CHECK_ROWS), model.trees.is_numeric, rng)
    expected = task.as_targets(model.predict(check, threads))
    for count in (count for count in _AUTO_COUNTS if count < size):
        smaller = imitation.with_trees(count)
        if task.squared_errors(expected, smaller.predict(check, threads)).mean() <= _AUTO_TOLERANCE * loss:
            return smaller
    return model


class _Imitation:
    def __init__(self, model: Ensemble, X: np.ndarray, rng: np.random.Generator, threads: int) -> None:
        trees = model.trees
        self.model, self.threads = model, threads
        n_rows = int(np.clip(_MOST_CELLS // max(trees.n_trees * trees.n_outputs, trees.n_columns), 200, _ROWS))
        rows = jitter(X, np.resize(rng.permutation(len(X)), n_rows), trees.is_numeric, rng)
        self.warped, rest = model.warp(rows)
        scores = model.scores(rows, threads)
        self.origin, spread = centre_and_spread(scores - rest)
        self.unit = spread.max()
        self.target = (scores - rest - self.origin) / self.unit

        weights = model.link.sensitivity(scores)
        self.roots = np.sqrt(weights / weights.mean())[:, None]
        self.basis, self.terms = None, np.full((1, n_rows), 100.0)  # an intercept that the penalty hardly touches
        if model.curves is not None:
            basis = AdditiveBasis.of(X, trees.level_starts, model.curves)
            if len(basis.is_bend) <= _MOST_TERMS:
                self.basis, self.terms = basis, np.vstack([self.terms, basis.terms(rows)])

        most = min(_MOST_CANDIDATES, max(50, _MOST_CELLS // (n_rows * trees.n_outputs)))
        self.candidates = _take(model, some_rows(trees.n_trees, most, rng))
        self.leaf_origin, spread = centre_and_spread(self.candidates.trees.value[self.candidates.trees.is_leaf])
        self.leaf_unit = spread.max()
        self.values = self._values_by_tree()
        self.shapes = None if model.bumps is None else model.bumps.shapes(rows, self.warped)[:, :_MOST_BUMP_CANDIDATES]

        # Trees are chosen for what the additive term cannot imitate.
        design = self.terms.T * self.roots
        flat = (np.concatenate([self.values, self.target[:, None]], axis=1) * self.roots[:, None]).reshape(n_rows, -1)
        flat = (flat - design @ ridge(design, flat, 1.0)).reshape(n_rows, -1, trees.n_outputs)
        self.gram = np.tensordot(flat, flat, axes=([0, 2], [0, 2]))

    def _values_by_tree(self) -> np.ndarray:
        """(rows, candidates, outputs), at about unit scale."""
        trees, bandwidths = self.candidates.trees, self.candidates.bandwidths
        trees = trees._replace(value=(trees.value - self.leaf_origin) / self.leaf_unit)
        if bandwidths is None:
            return trees.value[find_leaves(trees, self.warped, self.threads).T]
        trees, X, spread = standardise(trees, self.warped)
        scores = LeftOutScores(
            trees, np.zeros((trees.n_trees, len(X)), np.uint8), X, bandwidths.kernel, True, self.threads
        )
        values = np.empty((len(X), trees.n_trees, trees.n_outputs))
        values[scores.row_of, scores.is_pair.nonzero()[0]] = scores(bandwidths.sets[bandwidths.set_of_tree] / spread)[0]
        return values

    def _choose_trees(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The trees and their weights."""
        gram, along = self.gram[:-1, :-1], self.gram[:-1, -1]
        chosen = forward_selection(gram, along[:, None], count, np.diff(self.candidates.trees.starts) ** _SIZE_AVERSION)
        system = gram[np.ix_(chosen, chosen)] + np.diag(1e-6 * gram.diagonal()[chosen] + 1e-12)
        return chosen, np.linalg.solve(system, along[chosen])

    def _choose_bumps(self, count: int, design: np.ndarray, missing: np.ndarray, penalty: float) -> np.ndarray:
        """For what the weighted `design` cannot express of the weighted `missing`."""
        assert self.shapes is not None
        both = np.column_stack([missing, self.shapes * self.roots])
        missing, shapes = np.split(both - design @ ridge(design, both, penalty), [missing.shape[1]], axis=1)
        return forward_selection(shapes.T @ shapes, shapes.T @ missing, count, np.ones(shapes.shape[1]))

    def with_trees(self, count: int) -> Ensemble:
        chosen, weights = self._choose_trees(count)
        kept, features = _take(self.candidates, chosen), self.terms
        trees, ones = kept.trees, np.ones(len(chosen))
        if trees.is_leaf.sum() <= _MOST_LEAVES:
            hard = Bandwidths("gaussian", np.zeros((1, trees.n_columns)), np.zeros(len(chosen), np.int64))
            masses = SmoothedTrees(trees, ones, kept.bandwidths or hard).leaf_masses(self.warped, self.threads)
            features = np.vstack([features, masses])
        missing = self.target - np.einsum("rto,t->ro", self.values[:, chosen], weights)
        penalty = 0.05 if kept.bandwidths else 3.0  # a plain leaf is judged on its few rows alone
        design, missing, bumps, n_features = features.T * self.roots, missing * self.roots, kept.bumps, len(features)
        if bumps is not None and self.shapes is not None:
            few, stretch = self._choose_bumps(_BUMPS_PER_TREE * count, design, missing, penalty), 10 / bumps.mix.sum()
            design = np.column_stack([design, stretch * self.shapes[:, few] * self.roots])
        corrections = self.unit * ridge(design, missing, penalty)
        of_intercept, of_terms, of_leaves, of_bumps = np.split(corrections, [1, len(self.terms), n_features])
        if bumps is not None:
            bumps = bumps._replace(centres=bumps.centres[few], heights=np.ascontiguousarray(stretch * of_bumps))

        value = (trees.value - self.leaf_origin) * (weights * self.unit / self.leaf_unit)[trees.owner, None]
        if len(of_leaves):
            value[trees.is_leaf] += of_leaves
        curves = kept.curves if self.basis is None else self.basis.curves(of_terms)
        intercept = kept.intercept + self.origin + self.terms[0, 0] * of_intercept[0]
        return replace(
            kept, trees=trees._replace(value=value), weights=ones, intercept=intercept, curves=curves, bumps=bumps
        )


def _take(model: Ensemble, chosen: np.ndarray) -> Ensemble:
    bandwidths = model.bandwidths
    if bandwidths is not None:
        used, set_of_tree = np.unique(bandwidths.set_of_tree[chosen], return_inverse=True)
        bandwidths = Bandwidths(bandwidths.kernel, bandwidths.sets[used], set_of_tree)
    return replace(model, trees=model.trees.take(chosen), weights=model.weights[chosen], bandwidths=bandwidths)
