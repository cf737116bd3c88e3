"""Searching the columns for a node's split."""

from typing import NamedTuple

import numpy as np

from smoothforest.compiled import inline
from smoothforest.lanes import fill, larger, load, smaller, store, where
from smoothforest.trees.cuts import WIDTH, Bins, Node, Workspace, best_cut, close_up_ranks, sum_by_bin, sum_left_of
from smoothforest.trees.random_stream import uniform


class Columns(NamedTuple):
    X: np.ndarray  # (rows, columns)
    ranks: np.ndarray  # (columns, rows) uint32: among a column's distinct values, or the level; blanks last
    n_ranks: np.ndarray  # per column, with one for blanks whether or not there are any
    has_blanks: np.ndarray
    level_starts: np.ndarray


class Rules(NamedTuple):
    columns_per_split: int
    max_depth: int
    min_split: int
    min_leaf: int
    min_leaf_share: float  # of the bag's weight
    is_random: bool
    few_rows: int  # up to here, comparing all pairs of rows beats a histogram


class TreeState(NamedTuple):
    stream: np.ndarray
    pool: np.ndarray  # the columns to draw from, shuffled as they are drawn
    positions: np.ndarray
    level_ranks: np.ndarray  # the order of `positions` within each column


@inline
def value_in(X: np.ndarray, row: int, column: int, level_starts: np.ndarray, positions: np.ndarray) -> float:
    """What a tree compares with its thresholds: the number itself, or the tree's position of the level."""
    x = X[row, column]
    start = level_starts[column]
    if start < level_starts[column + np.uint32(1)] and x == x:
        return float(positions[np.uint64(start + int(x))])
    return x


@inline
def find_split(
    rows: np.ndarray, node: Node, columns: Columns, rules: Rules, tree: TreeState, work: Workspace, bins: Bins
) -> tuple[int, float, bool]:
    """The column (-1 if there is no split), the cut that the left values do not exceed, and whether blanks go left.

    As in scikit-learn, more columns than `columns_per_split` are drawn only while none of them can be split.
    """
    X, ranks, n_ranks, has_blanks, level_starts = columns
    stream, pool, positions, level_ranks = tree
    _, _, _, x, left, known, gains, _ = work
    n_rows, n_lines = node.n_rows, node.n_lines
    in_blocks = rules.is_random or n_rows <= rules.few_rows
    wanted = rules.columns_per_split if n_rows > 2 else 1  # two rows part in one way only
    best_gain, best_column, best_value, best_blank_left = -1.0, -1, 0.0, False
    drawn = 0
    while drawn < wanted or (best_column < 0 and drawn < len(pool)):
        width = min(max(wanted - drawn, 1), WIDTH) if in_blocks else 1
        sides = 1
        for slot in range(drawn, drawn + width):
            pick = slot + int(uniform(stream) * (len(pool) - slot))
            pool[slot], pool[pick] = pool[pick], pool[slot]
            sides = max(sides, 1 + has_blanks[pool[slot]])
        column = pool[drawn]
        bin_of_row = bins.rank

        if n_rows == 2 and not (rules.is_random or node.min_leaf_weight):  # a third of all splits
            one = value_in(X, rows[0], column, level_starts, positions)
            other = value_in(X, rows[1], column, level_starts, positions)
            if one < other or one > other:
                return int(column), min(one, other), False
        if in_blocks:
            blank = fill(load(x, 0, WIDTH), np.nan)
            for row in range(n_rows):
                store(x, row * WIDTH, blank)
            for lane in range(width):
                column = pool[drawn + lane]
                for row in range(n_rows):
                    x[row * WIDTH + lane] = value_in(X, rows[row], column, level_starts, positions)
            if sides > 1:
                sum_left_of(fill(blank, np.inf), work, n_rows, n_lines, known, 0)
            if rules.is_random:
                for lane in range(width):
                    gains[lane] = uniform(stream)
                low, high = fill(blank, np.inf), fill(blank, -np.inf)
                for row in range(n_rows):
                    values = load(x, row * WIDTH, WIDTH)
                    low, high = smaller(values, low), larger(values, high)
                share = load(gains, 0, WIDTH)
                between = low * (1 - share) + high * share
                store(x, n_rows * WIDTH, where(high > between, larger(between, low), low))
            first, n_blocks = (n_rows, 1) if rules.is_random else (0, n_rows)
            for block in range(n_blocks):
                sum_left_of(load(x, (first + block) * WIDTH, WIDTH), work, n_rows, n_lines, left, block * WIDTH)
            n_cuts = n_blocks * WIDTH
        else:
            first, n_cuts = 0, n_ranks[column]
            blank_rank, start = n_cuts - 1, level_starts[column]
            for row in range(n_rows):
                bin_of_row[row] = ranks[column, rows[row]]
            if start < level_starts[column + 1]:
                for row in range(n_rows):
                    if bin_of_row[row] != blank_rank:
                        bin_of_row[row] = level_ranks[start + bin_of_row[row]]
            if sides > 1:
                sides = 1
                for row in range(n_rows):
                    sides = max(sides, 1 + (bin_of_row[row] == blank_rank))
            if n_cuts > 2 * n_rows:
                n_cuts, bin_of_row = close_up_ranks(bins, n_rows, n_cuts), bins.of_row
            sum_by_bin(bin_of_row, work, n_rows, n_lines, bins.histogram, n_cuts)
            if sides > 1:
                for line in range(n_lines):
                    store(known, line * WIDTH, fill(load(known, 0, WIDTH), left[line, max(n_cuts - 2, 0)]))

        gain, cut, blank_left = best_cut(work, n_cuts, sides, node, best_gain, in_blocks)
        if cut >= 0:
            best_gain, best_blank_left = gain, blank_left
            if in_blocks:
                best_column, best_value = int(pool[drawn + (cut & (WIDTH - 1))]), x[first * WIDTH + cut]
            else:
                row = 0
                while row < n_rows - 1 and bin_of_row[row] != cut:
                    row += 1
                best_column, best_value = int(column), value_in(X, rows[row], column, level_starts, positions)
        drawn += width
    return best_column, best_value, best_blank_left
