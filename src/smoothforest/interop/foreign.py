"""Another library's model as ours: what the readers of forests and of boosted models have in common."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from smoothforest.model.ensemble import Ensemble
from smoothforest.trees.arrays import BLANKS_ONLY, Trees, from_level_order, level_order, starts_of
from smoothforest.trees.traversal import find_leaves

HAS_CATEGORIES = "it has categorical splits. Fit it on one-hot or ordinal columns instead"


class LinkedTree(NamedTuple):
    """One tree, node by node, with the root first. A row goes left if its float64 value is `<= threshold`."""

    left: np.ndarray  # negative at a leaf
    right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    blank_left: np.ndarray
    value: np.ndarray  # (nodes, outputs)
    n_rows: np.ndarray  # the training rows that reached the node


def touches_nothing(threshold: np.ndarray) -> np.ndarray:
    return np.full_like(threshold, np.nan)


class Foreign(NamedTuple):
    ensemble: Ensemble  # a mean of plain trees
    leaf_counts: np.ndarray
    classes: np.ndarray | None
    names: Sequence[str] | None
    predict: Callable[[Any], np.ndarray]  # the original's values or probabilities
    # For each threshold, the training value that it touches; NaN where it lies midway between two.
    touched: Callable[[np.ndarray], np.ndarray] = touches_nothing

    def grew_on(self, X: np.ndarray, bags: np.ndarray) -> bool:
        """Whether the rows in each tree's bag fill its leaves exactly as the training rows did."""
        trees = self.ensemble.trees
        counts = np.bincount(find_leaves(trees, X)[bags > 0], minlength=len(trees.jump))
        return np.array_equal(counts[trees.is_leaf], self.leaf_counts)

    def centred_thresholds(self, X: np.ndarray) -> np.ndarray:
        """Thresholds that send the rows of X the same way, but keep clear of the values of columns that have ties.

        A kernel of any width sends half of a row that touches a cut to the wrong side. Such a cut moves halfway to the
        next known value on its other side.
        """
        trees = self.ensemble.trees
        thresholds, touched = trees.threshold.copy(), self.touched(trees.threshold)
        for column in np.unique(trees.feature[np.isfinite(touched)]):
            values = X[~np.isnan(X[:, column]), column]
            if len(np.unique(values)) == len(values):
                continue
            splits = np.flatnonzero((trees.feature == column) & ~trees.is_leaf)
            moves = np.isfinite(touched[splits])
            known = np.unique(np.concatenate([values, np.where(moves, touched[splits], thresholds[splits])]))
            known = np.concatenate([known[:1] - 1, known, known[-1:] + 1])
            above = np.searchsorted(known, thresholds[splits[moves]], "right").clip(1, len(known) - 1)
            thresholds[splits[moves]] = known[above - 1] / 2 + known[above] / 2
        return thresholds


def refusal(fitted: Any, cause: str) -> ValueError:
    return ValueError(f"Cannot import this {type(fitted).__name__}: {cause}.")


def assemble(linked: Sequence[LinkedTree], n_columns: int) -> tuple[Trees, np.ndarray]:
    """The trees over numeric columns, and the counts of their leaves."""
    starts = starts_of([len(tree.left) for tree in linked])
    nodes = LinkedTree(*map(np.concatenate, zip(*linked, strict=True)))
    root, is_leaf = np.repeat(starts[:-1], np.diff(starts)), nodes.left < 0
    sizes, order = level_order(starts[:-1], is_leaf, root + nodes.left, root + nodes.right)
    splits, leaves = order[~is_leaf[order]], order[is_leaf[order]]
    trees = from_level_order(
        sizes,
        is_leaf[order],
        feature=nodes.feature[splits],
        threshold=nodes.threshold[splits].clip(-BLANKS_ONLY, BLANKS_ONLY),
        blank_left=nodes.blank_left[splits],
        value=nodes.value[leaves],
        level_starts=np.zeros(n_columns + 1, np.int64),
        positions=np.zeros((len(linked), 0), np.float32),
    )
    return trees, nodes.n_rows[leaves]


def float32_cut(threshold: np.ndarray) -> np.ndarray:
    """The largest float64 x for which `float32(x) <= threshold`."""
    with np.errstate(over="ignore", invalid="ignore"):
        nearest = threshold.astype(np.float32)
        below = np.where(nearest > threshold, np.nextafter(nearest, -np.inf), nearest)
        halfway = (below.astype(np.float64) + np.nextafter(below, np.inf)) / 2
        return np.where(halfway.astype(np.float32) == below, halfway, np.nextafter(halfway, -np.inf))
