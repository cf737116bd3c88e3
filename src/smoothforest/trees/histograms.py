"""Listing every cut of one column in a large node, without sorting.

The columns were ranked once. Each row adds its terms to the bin of its rank, and the running sums of the bins are the
sums left of each cut. Where a node holds few of a column's ranks, the gaps are closed first, by marking the ranks in a
bitset and counting the marks before each:

    ranks of the rows    9  2  6  2        marks   0 0 1 0 0 0 1 0 0 1
    their bins           2  0  1  0
"""

from typing import NamedTuple

import numpy as np

from smoothforest.compiled import inline, unrolled
from smoothforest.lanes import count_bits, fill, load, store
from smoothforest.trees.columns import Columns
from smoothforest.trees.cuts import COUNT, TARGET, WEIGHT, WIDTH, Cuts, Node, Terms

_ONE, _WORD_SHIFT, _BIT_MASK = np.uint64(1), np.uint64(6), np.uint64(63)


class Marks(NamedTuple):
    """A bitset of ranks. `bits` and `summary` are zero between uses."""

    bits: np.ndarray  # a bit per rank
    summary: np.ndarray  # a bit per word of `bits`
    before: np.ndarray  # per word of `bits`: the marks in earlier words
    words: np.ndarray  # the words that hold a mark


class Bins(NamedTuple):
    of_row: np.ndarray  # the bin of each of the node's rows
    histogram: np.ndarray  # (bins, lines); zero between uses
    marks: Marks


def new_bins(most_bins: int, outputs: int) -> Bins:
    words = most_bins // 64 + 1
    bits, summary = np.zeros(words, np.uint64), np.zeros(words // 64 + 1, np.uint64)
    marks = Marks(bits, summary, np.empty(words, np.uint32), np.empty(words, np.uint32))
    return Bins(np.empty(most_bins, np.uint32), np.zeros((most_bins, TARGET + outputs)), marks)


@inline
def look_up_ranks(ranks: np.ndarray, rows: np.ndarray, column: int, columns: Columns, level_ranks: np.ndarray) -> bool:
    """Fill `ranks` for the rows, with levels in the tree's order. Returns whether any row is blank."""
    blank_rank, first_level = columns.n_ranks[column] - 1, columns.level_starts[column]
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
    has_classes = node.n_lines > TARGET + 1
    added = terms.weight if has_classes else terms.target
    for row in range(node.n_rows):
        at = of_row[row]
        histogram[at, COUNT] += 1
        histogram[at, WEIGHT] += terms.weight[row]
        histogram[at, terms.line[row] if has_classes else np.uint32(TARGET)] += added[row]
    count = weight = target = 0.0
    for cut in range(n_bins):
        count += histogram[cut, COUNT]
        weight += histogram[cut, WEIGHT]
        target += histogram[cut, TARGET]
        histogram[cut, COUNT] = histogram[cut, WEIGHT] = histogram[cut, TARGET] = 0
        left[COUNT, cut], left[WEIGHT, cut], left[TARGET, cut] = count, weight, target
    store(left, n_bins, fill(load(left, 0, WIDTH), np.nan))  # no cuts in the rest of the last block
    for line in range(TARGET + 1, node.n_lines):
        target = 0.0
        for cut in range(n_bins):
            target += histogram[cut, line]
            histogram[cut, line] = 0
            left[line, cut] = target


@inline
def sum_known(cuts: Cuts, n_bins: int, n_lines: int) -> None:
    """Blanks fill the last bin, so the cut before it has every other row on its left."""
    for line in range(n_lines):
        store(cuts.known, line * WIDTH, fill(load(cuts.known, 0, WIDTH), cuts.left[line, max(n_bins - 2, 0)]))
