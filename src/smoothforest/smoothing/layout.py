"""What the smoothed traversal needs to know about trees beyond their arrays."""

from typing import NamedTuple

import numpy as np

from smoothforest.compiled import compiled
from smoothforest.trees.arrays import Trees

LAST_PLACE = 254


class Layout(NamedTuple):
    # A split cuts an interval of its column, whose ends are the thresholds of two ancestors. They are given as
    # 2 + the ancestor's index in the tree; 0 and 1 stand for minus and plus infinity.
    below: np.ndarray
    above: np.ndarray
    threshold: np.ndarray  # moved into that interval
    mean: np.ndarray  # (nodes, outputs): of the leaves under a node; what a row gets there when it is pruned
    place: np.ndarray  # uint8: where a leaf lies in its tree, from left to right
    n_leaves: np.ndarray  # under a node


def lay_out(trees: Trees) -> Layout:
    n_nodes = len(trees.jump)
    below, above, n_leaves = np.zeros((3, n_nodes), np.uint32)
    layout = Layout(below, above, trees.threshold.copy(), trees.value.copy(), np.zeros(n_nodes, np.uint8), n_leaves)
    ends = np.zeros(trees.n_columns, np.uint32), np.ones(trees.n_columns, np.uint32)
    _lay_out(trees, layout, *ends, np.empty(np.diff(trees.starts).max(), np.int64))
    return layout


@compiled
def _lay_out(trees: Trees, layout: Layout, low: np.ndarray, high: np.ndarray, parent: np.ndarray) -> None:
    """Walk round each tree, keeping the ends of every column's interval in `low` and `high`."""
    for tree in range(len(trees.starts) - 1):
        root, end = trees.starts[tree], trees.starts[tree + 1]
        jump, feature, threshold = trees.jump[root:end], trees.feature[root:end], layout.threshold[root:end]
        below, above, mean = layout.below[root:end], layout.above[root:end], layout.mean[root:end]
        n_leaves, node, n_tree_leaves = layout.n_leaves[root:end], 0, (len(jump) + 1) // 2
        for leaf in range(n_tree_leaves):
            while jump[node]:
                column, left = feature[node], node + jump[node]
                below[node], above[node], high[column] = low[column], high[column], node + 2
                if above[node] > 1:
                    threshold[node] = min(threshold[node], threshold[above[node] - 2])
                if below[node] > 1:
                    threshold[node] = max(threshold[node], threshold[below[node] - 2])
                parent[left] = parent[left + 1] = node
                node = left
            layout.place[root + node], n_leaves[node] = leaf * (LAST_PLACE / n_tree_leaves), 1
            while node:
                up = parent[node]
                left = up + jump[up]
                if node == left:
                    low[feature[up]], high[feature[up]], node = up + 2, above[up], left + 1
                    break
                low[feature[up]], n_leaves[up], node = below[up], n_leaves[left] + n_leaves[node], up
                share = n_leaves[left] / n_leaves[up]
                for output in range(mean.shape[1]):
                    mean[up, output] = share * mean[left, output] + (1 - share) * mean[left + 1, output]
