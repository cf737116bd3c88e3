"""The compiled loop that builds trees, depth first.

A tree's in-bag rows stand in one list, of which each node owns a span. Splitting a node reorders its span and puts both
children on a stack of nodes that wait:

    order    [ 0 2 3 5 6 8 9 ]    ->    [ 2 5 9 | 0 3 6 8 ]
               node 0                     node 1  node 2
"""

from typing import NamedTuple

import numpy as np

from smoothforest.compiled import compiled, inline
from smoothforest.trees.arrays import BLANKS_ONLY, Trees
from smoothforest.trees.columns import COARSE_RANKS, Columns, value_in
from smoothforest.trees.cuts import TARGET, Node
from smoothforest.trees.monotone import Monotone, bound_children, enter_node, free_root
from smoothforest.trees.node_targets import Classes, Tally, centre_targets, new_classes, tally_classes
from smoothforest.trees.splitting import NO_COLUMN, Rules, Split, TreeState, Workspace, find_split

_WAITING = np.dtype([(name, np.int64) for name in ("node", "first", "end", "depth")])


class Batch(NamedTuple):
    """The trees that one call builds."""

    bags: np.ndarray  # (trees, rows)
    seeds: np.ndarray
    level_ranks: np.ndarray  # (trees, levels)
    pool: np.ndarray  # the columns that each starts with


class Targets(NamedTuple):
    values: np.ndarray  # (rows, outputs)
    weights: np.ndarray
    has_classes: bool  # whether there is an output for each class, rather than one output
    labels: np.ndarray  # (rows,) uint32, read if so


class Scratch(NamedTuple):
    order: np.ndarray  # the tree's in-bag rows
    spare: np.ndarray  # the right child's rows, while they are parted
    x: np.ndarray  # the node's values in the column of its split
    weight: np.ndarray  # by row: its weight times its count in the bag
    waiting: np.ndarray  # the stack
    pool: np.ndarray
    classes: Classes


class _Parting(NamedTuple):
    n_left: int
    left_weight: float
    above: float  # the least value above the cut
    saw_blank: bool


def new_scratch(n_rows: int, outputs: int, pool: np.ndarray) -> Scratch:
    (order, spare), (x, weight) = np.empty((2, n_rows + 1), np.uint32), np.empty((2, n_rows))
    return Scratch(order, spare, x, weight, np.empty(n_rows + 1, _WAITING), pool.copy(), new_classes(outputs))


@compiled
def build_trees(
    batch: Batch,
    targets: Targets,
    columns: Columns,
    rules: Rules,
    scratch: Scratch,
    work: Workspace,
    monotone: Monotone | None,
    out: Trees,
) -> None:
    n_nodes, waiting = 0, scratch.waiting
    for tree in range(len(batch.bags)):
        n_drawn, bag_weight = _start_tree(batch.bags[tree], targets.weights, batch.pool, scratch)
        state = TreeState(batch.seeds[tree:], scratch.pool, out.positions[tree], batch.level_ranks[tree])
        _set_waiting(waiting[0], n_nodes, 0, n_drawn, 0)
        n_nodes, n_waiting = n_nodes + 1, 1
        if monotone is not None:
            free_root(monotone)
        while n_waiting:
            n_waiting -= 1
            top = waiting[n_waiting]
            index, first, end, depth = top.node, top.first, top.end, top.depth
            rows = scratch.order[first:end]

            weight, n_lines, scale = _weigh_node(rows, targets, scratch, work, out.value[index])
            if monotone is not None:
                out.value[index, 0] = enter_node(monotone, n_waiting, out.value[index, 0], scale)
            split = Split(NO_COLUMN, 0.0, False)
            if n_lines > TARGET and depth < rules.max_depth and len(rows) >= max(rules.min_split, 2 * rules.min_leaf):
                node = Node(len(rows), weight, n_lines, rules.min_leaf, rules.min_leaf_share * bag_weight)
                split = find_split(rows, node, columns, rules, state, work, monotone)
            if split.column == NO_COLUMN:
                out.jump[index], out.feature[index], out.threshold[index], out.blank_left[index] = 0, 0, np.inf, True
                continue

            _fetch_values(scratch.x, rows, np.uint32(split.column), columns, state.positions)
            parting = _partition(rows, scratch.x, split, work.terms.weight, scratch.spare)
            left_is_heavier = 2 * parting.left_weight * (1 + 1e-12) >= weight
            out.jump[index], out.feature[index] = n_nodes - index, split.column
            out.threshold[index] = _threshold(split.cut, parting.above, rules.is_random)
            out.blank_left[index] = split.blank_left if parting.saw_blank else left_is_heavier

            if monotone is not None:
                direction = monotone.directions[split.column] * (parting.above < np.inf)
                bound_children(monotone, n_waiting, direction, rows, parting.n_left, scratch.weight, targets.values)
            middle = first + parting.n_left
            _set_waiting(waiting[n_waiting], n_nodes + 1, middle, end, depth + 1)
            _set_waiting(waiting[n_waiting + 1], n_nodes, first, middle, depth + 1)
            n_nodes, n_waiting = n_nodes + 2, n_waiting + 2
        out.starts[tree + 1] = n_nodes


@inline
def _start_tree(bag: np.ndarray, weights: np.ndarray, pool: np.ndarray, scratch: Scratch) -> tuple[int, float]:
    """List the bag's rows, and return their number and weight."""
    for slot in range(len(pool)):
        scratch.pool[slot] = pool[slot]
    n_drawn, total = 0, 0.0
    for row in range(len(bag)):
        scratch.order[n_drawn] = row
        scratch.weight[row] = weight = weights[row] * bag[row]
        n_drawn += bag[row] > 0
        total += weight
    return n_drawn, total


@inline
def _set_waiting(entry: np.record, node: int, first: int, end: int, depth: int) -> None:
    entry.node, entry.first, entry.end, entry.depth = node, first, end, depth


@inline
def _weigh_node(rows: np.ndarray, targets: Targets, scratch: Scratch, work: Workspace, mean: np.ndarray) -> Tally:
    """Fill in the node's mean and its rows' terms."""
    if len(rows) == 1:
        for output in range(len(mean)):
            mean[output] = targets.values[rows[0], output]
        return Tally(0.0, TARGET, 1.0)
    if targets.has_classes:
        centres = work.cuts.centres
        return tally_classes(rows, scratch.weight, targets.labels, work.terms, centres, scratch.classes, mean)
    return centre_targets(rows, scratch.weight, targets.values, work.terms, mean)


@inline
def _fetch_values(x: np.ndarray, rows: np.ndarray, column: int, columns: Columns, positions: np.ndarray) -> None:
    """Ahead of the partition, among whose stores each fetch would wait for the one before."""
    coarse = columns.coarse
    if coarse.n_values[column] <= COARSE_RANKS:  # their ranks are in the cache, and X is not
        for row in range(len(rows)):
            x[row] = coarse.values[column, coarse.ranks[rows[row], column]]
    else:
        for row in range(len(rows)):
            x[row] = value_in(columns.X, rows[row], column, columns.level_starts, positions)


@inline
def _partition(rows: np.ndarray, values: np.ndarray, split: Split, weights: np.ndarray, spare: np.ndarray) -> _Parting:
    """Put the left rows first. Each row is written to both sides, and only one side moves on, so nothing branches."""
    n_left, left_weight, above, n_blanks = np.uint64(0), 0.0, np.inf, 0
    for index in range(len(rows)):
        x, row = values[index], rows[index]
        goes_left = np.uint64(not x > split.cut if split.blank_left else x <= split.cut)
        rows[n_left] = spare[np.uint64(index) - n_left] = row
        n_left += goes_left
        left_weight += weights[index] * np.int64(goes_left)
        above = min(above, x if x > split.cut else np.inf)
        n_blanks += x != x
    right = rows[n_left:]
    for index in range(len(right)):
        right[index] = spare[index]
    return _Parting(int(np.int64(n_left)), left_weight, above, n_blanks > 0)


@inline
def _threshold(cut: float, above: float, is_random: bool) -> float:
    """A best cut moves to a hair above the midpoint, so that a row midway goes left in whatever units the column is."""
    if above == np.inf:
        return BLANKS_ONLY
    middle = cut * (0.5 - 2.0**-31) + above * (0.5 + 2.0**-31)
    return middle if cut <= middle < above and not is_random else cut
