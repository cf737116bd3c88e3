"""Shallow random trees whose leaf values are fitted all together, beside the additive term.

A smoothed tree is linear in its leaf values, so they can be fitted by ridge regression on the leaves' masses. The trees
are grown without the target, which makes the leave-one-out residuals exact. It amounts to a Gaussian process whose
kernel is the chance that two blurred rows share a leaf.
"""

import numpy as np

from smoothforest.blending.bench import Bench
from smoothforest.blending.member import Member, lone_leaf, shared_bandwidths
from smoothforest.numerics.ridge import PENALTIES, RidgePath, beliefs_from, ridge_path
from smoothforest.smoothing.snapping import snap_thresholds
from smoothforest.smoothing.traversal import SmoothedTrees
from smoothforest.threads import run_tasks
from smoothforest.trees.arrays import Trees
from smoothforest.trees.growing import Growth, grow

_GROWTH = Growth(200, 1, share=0.3, with_replacement=False, random_thresholds=True, max_depth=5)
_BANDWIDTH = 0.45
_MOST_ROWS, _MOST_ROWS_FOR_BOTH_MIXES = 800, 500  # the ridge costs their cube
# Prior variances of the trees, the straight terms and the bends: for interactions, and for nearly linear tables.
_MIXES = np.array([[1.0, 0.5, 0.12], [1.0, 18.0, 1.6]])
_COST_OF_PENALTIES = ((np.log10(PENALTIES) + 1) / 2) ** 2 / 2


class LeafRidge:
    """The ridge regressions of several targets at once, which cost hardly more than one.

    `relevance` is by column, and `targets` are (all rows, anything). Levels are blurred only with `blurs_levels`.
    """

    def __init__(
        self, bench: Bench, targets: np.ndarray, relevance: np.ndarray, blurs_levels: bool, rng: np.random.Generator
    ) -> None:
        within = bench.sample.take(bench.fitted).some_units(_MOST_ROWS, rng)
        self.bench, self.rows = bench, bench.fitted[within]
        self.sample, self.targets = bench.sample.take(self.rows), targets[self.rows]
        self.bandwidths = _BANDWIDTH * (self.sample.is_numeric | blurs_levels)
        self.trees = self._grow(relevance, rng)

        weights = np.maximum(self.sample.weights, 1e-6 * self.sample.weights.max())
        self.weights = weights / weights.sum()
        self.roots = np.sqrt(self.weights)
        self.term_scales = (relevance / relevance.max())[bench.basis.column_of_term, None] ** 0.35
        self.blocks, self.centres = self._features(bench.terms[within].T * self.term_scales)
        self.mixes, self.paths = self._solve()

    def left_out(self, outputs: slice) -> np.ndarray:
        """For `rows`."""
        residuals = np.array([path.residuals[:, :, outputs] for path in self.paths])
        return (
            self.targets[:, outputs] - np.einsum("mp,mpro->ro", self._beliefs(outputs), residuals) / self.roots[:, None]
        )

    def member(self, outputs: slice) -> Member:
        bench, is_bend = self.bench, self.bench.basis.is_bend
        duals = np.einsum("mp,mpro->mro", self._beliefs(outputs), [path.duals[:, :, outputs] for path in self.paths])
        of_blocks = np.einsum("mb,mro->bro", self.mixes, duals)
        solved = [block @ dual.astype(block.dtype) for block, dual in zip(self.blocks, of_blocks, strict=True)]
        intercept = self.weights @ self.targets[:, outputs]
        intercept -= sum(centre.astype(np.float64) @ each for centre, each in zip(self.centres, solved, strict=True))

        value, coefficients = np.zeros((len(self.trees.jump), len(intercept))), np.empty((len(is_bend), len(intercept)))
        value[self.trees.is_leaf], coefficients[~is_bend], coefficients[is_bend] = solved
        trees, coefficients = self.trees._replace(value=value), coefficients * self.term_scales

        scores = np.empty((len(bench.sample), len(intercept)))
        scores[self.rows] = self.left_out(outputs)
        if len(others := np.setdiff1d(bench.assessed, self.rows)):
            of_trees = self._smoothed(trees).evaluate(bench.sample.X[others], bench.threads)[0]
            scores[others] = intercept + of_trees + bench.terms[np.searchsorted(bench.fitted, others)] @ coefficients
        return Member(scores[bench.assessed], intercept, coefficients, trees, self.bandwidths)

    def _grow(self, relevance: np.ndarray, rng: np.random.Generator) -> Trees:
        """On noise, with the more relevant columns drawn more often."""
        chances = np.sqrt(relevance) / np.sqrt(relevance).sum()
        counts = np.round(chances * max(200, 4 * len(chances))).astype(np.int64)
        pool = np.repeat(np.arange(len(chances)), counts * self.sample.is_free)  # fitted leaves are not monotone
        noise = self.sample.with_targets(rng.random((len(self.sample), 1)))
        if not len(pool):
            return lone_leaf(self.sample.level_starts, 1)
        trees = grow(noise, _GROWTH, rng, self.bench.threads, pool).trees
        return snap_thresholds(trees, shared_bandwidths(self.bandwidths, trees.n_trees))

    def _smoothed(self, trees: Trees) -> SmoothedTrees:
        return SmoothedTrees(trees, np.ones(trees.n_trees), shared_bandwidths(self.bandwidths, trees.n_trees))

    def _features(self, terms: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """The leaves, straight terms and bends as (features, rows), centred and weighted; and their centres."""
        is_bend = self.bench.basis.is_bend
        blocks = [
            self._smoothed(self.trees).leaf_masses(self.sample.X, self.bench.threads),
            terms[~is_bend],
            terms[is_bend],
        ]
        centres = [block @ self.weights.astype(block.dtype) for block in blocks]
        for block, centre in zip(blocks, centres, strict=True):
            block -= centre[:, None]
            block *= self.roots.astype(block.dtype)
        return blocks, centres

    def _solve(self) -> tuple[np.ndarray, list[RidgePath]]:
        """For each mix, the blocks' prior variances and the fit at every penalty."""
        threads = self.bench.threads
        halves = run_tasks(lambda half: half.T @ half, np.array_split(self.blocks[0], 2), threads)
        grams = np.array([np.add(*halves, dtype=np.float64), *(block.T @ block for block in self.blocks[1:])])
        traces = np.trace(grams, axis1=1, axis2=2)
        mixes = _MIXES[: 2 if len(self.rows) <= _MOST_ROWS_FOR_BOTH_MIXES else 1] / np.where(
            traces > 1e-9, traces, np.inf
        )
        targets = (self.targets - self.weights @ self.targets) * self.roots[:, None]

        def path_of(mix: np.ndarray) -> RidgePath:
            return ridge_path(np.tensordot(mix, grams, 1), targets, self.roots, self.sample.units)

        return mixes, run_tasks(path_of, list(mixes), threads)

    def _beliefs(self, outputs: slice) -> np.ndarray:
        """(mixes, penalties): how far to believe each."""
        costs = np.logaddexp.reduce([path.costs[:, outputs] for path in self.paths], axis=2)
        return beliefs_from(self.sample.evidence.sum() / 2 * costs + _COST_OF_PENALTIES)
