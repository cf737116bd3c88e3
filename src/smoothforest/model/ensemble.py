"""The one predictor that every estimator yields.

    prediction(x) = link(intercept + additive(x) + sum over trees of weight * tree(warp(x); bandwidths))

Without `bandwidths` the trees are plain. Without `curves` there is no additive term and no warp.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smoothforest.curves.splines import Curves, apply_curves
from smoothforest.numerics.losses import softmax, softmax_slopes
from smoothforest.smoothing.traversal import Bandwidths, SmoothedTrees
from smoothforest.trees.arrays import Trees
from smoothforest.trees.traversal import sum_of_trees

# "identity" is for regression. With "shares" the scores are probabilities already, and with "softmax" their logarithms
# up to a constant. Two classes have one score, that of the second.
LINKS = ("identity", "shares", "softmax")
LEAST_SHARE = 1e-300


@dataclass(frozen=True, eq=False)
class Ensemble:
    trees: Trees
    weights: np.ndarray  # (trees,)
    intercept: np.ndarray  # (outputs,)
    link: str
    bandwidths: Bandwidths | None = None
    curves: Curves | None = None

    @classmethod
    def mean_of(cls, trees: Trees, link: str) -> "Ensemble":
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
        return apply_link(self.link, self.scores(X, threads, bags))

    def gradient(self, X: np.ndarray, threads: int = 1) -> np.ndarray:
        """The derivatives of `predict` in the inputs: (rows, columns[, classes]); 0 at blanks and categories."""
        curved = None if self.curves is None else apply_curves(self.curves, self.trees.level_starts, X, True)
        scores, slopes = self._smoothed.evaluate(X if curved is None else curved.warped, threads, with_gradient=True)
        if curved is not None:
            scores, slopes = scores + curved.additive, slopes * curved.slopes[:, :1] + curved.slopes[:, 1:]
        slopes[:, :, ~self.trees.is_numeric] = 0
        if self.link == "identity":
            return slopes[:, 0]
        scores += self.intercept
        probabilities = apply_link(self.link, scores)
        if scores.shape[1] == 1:
            is_free = (scores > 0) & (scores < 1)
            rate = probabilities.prod(axis=1, keepdims=True) if self.link == "softmax" else is_free
            return (slopes[:, 0] * rate)[:, :, None] * np.array([-1.0, 1.0])
        if self.link == "shares":  # the softmax of their logarithms
            slopes = slopes / np.where(scores > LEAST_SHARE, scores, np.inf)[:, :, None]
        return softmax_slopes(probabilities, slopes).swapaxes(1, 2)


def apply_link(link: str, scores: np.ndarray) -> np.ndarray:
    if link == "identity":
        return scores[:, 0]
    if scores.shape[1] == 1:
        second = softmax(scores) if link == "softmax" else scores.clip(0, 1)
        return np.concatenate([1 - second, second], axis=1)
    if link == "softmax":
        return softmax(scores)
    shares = np.maximum(scores, LEAST_SHARE)
    return shares / shares.sum(axis=1, keepdims=True)
