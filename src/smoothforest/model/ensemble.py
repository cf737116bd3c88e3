"""The one predictor that every estimator yields.

    prediction(x) = link(intercept + additive(x) + sum over trees of weight * tree(warp(x); bandwidths))

Without `bandwidths` the trees are plain. Without `curves` there is no additive term and no warp.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smoothforest.curves.splines import Curves, apply_curves
from smoothforest.smoothing.traversal import Bandwidths, SmoothedTrees
from smoothforest.tasks.links import Link
from smoothforest.trees.arrays import Trees
from smoothforest.trees.traversal import sum_of_trees


@dataclass(frozen=True, eq=False)
class Ensemble:
    trees: Trees
    weights: np.ndarray  # (trees,)
    intercept: np.ndarray  # (outputs,)
    link: Link
    bandwidths: Bandwidths | None = None
    curves: Curves | None = None

    @classmethod
    def mean_of(cls, trees: Trees, link: Link) -> "Ensemble":
        return cls(trees, np.full(trees.n_trees, 1 / trees.n_trees), np.zeros(trees.n_outputs), link)

    @cached_property
    def _smoothed(self) -> SmoothedTrees:
        assert self.bandwidths is not None
        return SmoothedTrees(self.trees, self.weights, self.bandwidths)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_smoothed"}

    def warp(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The trees' inputs, and the part of the scores that is not theirs."""
        if self.curves is None:
            return X, self.intercept
        warped, additive, _ = apply_curves(self.curves, self.trees.level_starts, X)
        return warped, additive + self.intercept

    def scores(self, X: np.ndarray, threads: int = 1, bags: np.ndarray | None = None) -> np.ndarray:
        """(rows, outputs), before the link. With `bags`, the trees that left a row out stand in for all."""
        warped, rest = self.warp(X)
        if self.bandwidths is None:
            sums = sum_of_trees(self.trees, self.weights, warped, threads, bags)
        else:
            sums = self._smoothed.evaluate(warped, threads, bags=bags)[0]
        if bags is not None:
            counts = np.count_nonzero(bags == 0, axis=0)[:, None]
            sums *= len(bags) / np.where(counts, counts, np.nan)
        sums += rest
        return sums

    def predict(self, X: np.ndarray, threads: int = 1, bags: np.ndarray | None = None) -> np.ndarray:
        """Values (rows,), or probabilities (rows, classes)."""
        return self.link(self.scores(X, threads, bags))

    def gradient(self, X: np.ndarray, threads: int = 1) -> np.ndarray:
        """The derivatives of `predict` in the inputs: (rows, columns[, classes]); 0 at blanks and categories."""
        curved = None if self.curves is None else apply_curves(self.curves, self.trees.level_starts, X, True)
        scores, slopes = self._smoothed.evaluate(X if curved is None else curved.warped, threads, with_gradient=True)
        if curved is not None:
            scores, slopes = scores + curved.additive, slopes * curved.slopes[:, :1] + curved.slopes[:, 1:]
        slopes[:, :, ~self.trees.is_numeric] = 0
        return self.link.gradient(scores + self.intercept, slopes)
