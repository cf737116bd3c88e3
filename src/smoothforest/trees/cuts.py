"""Listing the cuts that a node could make, and choosing the best.

A listing leaves the sums over the rows left of each cut in `Workspace.left`. The fall in squared error (or in Gini
impurity, for class indicators) is proportional to

    gain = |sum of weight * (target - node's mean) on the left|^2 / (weight on the left * weight on the right)

A single output is centred row by row. With many classes a row adds only to its own class's line, and the sums are
centred afterwards, so that a row costs the same however many classes there are.
"""

from typing import NamedTuple

import numpy as np

from smoothforest.compiled import inline, unrolled
from smoothforest.lanes import count_bits, fill, highest, larger, load, lowest, smaller, store, where

WIDTH = 8
# Gains this close are a tie, and the first wins. Otherwise rounding would decide, and so the target's units would.
TIE = 1 + 1e-10
# The lines of a table of sums. From TARGET on there is one for the output, or one for each class in the node.
COUNT, WEIGHT, TARGET = 0, 1, 2
_NO_GAIN = 1e-18  # drowns the rounding in gains of zero, which then tie too
_LANE_PRECEDENCE = 2**32


class Workspace(NamedTuple):
    terms: np.ndarray  # (3, room): what each of the node's rows adds to WEIGHT, and to TARGET if there is one output
    line_of_row: np.ndarray  # with many classes: the line that a row's weight goes to
    centres: np.ndarray  # by line: the class's share of the node, or 0
    x: np.ndarray  # (rows * WIDTH): the rows' values in a block of columns
    left: np.ndarray  # (lines, room): the sums left of each cut
    known: np.ndarray  # (lines, WIDTH): the sums over the rows that are not blank
    gain: np.ndarray  # (2 * room): of each cut with blanks sent right, then left
    counting: np.ndarray  # 0.0, 1.0, ... for the lanes


class Node(NamedTuple):
    n_rows: int
    weight: float
    n_lines: int  # TARGET where all its targets are equal
    min_leaf: int
    min_leaf_weight: float


class Bins(NamedTuple):
    """All but `rank` and `of_row` are zero between uses, or rewritten."""

    rank: np.ndarray  # of each of the node's rows among the column's distinct values
    of_row: np.ndarray  # the same without gaps
    histogram: np.ndarray  # (room, lines)
    marks: np.ndarray  # a bit per rank
    marked_words: np.ndarray  # a bit per word of `marks`
    marks_before: np.ndarray  # per word of `marks`


def new_workspace(most_rows: int, most_cuts: int, outputs: int) -> tuple[Workspace, Bins]:
    room, lines, words = most_cuts + WIDTH, TARGET + outputs, most_cuts // 64 + 1
    work = Workspace(
        np.empty((TARGET + 1, room)),
        np.empty(room, np.uint32),
        np.zeros(lines),
        np.empty(most_rows * WIDTH),
        np.zeros((lines, room)),
        np.zeros((lines, WIDTH)),
        np.empty(2 * room),
        np.arange(WIDTH, dtype=np.float64),
    )
    bins = Bins(
        np.empty(room, np.uint32),
        np.empty(room, np.uint32),
        np.zeros((room, lines)),
        np.zeros(words, np.uint64),
        np.zeros(words // 64 + 1, np.uint64),
        np.empty(words, np.uint32),
    )
    return work, bins


@inline
def sum_left_of(cuts: np.ndarray, work: Workspace, n_rows: int, n_lines: int, sums: np.ndarray, at: int) -> None:
    """One cut in each column of the block `x`, free of branches. The result goes to `sums[:, at : at + WIDTH]`."""
    terms, line_of_row, _, x, _, _, _, _ = work
    room = sums.shape[1]
    count = weight = target = zero = fill(cuts, 0)
    for row in range(n_rows):
        is_left = load(x, row * WIDTH, WIDTH) <= cuts
        count = where(is_left, count + 1, count)
        weight = where(is_left, weight + terms[WEIGHT, row], weight)
        target = where(is_left, target + terms[TARGET, row], target)
    store(sums, at, count)
    store(sums, WEIGHT * room + at, weight)
    store(sums, TARGET * room + at, target)
    if n_lines > TARGET + 1:
        for line in range(TARGET, n_lines):
            store(sums, line * room + at, zero)
        for row in range(n_rows):
            place = line_of_row[row] * room + at
            own = where(load(x, row * WIDTH, WIDTH) <= cuts, terms[WEIGHT, row], zero)
            store(sums, place, load(sums, place, WIDTH) + own)


@unrolled
def close_up_ranks(bins: Bins, n_rows: int, n_ranks: int) -> int:
    """Number the ranks that occur from 0, by counting marks in a bitset. Returns how many occur."""
    rank, of_row, _, marks, marked_words, marks_before = bins
    one, six, low = np.uint64(1), np.uint64(6), np.uint64(63)
    for row in range(n_rows):
        marks[rank[row] >> six] |= one << (rank[row] & low)
    n_words = (n_ranks >> 6) + 1
    is_sparse = n_words > 4 * n_rows
    seen = 0
    if is_sparse:
        for row in range(n_rows):
            word = rank[row] >> six
            marked_words[word >> six] |= one << (word & low)
        for group in range((n_words >> 6) + 1):
            words, marked_words[group] = marked_words[group], 0
            while words:
                word = np.uint64(group * 64 + count_bits(~words & (words - one)))
                words &= words - one
                marks_before[word] = seen
                seen += count_bits(marks[word])
    else:
        for index in range(n_words):
            marks_before[index] = seen
            seen += count_bits(marks[index])
    for row in range(n_rows):
        word = rank[row] >> six
        of_row[row] = marks_before[word] + count_bits(marks[word] & ((one << (rank[row] & low)) - one))
    for index in range(n_rows if is_sparse else n_words):
        marks[rank[index] >> six if is_sparse else np.uint64(index)] = 0
    return seen


@unrolled
def sum_by_bin(
    bin_of_row: np.ndarray, work: Workspace, n_rows: int, n_lines: int, histogram: np.ndarray, n_bins: int
) -> None:
    """A cut after each bin of one column: the running sums of a histogram, so nothing is sorted."""
    terms, line_of_row, _, _, left, _, _, _ = work
    has_classes = n_lines > TARGET + 1
    added = terms[WEIGHT if has_classes else TARGET]
    for row in range(n_rows):
        at = bin_of_row[row]
        histogram[at, COUNT] += 1
        histogram[at, WEIGHT] += terms[WEIGHT, row]
        histogram[at, line_of_row[row] if has_classes else np.uint32(TARGET)] += added[row]
    count = weight = target = 0.0
    for cut in range(n_bins):
        count += histogram[cut, COUNT]
        weight += histogram[cut, WEIGHT]
        target += histogram[cut, TARGET]
        histogram[cut, COUNT] = histogram[cut, WEIGHT] = histogram[cut, TARGET] = 0
        left[COUNT, cut], left[WEIGHT, cut], left[TARGET, cut] = count, weight, target
    store(left, n_bins, fill(load(left, 0, WIDTH), np.nan))  # no cuts in the rest of the last block
    for line in range(TARGET + 1, n_lines):
        target = 0.0
        for cut in range(n_bins):
            target += histogram[cut, line]
            histogram[cut, line] = 0
            left[line, cut] = target


@inline
def best_cut(
    work: Workspace, n_cuts: int, sides: int, node: Node, to_beat: float, by_lane: bool
) -> tuple[float, int, bool]:
    """The best gain, its cut and whether blanks go left; the cut is -1 unless the gain beats `to_beat`.

    With two `sides`, blanks are tried on the left too.
    Ties go to the first lane if `by_lane`, then to blanks on the right, then to the first cut.
    """
    _, _, centres, _, left, known, gains, counting = work
    n_rows, node_weight, n_lines, min_leaf, min_weight = node
    room, lanes = left.shape[1], load(counting, 0, WIDTH)
    n_blocks = (n_cuts + WIDTH - 1) >> 3
    top = fill(lanes, -1)
    for side in range(sides):
        for block in range(n_blocks):
            at = block * WIDTH
            count, weight = load(left, at, WIDTH), load(left, WEIGHT * room + at, WIDTH)
            if side:  # blanks alone on the left would repeat the cut that has them alone on the right
                count = where(count > 0, count + (n_rows - load(known, 0, WIDTH)), 0)
                weight = weight + (node_weight - load(known, WEIGHT * WIDTH, WIDTH))
            squares = fill(lanes, 0)
            for line in range(TARGET, n_lines):
                target = load(left, line * room + at, WIDTH) - weight * centres[line]
                if side:
                    target = target + (node_weight * centres[line] - load(known, line * WIDTH, WIDTH))
                squares = squares + target * target
            gain = squares / (weight * larger(node_weight - weight, 1e-15 * node_weight)) + _NO_GAIN
            gain = where((count >= min_leaf) & (count <= n_rows - min_leaf), gain, -1)
            if min_weight:
                gain = where((weight >= min_weight) & (weight <= node_weight - min_weight), gain, -1)
            store(gains, side * room + at, gain)
            top = larger(gain, top)
    best = highest(top)
    if best < 0 or best <= to_beat * TIE:
        return to_beat, -1, False
    order, first = lanes * (_LANE_PRECEDENCE * by_lane + 1), fill(lanes, np.inf)
    for side in range(sides):
        for block in range(n_blocks):
            at = side * room + block * WIDTH
            first = smaller(where(load(gains, at, WIDTH) * TIE >= best, order + at, np.inf), first)
    cut = int(lowest(first)) & (_LANE_PRECEDENCE - 1)
    return best, cut - room * (cut >= room), cut >= room
