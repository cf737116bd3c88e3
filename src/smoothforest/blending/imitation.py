"""A few trees that imitate a whole model.

The target is the model's own scores on jittered rows, so no label is used and none can be overfitted. Trees are chosen
greedily, and then a few bumps for what they miss. Last, leaves, bumps and the additive term are fitted together.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import lsq_linear

from smoothforest.blending.member import shared_bandwidths
from smoothforest.curves.additive import AdditiveBasis
from smoothforest.curves.monotone import made_monotone
from smoothforest.model.ensemble import Ensemble
from smoothforest.numerics.ridge import forward_selection, ridge
from smoothforest.numerics.scales import centre_and_spread
from smoothforest.smoothing.left_out import LeftOutScores
from smoothforest.smoothing.standard import standardise
from smoothforest.smoothing.traversal import Bandwidths, SmoothedTrees
from smoothforest.trees.arrays import Trees
from smoothforest.trees.jitter import jitter
from smoothforest.trees.sample import some_rows
from smoothforest.trees.traversal import find_leaves

_ROWS = 2000
_MOST_CELLS, _MOST_CANDIDATES, _MOST_TERMS, _MOST_LEAVES = 2**24, 2000, 1000, 8000
_SIZE_AVERSION = 0.3  # a tree's gain is divided by its nodes to this power
BUMPS_PER_TREE, _MOST_BUMP_CANDIDATES = 3, 400


class Imitation:
    """What does not depend on the number of trees: the rows, the target, and each candidate's values."""

    def __init__(
        self, model: Ensemble, X: np.ndarray, monotonic: tuple[int, ...] | None, rng: np.random.Generator, threads: int
    ) -> None:
        trees = model.trees
        self.model, self.monotonic, self.threads = model, monotonic, threads
        n_rows = int(np.clip(_MOST_CELLS // max(trees.n_trees * trees.n_outputs, trees.n_columns), 200, _ROWS))
        self.rows = jitter(X, np.resize(rng.permutation(len(X)), n_rows), trees.is_numeric, rng)
        self.warped, rest = model.warp(self.rows)
        scores = model.scores(self.rows, threads)
        self.origin, spread = centre_and_spread(scores - rest)
        self.unit = spread.max()
        self.target = (scores - rest - self.origin) / self.unit
        weights = model.link.sensitivity(scores)
        self.roots = np.sqrt(weights / weights.mean())[:, None]
        self.basis, self.terms = self._additive_terms(X)

        most = min(_MOST_CANDIDATES, max(50, _MOST_CELLS // (n_rows * trees.n_outputs)))
        self.candidates = _take(model, some_rows(trees.n_trees, most, rng))
        self.leaf_origin, spread = centre_and_spread(self.candidates.trees.value[self.candidates.trees.is_leaf])
        self.leaf_unit = spread.max()
        self.values = self._values_by_tree()
        self.gram = self._products_of_trees_and_target()
        self.shapes = None if model.bumps is None else model.bumps.shapes(self.rows, self.warped, _MOST_BUMP_CANDIDATES)

    def with_trees(self, count: int) -> Ensemble:
        chosen, weights = self._choose_trees(count)
        kept = _take(self.candidates, chosen)
        is_refitted, masses = self._refitted_leaves(kept)
        missing = (self.target - np.einsum("rto,t->ro", self.values[:, chosen], weights)) * self.roots
        design, bumps = np.vstack([self.terms, masses]).T * self.roots, kept.bumps
        penalty = 0.05 if kept.bandwidths else 3.0  # a plain leaf is judged on its few rows alone
        if bumps is not None and self.shapes is not None:
            few, stretch = self._choose_bumps(BUMPS_PER_TREE * count, design, missing, penalty), 10 / bumps.mix.sum()
            design = np.column_stack([design, stretch * self.shapes[:, few] * self.roots])
        corrections = self.unit * ridge(design, missing, penalty)
        of_intercept, of_terms, of_leaves, of_bumps = np.split(
            corrections, np.cumsum([1, len(self.terms) - 1, len(masses)])
        )

        value = (kept.trees.value - self.leaf_origin) * (weights * self.unit / self.leaf_unit)[kept.trees.owner, None]
        value[is_refitted] += of_leaves
        if bumps is not None:
            bumps = bumps._replace(centres=bumps.centres[few], heights=np.ascontiguousarray(stretch * of_bumps))
        curves = kept.curves if self.basis is None else self.basis.curves(of_terms)
        if curves is not None and self.monotonic is not None:
            curves = made_monotone(curves, self.monotonic, self.rows)
        intercept = kept.intercept + self.origin + self.terms[0, 0] * of_intercept[0]
        trees = kept.trees._replace(value=value)
        return replace(kept, trees=trees, weights=np.ones(len(chosen)), intercept=intercept, curves=curves, bumps=bumps)

    def _additive_terms(self, X: np.ndarray) -> tuple[AdditiveBasis | None, np.ndarray]:
        """(terms, rows), the first being an intercept that the penalty hardly touches."""
        intercept, curves = np.full((1, len(self.rows)), 100.0), self.model.curves
        basis = None if curves is None else AdditiveBasis.of(X, self.model.trees.level_starts, curves)
        if basis is None or len(basis.is_bend) > _MOST_TERMS:
            return None, intercept
        return basis, np.vstack([intercept, basis.terms(self.rows)])

    def _products_of_trees_and_target(self) -> np.ndarray:
        """Trees are chosen for what the additive term cannot imitate, so that is taken out of all of them first."""
        design, n_rows = self.terms.T * self.roots, len(self.rows)
        flat = (np.concatenate([self.values, self.target[:, None]], axis=1) * self.roots[:, None]).reshape(n_rows, -1)
        flat = (flat - design @ ridge(design, flat, 1.0)).reshape(n_rows, -1, self.target.shape[1])
        return np.tensordot(flat, flat, axes=([0, 2], [0, 2]))

    def _is_constrained(self, trees: Trees) -> np.ndarray:
        """By tree: whether it splits on a constrained column. It then stays monotone only with its own leaves."""
        is_constrained = np.array(self.monotonic or (0,) * trees.n_columns) != 0
        return np.bincount(trees.owner, is_constrained[trees.feature] & ~trees.is_leaf, trees.n_trees) > 0

    def _refitted_leaves(self, kept: Ensemble) -> tuple[np.ndarray, np.ndarray]:
        """A mask of the nodes whose values are corrected, and their masses as (those leaves, rows)."""
        trees = kept.trees
        is_refitted = trees.is_leaf & ~self._is_constrained(trees)[trees.owner]
        if trees.is_leaf.sum() > _MOST_LEAVES or not is_refitted.any():
            return np.zeros_like(is_refitted), np.zeros((0, len(self.rows)))
        bandwidths = kept.bandwidths or shared_bandwidths(np.zeros(trees.n_columns), trees.n_trees)
        masses = SmoothedTrees(trees, np.ones(trees.n_trees), bandwidths).leaf_masses(self.warped, self.threads)
        return is_refitted, masses[is_refitted[trees.is_leaf]]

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
        if self.monotonic is None:
            return chosen, np.linalg.solve(system, along[chosen])
        least, root = (
            np.where(self._is_constrained(self.candidates.trees)[chosen], 0, -np.inf),
            np.linalg.cholesky(system),
        )
        return chosen, lsq_linear(root.T, np.linalg.solve(root, along[chosen]), (least, np.inf), "bvls").x

    def _choose_bumps(self, count: int, design: np.ndarray, missing: np.ndarray, penalty: float) -> np.ndarray:
        """For what the weighted `design` cannot express of the weighted `missing`."""
        assert self.shapes is not None
        both = np.column_stack([missing, self.shapes * self.roots])
        missing, shapes = np.split(both - design @ ridge(design, both, penalty), [missing.shape[1]], axis=1)
        return forward_selection(shapes.T @ shapes, shapes.T @ missing, count, np.ones(shapes.shape[1]))


def _take(model: Ensemble, chosen: np.ndarray) -> Ensemble:
    bandwidths = model.bandwidths
    if bandwidths is not None:
        used, set_of_tree = np.unique(bandwidths.set_of_tree[chosen], return_inverse=True)
        bandwidths = Bandwidths(bandwidths.kernel, bandwidths.sets[used], set_of_tree)
    return replace(model, trees=model.trees.take(chosen), weights=model.weights[chosen], bandwidths=bandwidths)
