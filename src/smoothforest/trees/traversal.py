"""Sending rows down trees to their leaves.

One row's way down one tree is a chain of loads, each of which waits for the one before. So a batch of (tree, row) pairs
goes down together, a level at a time and without branches: a leaf leads to itself. Every few levels, the pairs that
have arrived are dropped from the batch.
"""

from typing import Any, NamedTuple

import numpy as np

from smoothforest.compiled import compiled, inline, unrolled
from smoothforest.threads import run_tasks, spans
from smoothforest.trees.arrays import Trees
from smoothforest.trees.columns import value_in

_BATCH = 256  # pairs under way at once
_BLOCK = 2048  # rows that stay in the cache while the trees pass; more where a tree is what fills it
_LEVELS = 3  # between two looks at which pairs have arrived
_FEW_CATEGORIES = 16  # columns: more cost more to rewrite for each tree than to look up on the way down
# Stand-ins of the right type for what a call does not use, so that one compiled loop serves every call.
_NO_BAGS, _NO_LEAVES = np.zeros((0, 0), np.uint8), np.zeros((0, 0), np.uint32)
_NO_WEIGHTS, _NO_SUMS = np.zeros(0), np.zeros((0, 0))


class _Output(NamedTuple):
    keeps_leaves: bool  # rather than adding up their values
    leaves: np.ndarray  # (trees, rows)
    weights: np.ndarray  # (trees,)
    sums: np.ndarray  # (rows, outputs)


class _Pairs(NamedTuple):
    tree: np.ndarray
    row: np.ndarray
    leaf: np.ndarray


class _Moving(NamedTuple):
    """The pairs that have not yet arrived."""

    pair: np.ndarray
    row: np.ndarray
    node: np.ndarray


def sum_of_trees(
    trees: Trees, weights: np.ndarray, X: np.ndarray, threads: int = 1, bags: np.ndarray | None = None
) -> np.ndarray:
    """The weighted sum of the trees' values, (rows, outputs). With `bags`, a row meets only trees that left it out."""
    sums = np.zeros((len(X), trees.n_outputs))
    _run(trees, X, bags, threads, _Output(False, _NO_LEAVES, weights, sums))
    return sums


def find_leaves(trees: Trees, X: np.ndarray, threads: int = 1, bags: np.ndarray | None = None) -> np.ndarray:
    """The node that each row ends in, (trees, rows). With `bags`, it is 0 for the rows in a tree's bag."""
    leaves = np.zeros((trees.n_trees, len(X)), np.uint32)
    _run(trees, X, bags, threads, _Output(True, leaves, _NO_WEIGHTS, _NO_SUMS))
    return leaves


def _run(trees: Trees, X: np.ndarray, bags: np.ndarray | None, threads: int, out: _Output) -> None:
    takes_all = bags is None
    bags = _NO_BAGS if bags is None else np.ascontiguousarray(bags)
    # For many rows it pays to write each tree's positions of the levels into a copy, which then holds only numbers.
    rewrites = len(X) >= _BATCH and bool(0 < np.count_nonzero(~trees.is_numeric) <= _FEW_CATEGORIES)
    seen = X.copy() if rewrites else X

    def traverse(rows: slice) -> None:
        room = np.empty((6, _BATCH), np.uint32)
        # Numba is slow to type a named tuple, so `out` goes as its fields.
        _traverse(trees, X, seen, rewrites, rows.start, rows.stop, takes_all, bags, room, *out)

    run_tasks(traverse, spans(len(X), 15 * trees.n_trees, threads), threads)


@compiled
def _traverse(
    trees: Trees,
    X: np.ndarray,
    seen: np.ndarray,
    rewrites: bool,
    first: int,
    end: int,
    takes_all: bool,
    bags: np.ndarray,
    room: np.ndarray,
    *output: Any,
) -> None:
    out = _Output(*output)
    pairs, moving = _Pairs(room[0], room[1], room[2]), _Moving(room[3], room[4], room[5])
    n_trees = len(trees.starts) - 1
    block_rows = max(_BLOCK, len(trees.jump) // n_trees)
    for block in range(first, end, block_rows):
        block_end = min(block + block_rows, end)
        all_numbers = (rewrites or trees.level_starts[-1] == 0) and not _has_blanks(X, block, block_end)
        is_rewritten = rewrites and all_numbers
        tree, next_row = 0, block
        while tree < n_trees:
            if is_rewritten and next_row == block:
                _write_positions(trees, tree, X, block, block_end, seen)
            n_pairs, end_tree = np.uint64(0), tree + 1 if is_rewritten else n_trees
            while tree < end_tree and n_pairs < _BATCH:  # fill a batch, going on from where the last one stopped
                stop, root = min(block_end, next_row + _BATCH - int(np.int64(n_pairs))), trees.starts[tree]
                for row in range(next_row, stop):
                    pairs.tree[n_pairs], pairs.row[n_pairs] = tree, row
                    moving.pair[n_pairs], moving.row[n_pairs], moving.node[n_pairs] = n_pairs, row, root
                    n_pairs += np.uint64(takes_all or bags[tree, row] == 0)
                tree, next_row = (tree + 1, block) if stop == block_end else (tree, stop)
            _descend(trees, seen, all_numbers, pairs, moving, np.int64(n_pairs))
            _hand_over(pairs, np.int64(n_pairs), trees.value, out)


@inline
def _write_positions(trees: Trees, tree: int, X: np.ndarray, first: int, end: int, seen: np.ndarray) -> None:
    """For rows without blanks."""
    for column in range(X.shape[1]):
        positions = trees.positions[tree, trees.level_starts[column] : trees.level_starts[column + 1]]
        if len(positions):
            levels, written = X[first:end, column], seen[first:end, column]
            for row in range(len(levels)):
                written[row] = positions[np.uint32(levels[row])]


@inline
def _has_blanks(X: np.ndarray, first: int, end: int) -> bool:
    n_blanks = 0
    for row in range(first, end):
        for column in range(X.shape[1]):
            n_blanks += np.isnan(X[row, column])
    return n_blanks > 0


@unrolled
def _descend(trees: Trees, X: np.ndarray, all_numbers: bool, pairs: _Pairs, moving: _Moving, n_moving: int) -> None:
    """Fill in `pairs.leaf`."""
    jump, feature, threshold, nodes, rows = trees.jump, trees.feature, trees.threshold, moving.node, moving.row
    levels = 2 * _LEVELS
    while n_moving:
        for _ in range(levels):
            if all_numbers:
                for index in range(n_moving):
                    node = nodes[index]
                    nodes[index] = node + jump[node] + np.uint32(X[rows[index], feature[node]] > threshold[node])
            else:
                for index in range(n_moving):
                    node, positions = nodes[index], trees.positions[pairs.tree[moving.pair[index]]]
                    x = value_in(X, rows[index], feature[node], trees.level_starts, positions)
                    goes_right = (x > threshold[node]) | ((x != x) & (not trees.blank_left[node]))
                    nodes[index] = node + jump[node] + np.uint32(goes_right)
        kept = np.uint64(0)
        for index in range(n_moving):
            node, pair = nodes[index], moving.pair[index]
            pairs.leaf[pair] = node
            nodes[kept], rows[kept], moving.pair[kept] = node, rows[index], pair
            kept += np.uint64(jump[node] != 0)
        n_moving, levels = int(np.int64(kept)), _LEVELS


@inline
def _hand_over(pairs: _Pairs, n_pairs: int, values: np.ndarray, out: _Output) -> None:
    if out.keeps_leaves:
        for pair in range(n_pairs):
            out.leaves[pairs.tree[pair], pairs.row[pair]] = pairs.leaf[pair]
    else:
        for output in range(values.shape[1]):
            for pair in range(n_pairs):
                out.sums[pairs.row[pair], output] += out.weights[pairs.tree[pair]] * values[pairs.leaf[pair], output]
