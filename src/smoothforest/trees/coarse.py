"""Listing every cut in a block of coarse columns at once: numbers with few distinct values, such as counts and pixels.

The columns share one histogram, with a bin for each rank in each lane. Running sums down the ranks, of all lanes
together, then give the sums left of each cut. Cut number k is in lane k % WIDTH.

                 lane 0   lane 1  ...                 lane 0   lane 1  ...
    rank 0          2        0                           2        0
    rank 1          0        3               ->          2        3
    rank 2          2        1                           4        4

Many rows share a rank here, so in a histogram of one column each addition would wait for the one before.
"""

from typing import Any

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from smoothforest.compiled import inline, unrolled
from smoothforest.lanes import fill, load, store
from smoothforest.trees.columns import COARSE_RANKS
from smoothforest.trees.cuts import TERMS, TIE, WIDTH, Node, Terms, has_classes, sheets_of
from smoothforest.trees.histograms import BLOCK, enter_sums


@inline
def count_coarse(n_values: np.ndarray, drawn: np.ndarray) -> tuple[int, int]:
    """How many of the first columns are coarse, and the most values that one of these has."""
    count = most = 0
    while count < len(drawn) and n_values[drawn[count]] <= COARSE_RANKS:
        most = max(most, n_values[drawn[count]])
        count += 1
    return count, most


@unrolled
def pack_ranks(
    packed: np.ndarray, rows: np.ndarray, ranks: np.ndarray, chosen: np.ndarray, by_lane: np.ndarray
) -> None:
    """A word for each row, with a byte for each lane. `by_lane` is work space."""
    for lane in range(WIDTH):
        by_lane[lane] = chosen[min(lane, len(chosen) - 1)]
    columns: Any = to_fixed_tuple(by_lane, WIDTH)  # type: ignore[call-arg]  # so that they can stay in registers
    for row in range(len(rows)):
        own, word = ranks[rows[row]], 0
        for lane in range(WIDTH):
            word |= np.int64(own[columns[lane]]) << 8 * lane
        packed[row] = word


@unrolled
def sum_by_rank(
    packed: np.ndarray, width: int, n_ranks: int, terms: Terms, node: Node, histogram: np.ndarray, left: np.ndarray
) -> None:
    """List a cut after each rank."""
    sheet_size = histogram.shape[1]
    for row in range(node.n_rows):
        word, own, sheet = packed[row], load(terms.packed, row * TERMS, TERMS), terms.sheet[row] * sheet_size
        for lane in range(WIDTH):
            if lane == width:
                break
            at = sheet + (word >> 8 * lane & 255) * BLOCK + lane * TERMS
            store(histogram, at, load(histogram, at, TERMS) + own)
    for sheet in range(sheets_of(node)):
        total = zero = fill(load(histogram, 0, BLOCK), 0)
        store(histogram, sheet * sheet_size + COARSE_RANKS * BLOCK, zero)  # the blanks
        for rank in range(n_ranks):
            total = total + load(histogram, sheet * sheet_size + rank * BLOCK, BLOCK)
            store(histogram, sheet * sheet_size + rank * BLOCK, zero)
            enter_sums(total, sheet, rank * WIDTH, has_classes(node), left)


@inline
def first_tied_row(packed: np.ndarray, n_rows: int, lane: int, gains: np.ndarray, gain: float) -> int:
    """The rank of the first row whose cut in this lane has the gain."""
    for row in range(n_rows):
        rank = packed[row] >> 8 * lane & 255
        if rank < COARSE_RANKS and gains[rank * WIDTH + lane] * TIE >= gain:
            break
    return int(rank)
