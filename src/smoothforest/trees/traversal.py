"""Sending rows down trees to their leaves."""

import numpy as np

from smoothforest.compiled import compiled, unrolled
from smoothforest.threads import run_tasks, spans
from smoothforest.trees.arrays import Trees
from smoothforest.trees.splitting import value_in

_BATCH = 256  # (tree, row) pairs under way at once, so that no step waits for the one before
_BLOCK = 2048  # rows that stay in the cache while the trees pass; more where a tree is what fills it
_LEVELS = 3
# The lines of `pairs`: three by pair, and three by place among the pairs that are still moving.
_TREE, _ROW, _LEAF, _MOVING, _MOVING_ROW, _NODE = range(6)
_NO_BAGS, _NO_LEAVES = np.zeros((0, 0), np.uint8), np.zeros((0, 0), np.uint32)
_NO_WEIGHTS, _NO_SUMS = np.zeros(0), np.zeros((0, 0))


def sum_of_trees(
    trees: Trees, weights: np.ndarray, X: np.ndarray, threads: int = 1, bags: np.ndarray | None = None
) -> np.ndarray:
    """The weighted sum of the trees' values, (rows, outputs). With `bags`, a row meets only trees that left it out."""
    sums = np.zeros((len(X), trees.n_outputs))
    _run(trees, weights, X, bags, _NO_LEAVES, sums, threads)
    return sums


def find_leaves(trees: Trees, X: np.ndarray, threads: int = 1, bags: np.ndarray | None = None) -> np.ndarray:
    """The node that each row ends in, (trees, rows). With `bags`, it is 0 for the rows in a tree's bag."""
    leaves = np.zeros((trees.n_trees, len(X)), np.uint32)
    _run(trees, _NO_WEIGHTS, X, bags, leaves, _NO_SUMS, threads)
    return leaves


def _run(
    trees: Trees,
    weights: np.ndarray,
    X: np.ndarray,
    bags: np.ndarray | None,
    leaves: np.ndarray,
    sums: np.ndarray,
    threads: int,
) -> None:
    bags = _NO_BAGS if bags is None else np.ascontiguousarray(bags)

    def traverse(rows: slice) -> None:
        _traverse(trees, weights, X, rows.start, rows.stop, bags, leaves, sums, np.empty((6, _BATCH), np.uint32))

    run_tasks(traverse, spans(len(X), 15 * trees.n_trees, threads), threads)


@unrolled
def _descend(trees: Trees, X: np.ndarray, is_plain: bool, pairs: np.ndarray, n_moving: int) -> None:
    """Step every pair down a few levels without branches, then drop those that have arrived, until none is left."""
    _, jump, feature, threshold, blank_left, _, level_starts, positions = trees
    leaf_of, tree_of, nodes, rows, moving = pairs[_LEAF], pairs[_TREE], pairs[_NODE], pairs[_MOVING_ROW], pairs[_MOVING]
    levels = 2 * _LEVELS
    while n_moving:
        for _ in range(levels):
            if is_plain:
                for index in range(n_moving):
                    node = nodes[index]
                    nodes[index] = node + jump[node] + np.uint32(X[rows[index], feature[node]] > threshold[node])
            else:
                for index in range(n_moving):
                    node = nodes[index]
                    x = value_in(X, rows[index], feature[node], level_starts, positions[tree_of[moving[index]]])
                    goes_right = (x > threshold[node]) | ((x != x) & (not blank_left[node]))
                    nodes[index] = node + jump[node] + np.uint32(goes_right)
        kept = np.uint64(0)
        for index in range(n_moving):
            node, pair = nodes[index], moving[index]
            leaf_of[pair], nodes[kept], rows[kept], moving[kept] = node, node, rows[index], pair
            kept += np.uint64(jump[node] != 0)
        n_moving, levels = int(np.int64(kept)), _LEVELS


@compiled
def _traverse(
    trees: Trees,
    weights: np.ndarray,
    X: np.ndarray,
    first: int,
    end: int,
    bags: np.ndarray,
    leaves: np.ndarray,
    sums: np.ndarray,
    pairs: np.ndarray,
) -> None:
    n_trees = len(trees.starts) - 1
    block_rows = max(_BLOCK, len(trees.jump) // n_trees)
    for block in range(first, end, block_rows):
        block_end = min(block + block_rows, end)
        n_blanks = 0
        for row in range(block, block_end):
            for column in range(X.shape[1]):
                n_blanks += np.isnan(X[row, column])
        tree, row = 0, block
        while tree < n_trees:
            n_pairs = np.uint64(0)
            while tree < n_trees and n_pairs < _BATCH:
                stop, root = min(block_end, row + _BATCH - int(np.int64(n_pairs))), trees.starts[tree]
                for next_row in range(row, stop):
                    pairs[_NODE, n_pairs], pairs[_ROW, n_pairs] = root, next_row
                    pairs[_MOVING_ROW, n_pairs] = next_row
                    pairs[_TREE, n_pairs], pairs[_MOVING, n_pairs] = tree, n_pairs
                    n_pairs += np.uint64(len(bags) == 0 or bags[tree, next_row] == 0)
                tree, row = (tree + 1, block) if stop == block_end else (tree, stop)
            _descend(trees, X, n_blanks == 0 and trees.level_starts[-1] == 0, pairs, np.int64(n_pairs))
            if len(leaves):
                for pair in range(n_pairs):
                    leaves[pairs[_TREE, pair], pairs[_ROW, pair]] = pairs[_LEAF, pair]
            for output in range(sums.shape[1]):
                for pair in range(n_pairs):
                    value = trees.value[pairs[_LEAF, pair], output]
                    sums[pairs[_ROW, pair], output] += weights[pairs[_TREE, pair]] * value
