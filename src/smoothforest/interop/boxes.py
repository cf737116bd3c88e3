"""Smoothed trees as a weighted sum of boxes, which needs no branch and no division.

Each node stands for the value of one leaf under it. A split passes its own on to one child, and the other child has the
gap between the two. So a tree is its root's value, plus the sum over nodes of the gap times the row's mass in the
node's box. That mass is a product over inputs of F(high end) - F(low end).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from smoothforest.interop.exported import Forest, Outline
from smoothforest.smoothing.layout import FIRST_NODE_END, lay_out, node_at
from smoothforest.trees.arrays import BLANKS_ONLY

_GROUP_SPLITS = 2**14  # trees are taken in groups of about so many splits, which bounds the memory for a row


class Ends(NamedTuple):
    """Distinct ends, the hard ones last. Their numbers follow those of minus and plus infinity."""

    is_hard: np.ndarray
    source: np.ndarray
    blank_left: np.ndarray
    sharpness: np.ndarray
    threshold: np.ndarray


class Boxes(NamedTuple):
    ends: Ends
    intervals: np.ndarray  # (intervals, 2): the low and the high end of each distinct one
    factors: np.ndarray  # (boxes, the most inputs on a path): intervals, and then -1
    gaps: np.ndarray  # (boxes, outputs), times the tree's weight


class _Splits(NamedTuple):
    """Of whole trees, depth first. Splits refer to each other by their number here, and -1 stands for none."""

    source: np.ndarray
    blank_left: np.ndarray
    sharpness: np.ndarray
    threshold: np.ndarray
    below: np.ndarray  # the split at the low end of this one's interval
    above: np.ndarray
    depth: np.ndarray
    children: np.ndarray  # (splits, 2)
    gaps: np.ndarray  # (splits, 2, outputs)

    def between(self, first: int, end: int) -> "_Splits":
        some = _Splits(*(field[first:end] for field in self))
        renumbered = {name: np.maximum(getattr(some, name) - first, -1) for name in ("below", "above", "children")}
        return some._replace(**renumbered)


def as_boxes(forest: Forest, outline: Outline, source: np.ndarray) -> tuple[np.ndarray, Iterator[Boxes]]:
    """The weighted sum of the roots' values, and the boxes of each group. `source` is the input of each split."""
    start, splits = _splits_of(forest, outline, source)
    starts = np.unique(outline.split_starts)
    firsts = starts[np.unique(starts[:-1] // _GROUP_SPLITS, return_index=True)[1]]
    groups = map(splits.between, firsts, np.append(firsts, starts[-1])[1:])
    return start, (_boxes_of(group) for group in groups if group.gaps.any())


def _splits_of(forest: Forest, outline: Outline, source: np.ndarray) -> tuple[np.ndarray, _Splits]:
    trees, weights, bandwidths = forest
    assert bandwidths is not None
    nodes, layout = outline.splits, lay_out(trees)
    tree, children = trees.owner[nodes], (nodes + trees.jump[nodes])[:, None] + [0, 1]
    number = np.where(trees.is_leaf, -1, outline.first_split)
    below, above = (
        np.where(end < FIRST_NODE_END, -1, number[node_at(end, trees.starts[tree])])
        for end in (layout.below[nodes], layout.above[nodes])
    )
    # A leaf with no gap needs no box, so a split's value goes to a leaf where it can.
    heir = np.arange(len(trees.jump))
    heir[nodes] = np.where(trees.is_leaf[children[:, 0]], children[:, 0], children[:, 1])
    for _ in range(outline.depth.bit_length()):
        heir = heir[heir]
    values = trees.value[heir]
    return weights @ values[trees.starts[:-1]], _Splits(
        source=source,
        blank_left=trees.blank_left[nodes],
        sharpness=bandwidths.sharpness[bandwidths.set_of_tree[tree], trees.feature[nodes]],
        threshold=layout.threshold[nodes].clip(-BLANKS_ONLY, BLANKS_ONLY),
        below=below,
        above=above,
        depth=layout.depth[nodes],
        children=number[children],
        gaps=weights[tree, None, None] * (values[children] - values[nodes, None]),
    )


def _boxes_of(splits: _Splits) -> Boxes:
    factors, holds_blanks = _factors(splits)
    gaps = splits.gaps.reshape(len(factors), -1)
    factors, gaps = factors[gaps.any(axis=1)], gaps[gaps.any(axis=1)]
    used = np.unique(factors[factors >= 0])
    split, is_right = np.divmod(used, 2)
    low, high = np.where(is_right, split, splits.below[split]), np.where(is_right, splits.above[split], split)
    # A blank has F = 1 at an end that sends it left, and otherwise 0. It must have 1 or 0 between the two.
    blank_left = np.column_stack([~holds_blanks[used] & (high < 0), holds_blanks[used]])
    ends, of_intervals = _distinct_ends(splits, np.column_stack([low, high]), blank_left)
    intervals, place = np.unique(of_intervals, axis=0, return_inverse=True)
    interval_of = np.full(len(holds_blanks), -1)
    interval_of[used] = place.ravel()
    return Boxes(ends, intervals, interval_of[factors], gaps)


def _factors(splits: _Splits) -> tuple[np.ndarray, np.ndarray]:
    """For each child, numbered 2 * split + side: the children on its path that last narrowed each input, the latest
    last, so that it mostly starts as its parent does. Also whether its own interval holds blanks, with True for -1."""
    count, width = len(splits.source), min(int(splits.depth.max()) + 1, len(np.unique(splits.source)))
    factors, of_split = np.full((2 * count, width), -1), np.full((count, width), -1)
    holds_blanks = np.ones(2 * count + 1, np.bool_)
    for depth in range(splits.depth.max() + 1):
        level = np.flatnonzero(splits.depth == depth)
        inherited = of_split[level]
        is_replaced = (inherited >= 0) & (splits.source[inherited // 2] == splits.source[level, None])
        replaced, kept = np.where(is_replaced, inherited, -1).max(axis=1), np.where(is_replaced, -1, inherited)
        kept = np.take_along_axis(kept, np.argsort(kept < 0, axis=1, kind="stable"), axis=1)
        for side in 0, 1:
            child, below = 2 * level + side, splits.children[level, side]
            factors[child] = kept
            factors[child, (kept >= 0).sum(axis=1)] = child
            holds_blanks[child] = holds_blanks[replaced] & (splits.blank_left[level] == (side == 0))
            of_split[below[below >= 0]] = factors[child[below >= 0]]
    return factors, holds_blanks


def _distinct_ends(splits: _Splits, at: np.ndarray, blank_left: np.ndarray) -> tuple[Ends, np.ndarray]:
    """`at` holds the splits at the low and the high end of some intervals. Returns the numbers of those ends too."""
    is_hard, split = np.isinf(splits.sharpness) | (np.abs(splits.threshold) == BLANKS_ONLY), at[at >= 0]
    fields = is_hard[split], splits.source[split], blank_left[at >= 0], splits.sharpness[split], splits.threshold[split]
    _, first, place = np.unique(np.column_stack(fields), axis=0, return_index=True, return_inverse=True)
    numbers = np.tile([0, 1], (len(at), 1))
    numbers[at >= 0] = 2 + place.ravel()
    return Ends(*(field[first] for field in fields)), numbers
