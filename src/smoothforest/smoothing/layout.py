"""What the smoothed traversal needs to know about trees beyond their arrays."""

from typing import NamedTuple

import numpy as np

from smoothforest.compiled import compiled
from smoothforest.trees.arrays import BLANKS_ONLY, Trees

LAST_PLACE = 254
_NEAR = 10  # bandwidths: the stretch round a threshold in which a row sends mass to both sides
# The numbers of the ends of intervals: these two, then the threshold of each node, counted from its tree's root.
MINUS_INFINITY, PLUS_INFINITY, FIRST_NODE_END = 0, 1, 2


class Layout(NamedTuple):
    # A split cuts an interval of its column, whose ends are infinite or the thresholds of ancestors.
    below: np.ndarray
    above: np.ndarray
    threshold: np.ndarray  # moved into that interval
    mean: np.ndarray  # (nodes, outputs): of the leaves under a node; what a row gets there when it is pruned
    place: np.ndarray  # uint8: where a leaf lies in its tree, from left to right
    n_leaves: np.ndarray  # under a node
    depth: np.ndarray  # the splits above a node
    rightmost: np.ndarray  # the rightmost leaf under a node
    splits: np.ndarray  # the nodes that split, tree by tree and depth first
    used: np.ndarray  # uint32: the columns that each tree splits on, one tree after another
    used_starts: np.ndarray  # (trees + 1,)


def lay_out(trees: Trees) -> Layout:
    n_nodes = len(trees.jump)
    layout = Layout(
        **{name: np.zeros(n_nodes, np.uint32) for name in ("below", "above", "n_leaves", "depth", "rightmost")},
        **{name: np.empty((n_nodes - trees.n_trees) // 2, np.uint32) for name in ("splits", "used")},
        threshold=trees.threshold.copy(),
        mean=trees.value.copy(),
        place=np.zeros(n_nodes, np.uint8),
        used_starts=np.zeros(trees.n_trees + 1, np.int64),
    )
    low, high = (np.full(trees.n_columns, end, np.uint32) for end in (MINUS_INFINITY, PLUS_INFINITY))
    parent, last_user = np.empty(np.diff(trees.starts).max(), np.int64), np.full(trees.n_columns, -1)
    _lay_out(trees, layout, low, high, parent, last_user)
    return layout


def node_at(end: np.ndarray, root: np.ndarray) -> np.ndarray:
    """The nodes whose thresholds these ends are, in the trees with these roots. An infinite end gives the root."""
    return root + np.maximum(end, FIRST_NODE_END) - FIRST_NODE_END


def share_reached(trees: Trees, layout: Layout, sharpness: np.ndarray) -> np.ndarray:
    """By tree: a rough guess at the share of its splits that a row's mass reaches. `sharpness` is by split.

    A row goes both ways at a split if it is near the threshold, and one way halves what it reaches.
    """
    nodes = layout.splits
    tree, column, threshold = trees.owner[nodes], trees.feature[nodes], layout.threshold[nodes]
    root, is_number = trees.starts[tree], np.abs(threshold) < BLANKS_ONLY
    lowest, highest = np.full(trees.n_columns, np.inf), np.full(trees.n_columns, -np.inf)
    np.minimum.at(lowest, column[is_number], threshold[is_number])
    np.maximum.at(highest, column[is_number], threshold[is_number])

    def threshold_at(end: np.ndarray, outermost: np.ndarray) -> np.ndarray:
        return np.where(end < FIRST_NODE_END, outermost[column], layout.threshold[node_at(end, root)])

    with np.errstate(all="ignore"):
        width = threshold_at(layout.above[nodes], highest) - threshold_at(layout.below[nodes], lowest)
        both_ways = np.nan_to_num(_NEAR / (width * sharpness)).clip(0, 1)
    passing = layout.n_leaves[nodes] / layout.n_leaves[root]  # the share of rows, if leaves hold equally many
    return np.exp(np.bincount(tree, passing * np.log((1 + both_ways) / 2), trees.n_trees))


@compiled
def _lay_out(
    trees: Trees, layout: Layout, low: np.ndarray, high: np.ndarray, parent: np.ndarray, last_user: np.ndarray
) -> None:
    """Walk round each tree from leaf to leaf, keeping the ends of every column's interval in `low` and `high`."""
    n_used = n_splits = 0
    for tree in range(len(trees.starts) - 1):
        root, end = trees.starts[tree], trees.starts[tree + 1]
        jump, feature, threshold = trees.jump[root:end], trees.feature[root:end], layout.threshold[root:end]
        below, above, mean = layout.below[root:end], layout.above[root:end], layout.mean[root:end]
        n_leaves, depth, rightmost = layout.n_leaves[root:end], layout.depth[root:end], layout.rightmost[root:end]
        node, n_tree_leaves = 0, (len(jump) + 1) // 2
        for leaf in range(n_tree_leaves):
            while jump[node]:  # down to the left, as far as it goes
                column, left = feature[node], node + jump[node]
                below[node], above[node], high[column] = low[column], high[column], node + FIRST_NODE_END
                if above[node] >= FIRST_NODE_END:
                    threshold[node] = min(threshold[node], threshold[above[node] - FIRST_NODE_END])
                if below[node] >= FIRST_NODE_END:
                    threshold[node] = max(threshold[node], threshold[below[node] - FIRST_NODE_END])
                if last_user[column] != tree:
                    layout.used[n_used], last_user[column] = column, tree
                    n_used += 1
                parent[left] = parent[left + 1] = node
                depth[left] = depth[left + 1] = depth[node] + 1
                layout.splits[n_splits] = root + node
                node, n_splits = left, n_splits + 1
            layout.place[root + node], n_leaves[node] = leaf * (LAST_PLACE / n_tree_leaves), 1
            rightmost[node] = root + node
            while node:  # up past the splits that are finished, and across to the next right child
                up = parent[node]
                left = up + jump[up]
                if node == left:
                    low[feature[up]], high[feature[up]], node = up + FIRST_NODE_END, above[up], left + 1
                    break
                rightmost[up] = rightmost[node]
                low[feature[up]], n_leaves[up], node = below[up], n_leaves[left] + n_leaves[node], up
                share = n_leaves[left] / n_leaves[up]
                for output in range(mean.shape[1]):
                    mean[up, output] = share * mean[left, output] + (1 - share) * mean[left + 1, output]
        layout.used_starts[tree + 1] = n_used
