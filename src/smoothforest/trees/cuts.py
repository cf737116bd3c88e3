"""Scoring the cuts that a node could make, and choosing the best.

However cuts are listed (see `splitting.py`), the listing fills one table of sums over the rows left of each:

                  cut 0   cut 1   cut 2  ...
    COUNT           1       3       4           rows
    WEIGHT         0.5     2.0     2.5          their weight
    TARGET         ...                          weight * target; with many classes, a line for each class in the node

The table is then scored `WIDTH` cuts at a time. The fall in squared error (or in Gini impurity, for class indicators)
is proportional to

    gain = |sum of weight * (target - node's mean) on the left|^2 / (weight on the left * weight on the right)

A single output is centred row by row. With many classes a row adds only to its own class's line, and the sums are
centred afterwards, so that a row costs the same however many classes there are.
"""

from typing import Any, NamedTuple

import numpy as np

from smoothforest.compiled import inline
from smoothforest.lanes import fill, highest, larger, load, lowest, smaller, store, where

WIDTH = 8
COUNT, WEIGHT, TARGET = 0, 1, 2  # the lines of a table of sums
TERMS, PER_SHEET = 4, 3  # the numbers that a row adds, and the classes that they can stand for
FORBIDDEN = -1.0  # the gain of a cut that breaks a rule
# Gains this close are a tie, and the first wins. Otherwise rounding would decide, and so the target's units would.
TIE = 1 + 1e-10
_NO_GAIN = 1e-18  # drowns the rounding in gains of zero, which then tie too
_LANE_PRECEDENCE = 2**32


class Node(NamedTuple):
    n_rows: int
    weight: float
    n_lines: int  # TARGET where all its targets are equal
    min_leaf: int
    min_leaf_weight: float


class Terms(NamedTuple):
    """What each of the node's rows adds to the sums, packed so that one vector addition takes it all in.

    one output      1   weight   weight * target   0          on sheet 0
    first class     1   weight   0                 0          on sheet 0
    fifth class     1   0        weight            0          on sheet 1: three classes to a sheet of a histogram
    """

    packed: np.ndarray  # (rows, TERMS)
    sheet: np.ndarray
    weight: np.ndarray
    line: np.ndarray  # with many classes: the line that the row's weight goes to


class Cuts(NamedTuple):
    left: np.ndarray  # (lines, room): the sums over the rows left of each cut, without blanks
    known: np.ndarray  # (lines, WIDTH): the sums over all rows that are not blank, in each lane's column
    centres: np.ndarray  # by line: the class's share of the node, or 0
    gains: np.ndarray  # (2, room): of each cut with blanks sent right, then left
    lane_numbers: np.ndarray  # 0.0, 1.0, ...


def new_terms(most_rows: int) -> Terms:
    packed, (sheet, line) = np.zeros((most_rows, TERMS)), np.zeros((2, most_rows + 1), np.uint32)
    packed[:, COUNT] = 1
    return Terms(packed, sheet, np.empty(most_rows), line)


def new_cuts(most_cuts: int, outputs: int) -> Cuts:
    room, lines = most_cuts + WIDTH, TARGET + most_sheets(outputs) * PER_SHEET
    lane_numbers = np.arange(WIDTH, dtype=np.float64)
    return Cuts(np.zeros((lines, room)), np.zeros((lines, WIDTH)), np.zeros(lines), np.empty((2, room)), lane_numbers)


def most_sheets(outputs: int) -> int:
    return -(-outputs // PER_SHEET)


@inline
def has_classes(node: Node) -> bool:
    return node.n_lines > TARGET + 1


@inline
def sheets_of(node: Node) -> int:
    return (node.n_lines - TARGET + PER_SHEET - 1) // PER_SHEET


@inline
def blocks_of(n_cuts: int) -> int:
    return (n_cuts + WIDTH - 1) // WIDTH


@inline
def score_cuts(cuts: Cuts, n_cuts: int, sides: int, node: Node) -> float:
    """Fill `cuts.gains` and return the highest. With two `sides`, blanks are tried on the left too."""
    left, known, room = cuts.left, cuts.known, cuts.left.shape[1]
    zero = fill(load(known, 0, WIDTH), 0)
    top = zero + FORBIDDEN
    for blank_left in range(sides):
        for block in range(blocks_of(n_cuts)):
            at = block * WIDTH
            count, weight = load(left, at, WIDTH), load(left, WEIGHT * room + at, WIDTH)
            if blank_left:  # blanks alone on the left would repeat the cut that has them alone on the right
                count = where(count > 0, count + (node.n_rows - load(known, 0, WIDTH)), 0)
                weight = weight + (node.weight - load(known, WEIGHT * WIDTH, WIDTH))
            squares = zero
            for line in range(TARGET, node.n_lines):
                centre = cuts.centres[line]
                target = load(left, line * room + at, WIDTH) - weight * centre
                if blank_left:
                    target = target + (node.weight * centre - load(known, line * WIDTH, WIDTH))
                squares = squares + target * target
            gain = squares / (weight * larger(node.weight - weight, 1e-15 * node.weight)) + _NO_GAIN
            gain = _within(count, node.min_leaf, node.n_rows, gain)
            if node.min_leaf_weight:
                gain = _within(weight, node.min_leaf_weight, node.weight, gain)
            store(cuts.gains, blank_left * room + at, gain)
            top = larger(gain, top)
    return float(highest(top))


@inline
def _within(left: Any, least: float, total: float, gain: Any) -> Any:
    """The gain where both children get at least `least` of the `total`."""
    return where((left >= least) & (left <= total - least), gain, FORBIDDEN)


@inline
def first_with_gain(cuts: Cuts, n_cuts: int, sides: int, gain: float, by_lane: bool) -> tuple[int, bool]:
    """The cut that has this gain, and whether it sends blanks left.

    Ties go to the first lane if `by_lane`, then to blanks on the right, then to the first cut.
    """
    room = cuts.gains.shape[1]
    order = load(cuts.lane_numbers, 0, WIDTH) * (_LANE_PRECEDENCE * by_lane + 1)
    first = fill(order, np.inf)
    for blank_left in range(sides):
        for block in range(blocks_of(n_cuts)):
            at = blank_left * room + block * WIDTH
            first = smaller(where(load(cuts.gains, at, WIDTH) * TIE >= gain, order + at, np.inf), first)
    at = int(lowest(first)) & (_LANE_PRECEDENCE - 1)
    return at - room * (at >= room), at >= room
