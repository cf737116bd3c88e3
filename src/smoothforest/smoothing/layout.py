"""What the smoothed traversal needs to know about trees beyond their arrays."""

from typing import NamedTuple

import numpy as np

from smoothforest.compiled import compiled
from smoothforest.trees.arrays import Trees

LAST_PLACE = 254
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
    used: np.ndarray  # uint32: the columns that each tree splits on, one tree after another
    used_starts: np.ndarray  # (trees + 1,)


def lay_out(trees: Trees) -> Layout:
    n_nodes = len(trees.jump)
    below, above, n_leaves = np.zeros((3, n_nodes), np.uint32)
    place = np.zeros(n_nodes, np.uint8)
    used, used_starts = np.empty(n_nodes // 2, np.uint32), np.zeros(trees.n_trees + 1, np.int64)
    layout = Layout(below, above, trees.threshold.copy(), trees.value.copy(), place, n_leaves, used, used_starts)
    low, high = (np.full(trees.n_columns, end, np.uint32) for end in (MINUS_INFINITY, PLUS_INFINITY))
    parent, last_user = np.empty(np.diff(trees.starts).max(), np.int64), np.full(trees.n_columns, -1)
    _lay_out(trees, layout, low, high, parent, last_user)
    return layout


@compiled
def _lay_out(
    trees: Trees, layout: Layout, low: np.ndarray, high: np.ndarray, parent: np.ndarray, last_user: np.ndarray
) -> None:
    """Walk round each tree from leaf to leaf, keeping the ends of every column's interval in `low` and `high`."""
    n_used = 0
    for tree in range(len(trees.starts) - 1):
        root, end = trees.starts[tree], trees.starts[tree + 1]
        jump, feature, threshold = trees.jump[root:end], trees.feature[root:end], layout.threshold[root:end]
        below, above, mean = layout.below[root:end], layout.above[root:end], layout.mean[root:end]
        n_leaves, node, n_tree_leaves = layout.n_leaves[root:end], 0, (len(jump) + 1) // 2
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
                node = left
            layout.place[root + node], n_leaves[node] = leaf * (LAST_PLACE / n_tree_leaves), 1
            while node:  # up past the splits that are finished, and across to the next right child
                up = parent[node]
                left = up + jump[up]
                if node == left:
                    low[feature[up]], high[feature[up]], node = up + FIRST_NODE_END, above[up], left + 1
                    break
                low[feature[up]], n_leaves[up], node = below[up], n_leaves[left] + n_leaves[node], up
                share = n_leaves[left] / n_leaves[up]
                for output in range(mean.shape[1]):
                    mean[up, output] = share * mean[left, output] + (1 - share) * mean[left + 1, output]
        layout.used_starts[tree + 1] = n_used
