"""Listing every cut of one column in a large node, without sorting.

The columns were ranked once. Each row adds its terms to the bin of its rank, and the running sums of the bins are the
sums left of each cut. Where a node holds few of a column's ranks, the gaps are closed first, by marking the ranks in a
bitset and counting the marks before each:

    ranks of the rows    9  2  6  2        marks   0 0 1 0 0 0 1 0 0 1
    their bins           2  0  1  0
"""

from typing import Any, NamedTuple

import numpy as np

from smoothforest.compiled import inline, unrolled
from smoothforest.lanes import aligned_arrays, count_bits, every, fill, load, store
from smoothforest.trees.columns import Columns
from smoothforest.trees.cuts import (
    COUNT,
    PER_SHEET,
    TARGET,
    TERMS,
    WEIGHT,
    WIDTH,
    Cuts,
    Node,
    Terms,
    has_classes,
    most_sheets,
    sheets_of,
)

BLOCK = WIDTH * TERMS  # the numbers in the bins of `WIDTH` cuts
# In a node with under one row in this many, no two share a cache line of a column. Read by row, the columns share it.
_SCATTERED = 24
_ONE, _WORD_SHIFT, _BIT_MASK = np.uint64(1), np.uint64(6), np.uint64(63)


class Marks(NamedTuple):
    """A bitset of ranks. `bits` and `summary` are zero between uses."""

    bits: np.ndarray  # a bit per rank
    summary: np.ndarray  # a bit per word of `bits`
    before: np.ndarray  # per word of `bits`: the marks in earlier words
    words: np.ndarray  # the words that hold a mark


class Bins(NamedTuple):
    of_row: np.ndarray  # the bin of each of the node's rows
    packed_ranks: np.ndarray  # the same for a block of coarse columns
    lane_columns: np.ndarray  # (WIDTH,): that block's columns
    histogram: np.ndarray  # (sheets, bins * TERMS); zero between uses
    marks: Marks


def new_bins(most_bins: int, outputs: int) -> Bins:
    words = most_bins // 64 + 1
    bits, summary = np.zeros(words, np.uint64), np.zeros(words // 64 + 1, np.uint64)
    marks = Marks(bits, summary, np.empty(words, np.uint32), np.empty(words, np.uint32))
    (histogram,) = aligned_arrays([most_sheets(outputs) * (most_bins // WIDTH + 1)], BLOCK, np.float64)
    histogram[:] = 0
    of_row, packed_ranks = np.zeros(most_bins, np.uint32), np.empty(most_bins, np.int64)
    return Bins(of_row, packed_ranks, np.empty(WIDTH, np.uint32), histogram.reshape(most_sheets(outputs), -1), marks)


@inline
def look_up_ranks(ranks: np.ndarray, rows: np.ndarray, column: int, columns: Columns, level_ranks: np.ndarray) -> bool:
    """Fill `ranks` for the rows, with levels in the tree's order. Returns whether any row is blank."""
    blank_rank, first_level = columns.n_ranks[column] - 1, columns.level_starts[column]
    if len(rows) * _SCATTERED < len(columns.ranks_by_row):
        for row in range(len(rows)):
            ranks[row] = columns.ranks_by_row[rows[row], column]
    else:
        for row in range(len(rows)):
            ranks[row] = columns.ranks[column, rows[row]]
    if first_level < columns.level_starts[column + 1]:
        for row in range(len(rows)):
            if ranks[row] != blank_rank:
                ranks[row] = level_ranks[first_level + ranks[row]]
    any_blank = False
    if columns.has_blanks[column]:
        for row in range(len(rows)):
            any_blank |= ranks[row] == blank_rank
    return any_blank


@unrolled
def close_up_ranks(ranks: np.ndarray, n_rows: int, n_ranks: int, marks: Marks) -> int:
    """Renumber the ranks that occur from 0, and return how many there are."""
    bits, before = marks.bits, marks.before
    for row in range(n_rows):
        bits[ranks[row] >> _WORD_SHIFT] |= _ONE << (ranks[row] & _BIT_MASK)
    n_words, n_marks = (n_ranks >> 6) + 1, 0
    is_sparse = n_words > 4 * n_rows
    if is_sparse:
        n_words = _list_marked_words(ranks, n_rows, n_words, marks.summary, marks.words)
    for index in range(n_words):
        word = marks.words[index] if is_sparse else np.uint32(index)
        before[word] = n_marks
        n_marks += count_bits(bits[word])
    for row in range(n_rows):
        own = ranks[row] >> _WORD_SHIFT
        ranks[row] = before[own] + count_bits(bits[own] & ((_ONE << (ranks[row] & _BIT_MASK)) - _ONE))
    for index in range(n_words):
        bits[marks.words[index] if is_sparse else np.uint32(index)] = 0
    return n_marks


@inline
def _list_marked_words(ranks: np.ndarray, n_rows: int, n_words: int, summary: np.ndarray, words: np.ndarray) -> int:
    """The same idea a level up, so that a small node of a long table does not visit every word."""
    for row in range(n_rows):
        word = ranks[row] >> _WORD_SHIFT
        summary[word >> _WORD_SHIFT] |= _ONE << (word & _BIT_MASK)
    n_listed = 0
    for group in range((n_words >> 6) + 1):
        waiting, summary[group] = summary[group], 0
        while waiting:
            words[n_listed] = group * 64 + count_bits(~waiting & (waiting - _ONE))  # its lowest bit
            waiting &= waiting - _ONE
            n_listed += 1
    return n_listed


@unrolled
def sum_by_bin(
    of_row: np.ndarray, n_bins: int, terms: Terms, node: Node, histogram: np.ndarray, left: np.ndarray
) -> None:
    """List a cut after each bin."""
    sheet_size = histogram.shape[1]
    following = terms.sheet[0] * sheet_size + of_row[0] * TERMS
    for row in range(node.n_rows):
        # Found a row ahead, since some processors hold a load back until they know where earlier stores go.
        at, following = following, terms.sheet[row + 1] * sheet_size + of_row[row + 1] * TERMS
        store(histogram, at, load(histogram, at, TERMS) + load(terms.packed, row * TERMS, TERMS))
    for sheet in range(sheets_of(node)):
        total = fill(load(histogram, 0, TERMS), 0)
        for cut in range(0, n_bins, WIDTH):
            first = sheet * sheet_size + cut * TERMS
            for lane in range(WIDTH):
                total = total + load(histogram, first + lane * TERMS, TERMS)
                store(histogram, first + lane * TERMS, total)
            sums = load(histogram, first, BLOCK)
            store(histogram, first, fill(sums, 0))
            enter_sums(sums, sheet, cut, has_classes(node), left)


@inline
def enter_sums(sums: Any, sheet: int, at: int, are_classes: bool, left: np.ndarray) -> None:
    """Sort the packed sums of `WIDTH` cuts, from one sheet, into the lines of the table."""
    room = left.shape[1]
    count, weight = every(sums, TERMS, 0), every(sums, TERMS, 1)
    if are_classes:
        first, second, third = weight, every(sums, TERMS, 2), every(sums, TERMS, 3)
        line, weight = TARGET + sheet * PER_SHEET, first + second + third
        store(left, line * room + at, first)
        store(left, (line + 1) * room + at, second)
        store(left, (line + 2) * room + at, third)
        if sheet:
            count, weight = count + load(left, at, WIDTH), weight + load(left, WEIGHT * room + at, WIDTH)
    else:
        store(left, TARGET * room + at, every(sums, TERMS, 2))
    store(left, COUNT * room + at, count)
    store(left, WEIGHT * room + at, weight)


@inline
def copy_known(cuts: Cuts, n_lines: int, cut: int, step: int) -> None:
    """From the cuts that have all but the blanks on their left: that of the first lane, and the step to the next."""
    for line in range(n_lines):
        for lane in range(WIDTH):
            cuts.known[line, lane] = cuts.left[line, cut + lane * step]
