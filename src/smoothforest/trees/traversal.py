"""Sending rows down trees to their leaves."""

import numpy as np

from smoothforest.compiled import inline, kernel
from smoothforest.threads import run_tasks, spans
from smoothforest.trees.arrays import Trees
from smoothforest.trees.splitting import value_in

_BATCH = 256  # (tree, row) pairs under way at once, so that no step waits for the one before
_BLOCK = 2048  # rows that stay in the cache while the trees pass
_NODE, _ROW, _TREE, _MOVING = range(4)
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
        _traverse(trees, weights, X, rows.start, rows.stop, bags, leaves, sums, np.empty((4, _BATCH), np.uint32))

    run_tasks(traverse, spans(len(X), 15 * trees.n_trees, threads), threads)


@inline
def _descend(trees: Trees, X: np.ndarray, is_plain: bool, pairs: np.ndarray, n_moving: int) -> None:
    """Step every pair down one level at a time, without branches, dropping those that have arrived."""
    _, jump, feature, threshold, blank_left, _, level_starts, positions = trees
    node_of, row_of, tree_of, moving = pairs[_NODE], pairs[_ROW], pairs[_TREE], pairs[_MOVING]
    while n_moving:
        kept = np.uint64(0)
        if is_plain:
            for index in range(n_moving):
                pair = moving[index]
                node = node_of[pair]
                child = np.uint32(node + jump[node] + np.uint32(X[row_of[pair], feature[node]] > threshold[node]))
                node_of[pair], moving[kept] = child, pair
                kept += np.uint64(jump[child] != 0)
        else:
            for index in range(n_moving):
                pair = moving[index]
                node = node_of[pair]
                x = value_in(X, row_of[pair], feature[node], level_starts, positions[tree_of[pair]])
                goes_right = (x > threshold[node]) | ((x != x) & (not blank_left[node]))
                child = np.uint32(node + jump[node] + np.uint32(goes_right))
                node_of[pair], moving[kept] = child, pair
                kept += np.uint64(jump[child] != 0)
        n_moving = int(np.int64(kept))


@kernel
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
    for block in range(first, end, _BLOCK):
        block_end = min(block + _BLOCK, end)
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
                    pairs[_TREE, n_pairs], pairs[_MOVING, n_pairs] = tree, n_pairs
                    n_pairs += np.uint64(len(bags) == 0 or bags[tree, next_row] == 0)
                tree, row = (tree + 1, block) if stop == block_end else (tree, stop)
            _descend(trees, X, n_blanks == 0 and trees.level_starts[-1] == 0, pairs, np.int64(n_pairs))
            if len(leaves):
                for pair in range(n_pairs):
                    leaves[pairs[_TREE, pair], pairs[_ROW, pair]] = pairs[_NODE, pair]
            for output in range(sums.shape[1]):
                for pair in range(n_pairs):
                    value = trees.value[pairs[_NODE, pair], output]
                    sums[pairs[_ROW, pair], output] += weights[pairs[_TREE, pair]] * value
