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
_FEWEST_COARSE = 3  # columns that make a block worth its while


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
    by_lane: np.ndarray  # (WIDTH,) uint32: a column, or its place in the pool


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
    is_small = rules.is_random or node.n_rows <= rules.few_rows
    # Two rows part in one way only, and such nodes are a third of all that split.
    is_pair = node.n_rows == 2 and not (rules.is_random or node.min_leaf_weight) and monotone is None
    wanted = rules.columns_per_split if node.n_rows > 2 else 1
    thresholds = work.block.thresholds if rules.is_random else work.block.x  # of a block's cuts
    best, best_gain, n_drawn, n_tried = Split(NO_COLUMN, 0.0, False), FORBIDDEN, 0, 0
    while n_tried < wanted or (best.column == NO_COLUMN and n_tried < len(tree.pool)):
        if n_tried == n_drawn:
            n_drawn += min(max(wanted - n_drawn, 1), WIDTH)
            _shuffle_forward(tree.pool, n_tried, n_drawn, tree.stream, work.by_lane)
        drawn = tree.pool[n_tried:n_drawn]
        if is_pair:
            one = value_in(columns.X, rows[0], drawn[0], columns.level_starts, tree.positions)
            other = value_in(columns.X, rows[1], drawn[0], columns.level_starts, tree.positions)
            if one < other or one > other:
                return Split(int(np.int64(drawn[0])), min(one, other), False)

        n_coarse, n_ranks = count_coarse(columns.coarse.n_values, drawn)
        is_coarse = n_coarse >= (len(drawn) if is_small else _FEWEST_COARSE) and n_ranks < 3 * node.n_rows
        chosen = drawn[: n_coarse if is_coarse else len(drawn) if is_small else 1]
        n_tried += len(chosen)
        any_blank = _any_of(columns.has_blanks, chosen)
        if is_coarse:
            n_cuts = _list_coarse(rows, chosen, n_ranks, any_blank, columns.coarse.ranks, node, work)
        elif is_small:
            fill_block(work.block.x, rows, chosen, columns, tree.positions)
            if rules.is_random:
                draw_thresholds(work.block, node.n_rows, len(chosen), tree.stream)
            n_cuts = WIDTH if rules.is_random else WIDTH * node.n_rows
            _list_in_block(thresholds, n_cuts, any_blank, work.block.x, work.terms, node, work.cuts)
        else:
            any_blank = look_up_ranks(work.bins.of_row, rows, chosen[0], columns, tree.level_ranks)
            n_cuts = _list_by_rank(columns.n_ranks[chosen[0]], any_blank, work.bins, work.terms, node, work.cuts)

        sides = 1 + any_blank
        gain = score_cuts(work.cuts, n_cuts, sides, node)
        if monotone is not None:
            gain = forbid_disorder(monotone, chosen, work.cuts, n_cuts, sides, node)
        if gain >= 0 and gain > best_gain * TIE:
            by_lane = is_coarse or is_small
            cut, blank_left = first_with_gain(work.cuts, n_cuts, sides, gain, by_lane)
            column = chosen[cut % WIDTH if by_lane else 0]
            if is_coarse:
                rank, gains = cut // WIDTH, work.cuts.gains[np.int64(blank_left)]
                if is_small:  # break ties as in any other block of a small node
                    rank = first_tied_row(work.bins.packed_ranks, node.n_rows, cut % WIDTH, gains, gain)
                value = columns.coarse.values[column, rank]
            elif is_small:
                value = thresholds[cut]
            else:
                row = rows[_first_in_bin(work.bins.of_row, node.n_rows, cut)]
                value = value_in(columns.X, row, column, columns.level_starts, tree.positions)
            best, best_gain = Split(int(np.int64(column)), value, blank_left), gain
    return best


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
def _list_in_block(
    thresholds: np.ndarray, n_cuts: int, any_blank: bool, x: np.ndarray, terms: Terms, node: Node, cuts: Cuts
) -> None:
    if any_blank:
        sum_left_of(fill(load(x, 0, WIDTH), np.inf), x, terms, node, cuts.known, 0)
    for at in range(0, n_cuts, WIDTH):
        sum_left_of(load(thresholds, at, WIDTH), x, terms, node, cuts.left, at)


@inline
def _list_coarse(
    rows: np.ndarray, chosen: np.ndarray, n_ranks: int, any_blank: bool, ranks: np.ndarray, node: Node, work: Workspace
) -> int:
    bins = work.bins
    pack_ranks(bins.packed_ranks, rows, ranks, chosen, work.by_lane)
    sum_by_rank(bins.packed_ranks, len(chosen), n_ranks, work.terms, node, bins.histogram, work.cuts.left)
    if any_blank:
        copy_known(work.cuts, node.n_lines, WIDTH * max(n_ranks - 1, 0), 1)
    return WIDTH * n_ranks


@inline
def _list_by_rank(n_ranks: int, any_blank: bool, bins: Bins, terms: Terms, node: Node, cuts: Cuts) -> int:
    n_bins = close_up_ranks(bins.of_row, node.n_rows, n_ranks, bins.marks) if n_ranks > 2 * node.n_rows else n_ranks
    sum_by_bin(bins.of_row, n_bins, terms, node, bins.histogram, cuts.left)
    if any_blank:  # they fill the last bin
        copy_known(cuts, node.n_lines, max(n_bins - 2, 0), 0)
    return n_bins


@inline
def _first_in_bin(bin_of_row: np.ndarray, n_rows: int, wanted: int) -> int:
    row = 0
    while row < n_rows - 1 and bin_of_row[row] != wanted:
        row += 1
    return row
