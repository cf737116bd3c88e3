"""Searching the columns for a node's split.

Columns are drawn, their cuts are listed, and the list is scored (`cuts.py`). How cuts are listed depends on the node:

    random thresholds    one cut in each of several columns at once      `blocks.py`
    two rows             the first column in which they differ           here
    a few rows           every cut in several columns at once            `blocks.py`
    many rows            every cut in one column, by a histogram         `histograms.py`
"""

from typing import NamedTuple

import numpy as np

from smoothforest.compiled import inline
from smoothforest.lanes import fill, load
from smoothforest.trees.blocks import Block, draw_thresholds, fill_block, sum_left_of
from smoothforest.trees.columns import Columns, value_in
from smoothforest.trees.cuts import FORBIDDEN, TIE, WIDTH, Cuts, Node, Terms, first_with_gain, score_cuts
from smoothforest.trees.histograms import Bins, close_up_ranks, look_up_ranks, sum_by_bin, sum_known
from smoothforest.trees.monotone import Monotone, forbid_disorder
from smoothforest.trees.random_stream import uniform

NO_COLUMN = -1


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
    in_blocks = rules.is_random or node.n_rows <= rules.few_rows
    # Two rows part in one way only, and such nodes are a third of all that split.
    is_pair = node.n_rows == 2 and not (rules.is_random or node.min_leaf_weight) and monotone is None
    wanted = rules.columns_per_split if node.n_rows > 2 else 1
    thresholds = work.block.thresholds if rules.is_random else work.block.x  # of a block's cuts
    best, best_gain, n_drawn = Split(NO_COLUMN, 0.0, False), FORBIDDEN, 0
    while n_drawn < wanted or (best.column == NO_COLUMN and n_drawn < len(tree.pool)):
        width = min(max(wanted - n_drawn, 1), WIDTH) if in_blocks else 1
        _shuffle_forward(tree.pool, n_drawn, width, tree.stream)
        chosen = tree.pool[n_drawn : n_drawn + width]
        n_drawn += width

        if is_pair:
            one = value_in(columns.X, rows[0], chosen[0], columns.level_starts, tree.positions)
            other = value_in(columns.X, rows[1], chosen[0], columns.level_starts, tree.positions)
            if one < other or one > other:
                return Split(int(np.int64(chosen[0])), min(one, other), False)
        if in_blocks:
            fill_block(work.block.x, rows, chosen, columns, tree.positions)
            if rules.is_random:
                draw_thresholds(work.block, node.n_rows, width, tree.stream)
            n_cuts = WIDTH if rules.is_random else WIDTH * node.n_rows
            any_blank = _any_of(columns.has_blanks, chosen)
            _list_in_block(thresholds, n_cuts, any_blank, work.block.x, work.terms, node, work.cuts)
        else:
            any_blank = look_up_ranks(work.bins.of_row, rows, chosen[0], columns, tree.level_ranks)
            n_cuts = _list_by_rank(columns.n_ranks[chosen[0]], any_blank, work.bins, work.terms, node, work.cuts)

        sides = 1 + any_blank
        gain = score_cuts(work.cuts, n_cuts, sides, node)
        if monotone is not None:
            gain = forbid_disorder(monotone, chosen, work.cuts, n_cuts, sides, node)
        if gain >= 0 and gain > best_gain * TIE:
            cut, blank_left = first_with_gain(work.cuts, n_cuts, sides, gain, in_blocks)
            if in_blocks:
                column, value = chosen[cut % WIDTH], thresholds[cut]
            else:
                column, row = chosen[0], rows[_first_in_bin(work.bins.of_row, node.n_rows, cut)]
                value = value_in(columns.X, row, column, columns.level_starts, tree.positions)
            best, best_gain = Split(int(np.int64(column)), value, blank_left), gain
    return best


@inline
def _shuffle_forward(pool: np.ndarray, first: int, count: int, stream: np.ndarray) -> None:
    """Draw `count` columns from `pool[first:]` and move them to its front."""
    for slot in range(first, first + count):
        pick = slot + int(uniform(stream) * (len(pool) - slot))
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
def _list_by_rank(n_ranks: int, any_blank: bool, bins: Bins, terms: Terms, node: Node, cuts: Cuts) -> int:
    n_bins = close_up_ranks(bins.of_row, node.n_rows, n_ranks, bins.marks) if n_ranks > 2 * node.n_rows else n_ranks
    sum_by_bin(bins.of_row, n_bins, terms, node, bins.histogram, cuts.left)
    if any_blank:
        sum_known(cuts, n_bins, node.n_lines)
    return n_bins


@inline
def _first_in_bin(bin_of_row: np.ndarray, n_rows: int, wanted: int) -> int:
    row = 0
    while row < n_rows - 1 and bin_of_row[row] != wanted:
        row += 1
    return row
