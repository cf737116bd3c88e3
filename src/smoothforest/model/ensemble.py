"""The one formula that every estimator yields.

    scores(x)     = intercept + additive(x) + bumps(x) + repeats(x) + sum of weight * tree(warp(x); bandwidths)
    prediction(x) = link(fade(scores(x)))

Only the trees are always there. Without `bandwidths` they are plain, and without `curves` there is no warp.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from smoothforest.bumps.support import Support
from smoothforest.bumps.term import Bumps
from smoothforest.curves.splines import Curves, apply_curves
from smoothforest.smoothing.traversal import Bandwidths, SmoothedTrees
from smoothforest.tasks.links import Link
from smoothforest.trees.arrays import Trees, join
from smoothforest.trees.traversal import sum_of_trees


class Fade(NamedTuple):
    """Away from the training rows, scores return to a base: base + (scores - base) * exp(-rate * novelty^2)."""

    support: Support
    base: np.ndarray  # (outputs,)
    rate: float

    def kept(self, X: np.ndarray) -> np.ndarray:
        return np.exp(-self.rate * self.support.novelty(X) ** 2)[:, None]

    def scores(self, X: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return self.base + (scores - self.base) * self.kept(X)

    def slopes(self, X: np.ndarray, scores: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        of_fading = (scores - self.base)[:, :, None] * (self.rate * self.support.slopes_of_square(X))[:, None]
        return (slopes - of_fading) * self.kept(X)[:, :, None]


@dataclass(frozen=True, eq=False)
class Ensemble:
    trees: Trees
    weights: np.ndarray  # (trees,)
    intercept: np.ndarray  # (outputs,)
    link: Link
    bandwidths: Bandwidths | None = None
    curves: Curves | None = None
    bumps: Bumps | None = None
    repeats: Trees | None = None  # plain, of weight 1: what repeated inputs say about themselves
    fade: Fade | None = None

    @classmethod
    def mean_of(cls, trees: Trees, link: Link) -> "Ensemble":
        return cls(trees, np.full(trees.n_trees, 1 / trees.n_trees), np.zeros(trees.n_outputs), link)

    @cached_property
    def _smoothed(self) -> SmoothedTrees:
        assert self.bandwidths is not None
        return SmoothedTrees(self.trees, self.weights, self.bandwidths)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_smoothed"}

    def with_one_list_of_trees(self) -> "Ensemble":
        """The same function, with the trees of `repeats` among the others."""
        if self.repeats is None:
            return self
        bandwidths, count = self.bandwidths, self.repeats.n_trees
        if bandwidths is not None:
            sets = np.vstack([bandwidths.sets, np.zeros(self.trees.n_columns)])
            bandwidths = Bandwidths(bandwidths.kernel, sets, np.append(bandwidths.set_of_tree, [len(sets) - 1] * count))
        trees, weights = join([self.trees, self.repeats]), np.append(self.weights, np.ones(count))
        return replace(self, trees=trees, weights=weights, bandwidths=bandwidths, repeats=None)

    def warp(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The trees' inputs, and the intercept plus the additive term."""
        if self.curves is None:
            return X, self.intercept
        warped, additive, _ = apply_curves(self.curves, self.trees.level_starts, X)
        return warped, additive + self.intercept

    def scores(self, X: np.ndarray, threads: int = 1, bags: np.ndarray | None = None) -> np.ndarray:
        """(rows, outputs), before the fade and the link.

        With `bags`, rows are answered as new inputs: the trees that left a row out stand in for all.
        """
        warped, rest = self.warp(X)
        if self.bandwidths is None:
            sums = sum_of_trees(self.trees, self.weights, warped, threads, bags)
        else:
            sums = self._smoothed.evaluate(warped, threads, bags=bags)[0]
        if bags is not None:
            counts = np.count_nonzero(bags == 0, axis=0)[:, None]
            sums *= len(bags) / np.where(counts, counts, np.nan)
        else:
            sums += self._of_repeats(warped, threads)
        sums += rest
        if self.bumps is not None:
            sums += self.bumps.scores(X, warped, threads)
        return sums

    def predict(self, X: np.ndarray, threads: int = 1, bags: np.ndarray | None = None) -> np.ndarray:
        """Values (rows,), or probabilities (rows, classes)."""
        scores = self.scores(X, threads, bags)
        return self.link(scores if self.fade is None else self.fade.scores(X, scores))

    def gradient(self, X: np.ndarray, threads: int = 1) -> np.ndarray:
        """The derivatives of `predict` in the inputs: (rows, columns[, classes]); 0 at blanks and categories."""
        if self.curves is None:
            warped, warp_slopes = X, np.ones_like(X)
            scores, slopes = self._smoothed.evaluate(X, threads, with_gradient=True)
        else:
            warped, additive, of_curves = apply_curves(self.curves, self.trees.level_starts, X, with_slopes=True)
            scores, slopes = self._smoothed.evaluate(warped, threads, with_gradient=True)
            scores, slopes, warp_slopes = (
                scores + additive,
                slopes * of_curves[:, :1] + of_curves[:, 1:],
                of_curves[:, 0],
            )
        scores += self.intercept + self._of_repeats(warped, threads)
        if self.bumps is not None:
            of_bumps, slopes_of_bumps = self.bumps.scores_and_slopes(X, warped, warp_slopes, threads)
            scores, slopes = scores + of_bumps, slopes + slopes_of_bumps
        if self.fade is not None:
            scores, slopes = self.fade.scores(X, scores), self.fade.slopes(X, scores, slopes)
        slopes[:, :, ~self.trees.is_numeric] = 0
        return self.link.gradient(scores, slopes)

    def _of_repeats(self, warped: np.ndarray, threads: int) -> np.ndarray | float:
        if self.repeats is None:
            return 0.0
        return sum_of_trees(self.repeats, np.ones(self.repeats.n_trees), warped, threads)
