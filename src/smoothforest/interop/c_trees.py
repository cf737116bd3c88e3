"""A forest as the tables that trees.c.jinja reads. `slack` is as in c_tables.py."""

from typing import Any

import numpy as np

from smoothforest.interop.exported import Forest, Outline, outline_of
from smoothforest.smoothing.layout import FIRST_NODE_END, Layout, lay_out, node_at
from smoothforest.trees.arrays import BLANKS_ONLY, Trees

Tables = dict[str, np.ndarray]
_MOST_STEPS = 2**14 - 1  # so that the difference of two values is a short too


def forest_part(forest: Forest, slack: float | None) -> dict[str, Any]:
    trees, weights, bandwidths = forest
    outline = outline_of(trees)
    splits = outline.splits
    left = splits + trees.jump[splits]
    fields = {"column": trees.feature[splits], "blank_left": trees.blank_left[splits]}
    tables = {"split_starts": outline.split_starts}
    if trees.positions.size:
        fields["is_category"], tables["positions"] = ~trees.is_numeric[trees.feature[splits]], trees.positions

    leaves = trees.value[outline.leaves]
    if slack is not None:
        leaves, weights = _short_leaves(leaves, weights, trees.owner[outline.leaves], slack)
    if bandwidths is None:
        fields["left_splits"] = outline.n_splits[left]
        thresholds, values = trees.threshold[splits], leaves
    else:
        layout, rightmost = lay_out(trees), leaves[outline.first_leaf + outline.n_splits]
        fields |= _slots(trees, outline, layout)
        thresholds, values = layout.threshold[splits], rightmost[left] - rightmost[left + 1]
        start = weights @ rightmost[trees.starts[:-1]]
        tables |= {"sharpness": bandwidths.sharpness, "set_of_tree": bandwidths.set_of_tree, "start": start}

    real_size = 8 if slack is None else 4
    thresholds = thresholds if slack is None else _single_thresholds(thresholds)
    tables |= _shared("thresholds", thresholds, real_size) | _shared("values", values, real_size)
    return {
        "splits": fields,
        "tables": tables | {"weights": weights},
        "n_trees": trees.n_trees,
        "depth": outline.depth,
        "kernel": bandwidths and bandwidths.kernel,
    }


def _slots(trees: Trees, outline: Outline, layout: Layout) -> Tables:
    """Where each split finds its mass and the ends of its interval, and how many splits to skip if it has no mass."""
    splits, depth = outline.splits, layout.depth.astype(np.int64)
    root, is_right = trees.starts[trees.owner[splits]], np.zeros(len(depth), np.bool_)
    is_right[splits + trees.jump[splits] + 1] = True
    ends = {"below": layout.below[splits], "above": layout.above[splits]}
    return {
        "slot": (2 * depth + is_right)[splits],
        "splits_under": outline.n_splits[splits] - 1,
    } | {
        name: np.where(end < FIRST_NODE_END, end, FIRST_NODE_END + depth[node_at(end, root)])
        for name, end in ends.items()
    }


def _shared(name: str, values: np.ndarray, real_size: int) -> Tables:
    """The table, or where that is smaller its distinct rows and the place of each row among them."""
    distinct, places = np.unique(values, axis=0, return_inverse=True)
    saved = (values.size - distinct.size) * min(values.itemsize, real_size)
    if saved <= len(values) * np.min_scalar_type(len(distinct)).itemsize:
        return {name: values}
    return {name: distinct, f"{name}_places": places}


def _single_thresholds(thresholds: np.ndarray) -> np.ndarray:
    """Floats at which a number as people write it, such as 0.15, goes the way that it does in double precision."""
    most = float(np.finfo(np.float32).max)
    thresholds = np.where(np.abs(thresholds) >= BLANKS_ONLY, np.sign(thresholds) * most, thresholds)
    if np.abs(thresholds).max(initial=0) > most:
        return thresholds  # to be refused with the other numbers that are too large
    nearest = thresholds.astype(np.float32)
    is_over = (nearest.astype(str).astype(np.float64) > thresholds) & (np.abs(thresholds) < most)
    return np.nextafter(nearest, np.float32(-np.inf), out=nearest, where=is_over)


def _short_leaves(
    leaves: np.ndarray, weights: np.ndarray, tree: np.ndarray, slack: float
) -> tuple[np.ndarray, np.ndarray]:
    """If that is accurate enough: 16-bit multiples of a step for each tree, which goes into its weight."""
    largest = np.zeros(len(weights))
    np.maximum.at(largest, tree, np.abs(leaves).max(axis=1))
    steps = largest / _MOST_STEPS
    if np.abs(weights) @ steps / 2 > slack:
        return leaves, weights
    return np.round(leaves / np.where(steps, steps, 1)[tree, None]).astype(np.int16), weights * steps
