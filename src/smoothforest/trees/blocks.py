"""Listing cuts in a block of `WIDTH` columns at once, a column to a lane.

    rows of the node     lane 0   lane 1  ...
          0                2.5      7.0
          1                0.5      9.0
          2                1.5      8.0
    thresholds             1.5      8.0       one pass over the rows sums those at or under it, in every lane

A pass has no branches and sorts nothing. Random thresholds need one pass. A small node tries the values of each of its
rows in turn, which lists every cut in rows * rows steps. Cut number k is in lane k % WIDTH.
"""

from typing import Any, NamedTuple

import numpy as np

from smoothforest.compiled import inline
from smoothforest.lanes import fill, larger, load, smaller, store, where
from smoothforest.trees.columns import Columns, value_in
from smoothforest.trees.cuts import PER_SHEET, TARGET, WEIGHT, WIDTH, Node, Terms, has_classes
from smoothforest.trees.random_stream import uniform


class Block(NamedTuple):
    x: np.ndarray  # (rows * WIDTH): the rows' values; NaN in lanes without a column
    shares: np.ndarray  # (WIDTH,): how far along each column's range its random threshold lies
    thresholds: np.ndarray  # (WIDTH,): the random thresholds


def new_block(most_rows: int) -> Block:
    return Block(np.empty(most_rows * WIDTH), np.zeros(WIDTH), np.empty(WIDTH))


@inline
def fill_block(x: np.ndarray, rows: np.ndarray, chosen: np.ndarray, columns: Columns, positions: np.ndarray) -> None:
    blank = fill(load(x, 0, WIDTH), np.nan)
    for row in range(len(rows)):
        store(x, row * WIDTH, blank)
    for lane in range(len(chosen)):
        column = chosen[lane]
        lanes, numbers = x[lane::WIDTH], columns.X[:, column]
        if columns.level_starts[column] == columns.level_starts[column + np.uint32(1)]:
            for row in range(len(rows)):
                lanes[row] = numbers[rows[row]]
        else:
            for row in range(len(rows)):
                lanes[row] = value_in(columns.X, rows[row], column, columns.level_starts, positions)


@inline
def draw_thresholds(block: Block, n_rows: int, width: int, stream: np.ndarray) -> None:
    """One in each lane, uniform from the lowest value to just under the highest."""
    for lane in range(width):
        block.shares[lane] = uniform(stream)
    share = load(block.shares, 0, WIDTH)
    low, high = fill(share, np.inf), fill(share, -np.inf)
    for row in range(n_rows):
        values = load(block.x, row * WIDTH, WIDTH)
        low, high = smaller(values, low), larger(values, high)
    between = low * (1 - share) + high * share
    store(block.thresholds, 0, where(high > between, larger(between, low), low))


@inline
def sum_left_of(thresholds: Any, x: np.ndarray, terms: Terms, node: Node, sums: np.ndarray, at: int) -> None:
    """One pass. The result goes to `sums[:, at : at + WIDTH]`."""
    if has_classes(node):
        _sum_classes_left_of(thresholds, x, terms, node, sums, at)
        return
    count = weight = target = zero = fill(thresholds, 0)
    for row in range(node.n_rows):
        is_left = load(x, row * WIDTH, WIDTH) <= thresholds
        count = count + where(is_left, 1, zero)
        weight = weight + where(is_left, terms.packed[row, WEIGHT], zero)
        target = target + where(is_left, terms.packed[row, TARGET], zero)
    store(sums, at, count)
    store(sums, WEIGHT * sums.shape[1] + at, weight)
    store(sums, TARGET * sums.shape[1] + at, target)


@inline
def _sum_classes_left_of(thresholds: Any, x: np.ndarray, terms: Terms, node: Node, sums: np.ndarray, at: int) -> None:
    room = sums.shape[1]
    count = first = second = third = zero = fill(thresholds, 0)
    for row in range(node.n_rows):
        is_left = load(x, row * WIDTH, WIDTH) <= thresholds
        count = count + where(is_left, 1, zero)
        first = first + where(is_left, terms.packed[row, 1], zero)
        second = second + where(is_left, terms.packed[row, 2], zero)
        third = third + where(is_left, terms.packed[row, 3], zero)
    store(sums, at, count)
    store(sums, WEIGHT * room + at, first + second + third)
    if node.n_lines == TARGET + PER_SHEET:
        store(sums, TARGET * room + at, first)
        store(sums, (TARGET + 1) * room + at, second)
        store(sums, (TARGET + 2) * room + at, third)
        return
    for line in range(TARGET, node.n_lines):  # more classes than the terms tell apart need a second pass
        store(sums, line * room + at, zero)
    for row in range(node.n_rows):
        place = terms.line[row] * room + at
        own = where(load(x, row * WIDTH, WIDTH) <= thresholds, terms.weight[row], zero)
        store(sums, place, load(sums, place, WIDTH) + own)
