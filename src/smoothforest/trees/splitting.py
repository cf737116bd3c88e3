"""Searching the columns for a node's split.

Columns are drawn, their cuts are listed, and the list is scored (`cuts.py`). How cuts are listed depends on the node:

    random thresholds    one cut in each of several columns at once      `blocks.py`
    two rows             the first column in which they differ           here
    a few rows           every cut in several columns at once            `blocks.py`
    coarse columns       every cut in several columns at once, by rank   `coarse.py`
    many rows            every cut in one column, by a histogram         `histograms.py`
"""

from typing import NamedTuple

import numpy as np

from smoothforest.compiled import inline
from smoothforest.lanes import fill, load
from smoothforest.trees.blocks import Block, draw_thresholds, fill_block, sum_left_of
from smoothforest.trees.coarse import count_coarse, first_tied_row, pack_ranks, sum_by_rank
from smoothforest.trees.columns import Columns, value_in
from smoothforest.trees.cuts import FORBIDDEN, TIE, WIDTH, Cuts, Node, Terms, first_with_gain, score_cuts
from smoothforest.trees.histograms import Bins, close_up_ranks, copy_known, look_up_ranks, sum_by_bin
from smoothforest.trees.monotone import Monotone, forbid_disorder
from smoothforest.trees.random_stream import uniform

NO_COLUMN = -1
_RANDOM, _ALL_PAIRS, _COARSE, _HISTOGRAM = range(4)  # the methods of listing cuts
_FEWEST_COARSE, _MOST_RANKS_PER_ROW = 3, 3  # for a block of coarse columns to be worth its while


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


class Workspace(NamedTuple):
    terms: Terms
    cuts: Cuts
    block: Block
    bins: Bins
    picks: np.ndarray  # (WIDTH,) uint32: the places in the pool of the columns being drawn


class Split(NamedTuple):
    column: int  # NO_COLUMN if the node cannot be split
    cut: float  # the left rows' values do not exceed it
    blank_left: bool


@inline
def find_split(
    rows: np.ndarray,
    node: Node,
    columns: Columns,
    rules: Rules,
    tree: TreeState,
    work: Workspace,
    monotone: Monotone | None,
) -> Split:
    """As in scikit-learn, more columns than `columns_per_split` are drawn only while none of them can be split."""
    # Two rows part in one way only, and such nodes are a third of all that split.
    is_pair = node.n_rows == 2 and not (rules.is_random or node.min_leaf_weight) and monotone is None
    wanted = rules.columns_per_split if node.n_rows > 2 else 1
    best, best_gain, n_drawn, n_tried = Split(NO_COLUMN, 0.0, False), FORBIDDEN, 0, 0
    while n_tried < wanted or (best.column == NO_COLUMN and n_tried < len(tree.pool)):
        if n_tried == n_drawn:
            n_drawn += min(max(wanted - n_drawn, 1), WIDTH)
            _shuffle_forward(tree.pool, n_tried, n_drawn, tree.stream, work.picks)
        drawn = tree.pool[n_tried:n_drawn]
        if is_pair:
            one = value_in(columns.X, rows[0], drawn[0], columns.level_starts, tree.positions)
            other = value_in(columns.X, rows[1], drawn[0], columns.level_starts, tree.positions)
            if one < other or one > other:
                return Split(int(np.int64(drawn[0])), min(one, other), False)

        method, width, n_ranks = _choose_method(drawn, node.n_rows, columns.coarse.n_values, rules)
        chosen, n_tried = drawn[:width], n_tried + width
        n_cuts, sides = _list_cuts(method, rows, chosen, n_ranks, node, columns, tree, work)
        gain = score_cuts(work.cuts, n_cuts, sides, node)
        if monotone is not None:
            gain = forbid_disorder(monotone, chosen, work.cuts, n_cuts, sides, node)
        if gain < 0 or gain <= best_gain * TIE:
            continue

        cut, blank_left = first_with_gain(work.cuts, n_cuts, sides, gain, method != _HISTOGRAM)
        column = chosen[0 if method == _HISTOGRAM else cut % WIDTH]
        if method == _HISTOGRAM:
            row = rows[_first_in_bin(work.bins.of_row, node.n_rows, cut)]
            value = value_in(columns.X, row, column, columns.level_starts, tree.positions)
        elif method == _COARSE:
            rank, gains = cut // WIDTH, work.cuts.gains[np.int64(blank_left)]
            if node.n_rows <= rules.few_rows:  # break ties as in any other block of a small node
                rank = first_tied_row(work.bins.packed_ranks, node.n_rows, cut % WIDTH, gains, gain)
            value = columns.coarse.values[column, rank]
        else:
            value = work.block.thresholds[cut] if method == _RANDOM else work.block.x[cut]
        best, best_gain = Split(int(np.int64(column)), value, blank_left), gain
    return best


@inline
def _choose_method(drawn: np.ndarray, n_rows: int, n_values: np.ndarray, rules: Rules) -> tuple[int, int, int]:
    """How to list cuts next, in how many of the drawn columns, and up to which rank if they are coarse."""
    if rules.is_random:
        return _RANDOM, len(drawn), 0
    is_small = n_rows <= rules.few_rows
    n_coarse, n_ranks = count_coarse(n_values, drawn)
    if n_coarse >= (len(drawn) if is_small else _FEWEST_COARSE) and n_ranks < _MOST_RANKS_PER_ROW * n_rows:
        return _COARSE, n_coarse, n_ranks
    if is_small:
        return _ALL_PAIRS, len(drawn), 0
    return _HISTOGRAM, 1, 0


@inline
def _list_cuts(
    method: int,
    rows: np.ndarray,
    chosen: np.ndarray,
    n_ranks: int,
    node: Node,
    columns: Columns,
    tree: TreeState,
    work: Workspace,
) -> tuple[int, int]:
    """Fill the table of sums. Returns the number of cuts, and of the sides on which to try the blanks."""
    terms, cuts, block, bins = work.terms, work.cuts, work.block, work.bins
    any_blank = _any_of(columns.has_blanks, chosen)
    if method == _HISTOGRAM:
        any_blank = look_up_ranks(bins.of_row, rows, chosen[0], columns, tree.level_ranks)
        n_cuts = columns.n_ranks[chosen[0]]
        if n_cuts > 2 * node.n_rows:
            n_cuts = close_up_ranks(bins.of_row, node.n_rows, n_cuts, bins.marks)
        sum_by_bin(bins.of_row, n_cuts, terms, node, bins.histogram, cuts.left)
        if any_blank:  # they fill the last bin
            copy_known(cuts, node.n_lines, max(n_cuts - 2, 0), 0)
    elif method == _COARSE:
        n_cuts = WIDTH * n_ranks
        pack_ranks(bins.packed_ranks, rows, columns.coarse.ranks, chosen, bins.lane_columns)
        sum_by_rank(bins.packed_ranks, len(chosen), n_ranks, terms, node, bins.histogram, cuts.left)
        if any_blank:
            copy_known(cuts, node.n_lines, max(n_cuts - WIDTH, 0), 1)
    else:
        fill_block(block.x, rows, chosen, columns, tree.positions)
        thresholds, n_cuts = block.x, WIDTH * node.n_rows
        if method == _RANDOM:
            draw_thresholds(block, node.n_rows, len(chosen), tree.stream)
            thresholds, n_cuts = block.thresholds, WIDTH
        for at in range(0, n_cuts, WIDTH):
            sum_left_of(load(thresholds, at, WIDTH), block.x, terms, node, cuts.left, at)
        if any_blank:
            sum_left_of(fill(load(thresholds, 0, WIDTH), np.inf), block.x, terms, node, cuts.known, 0)
    return n_cuts, 1 + any_blank


@inline
def _shuffle_forward(pool: np.ndarray, first: int, end: int, stream: np.ndarray, picks: np.ndarray) -> None:
    """Draw columns from `pool[first:]` into `pool[first:end]`."""
    for slot in range(first, end):
        picks[slot - first] = slot + int(uniform(stream) * (len(pool) - slot))
    for slot in range(first, end):  # apart, or each draw would wait for the swap before it
        pick = picks[slot - first]
        pool[slot], pool[pick] = pool[pick], pool[slot]


@inline
def _any_of(flags: np.ndarray, chosen: np.ndarray) -> bool:
    found = False
    for index in range(len(chosen)):
        found |= flags[chosen[index]]
    return found


@inline
def _first_in_bin(bin_of_row: np.ndarray, n_rows: int, wanted: int) -> int:
    row = 0
    while row < n_rows - 1 and bin_of_row[row] != wanted:
        row += 1
    return row
