"""The columns as growing reads them: as values, and as ranks."""

from typing import NamedTuple

import numpy as np

from smoothforest.compiled import inline
from smoothforest.threads import run_tasks, spans
from smoothforest.trees.sample import Sample

COARSE_RANKS = 32  # a numeric column with at most this many distinct values is coarse
_LONG_TABLE = 20_000  # rows


class Coarse(NamedTuple):
    n_values: np.ndarray  # per column; more than COARSE_RANKS unless it is coarse
    ranks: np.ndarray  # (rows, columns) uint8, with COARSE_RANKS for a blank; no rows if no column is coarse
    values: np.ndarray  # (columns, COARSE_RANKS + 1): the value of each rank


class Columns(NamedTuple):
    X: np.ndarray  # (rows, columns)
    ranks: np.ndarray  # (columns, rows) uint32: among a column's distinct values, or the level; blanks last
    ranks_by_row: np.ndarray  # their transpose for a long table, else no rows
    n_ranks: np.ndarray  # per column, with one for blanks whether or not there are any
    has_blanks: np.ndarray
    level_starts: np.ndarray
    coarse: Coarse


def prepare_columns(sample: Sample, with_ranks: bool, threads: int) -> Columns:
    X = sample.X
    ranks = np.empty((sample.n_columns, len(X) * with_ranks), np.uint32)
    n_ranks = np.diff(sample.level_starts) + 1

    def rank_some(span: slice) -> None:
        values, numeric = X[:, span].T.copy(), sample.is_numeric[span]
        is_blank = np.isnan(values)
        values[is_blank] = np.inf  # NumPy's vectorised sort gives up on NaN
        order = np.argsort(values, axis=1) + np.arange(0, values.size, len(X))[:, None]
        ascending = values.take(order)
        dense = np.zeros(values.shape, np.uint32)
        np.cumsum(ascending[:, 1:] != ascending[:, :-1], axis=1, out=dense[:, 1:])
        ranks[span].reshape(-1)[order] = dense
        n_ranks[span][numeric] = (dense[:, -1] + 1 + ~is_blank.any(axis=1))[numeric]
        ranks[span][~numeric] = np.minimum(values[~numeric], n_ranks[span][~numeric, None] - 1)

    if with_ranks:
        run_tasks(rank_some, spans(sample.n_columns, 30 * len(X), threads, most=2**19 // len(X) + 1), threads)
    coarse = _find_coarse(X, ranks, np.where(sample.is_numeric & with_ranks, n_ranks - 1, COARSE_RANKS + 1))
    by_row = np.ascontiguousarray(ranks.T[: len(X) * (len(X) >= _LONG_TABLE)])
    return Columns(X, ranks, by_row, n_ranks, np.isnan(X).any(axis=0), sample.level_starts, coarse)


def _find_coarse(X: np.ndarray, ranks: np.ndarray, n_values: np.ndarray) -> Coarse:
    chosen, values = np.flatnonzero(n_values <= COARSE_RANKS), np.empty((X.shape[1], COARSE_RANKS + 1))
    if not len(chosen):
        return Coarse(n_values, np.zeros((0, 0), np.uint8), values)
    by_row = ranks.T.astype(np.uint8, order="C")  # only those of coarse columns are read
    by_row[np.isnan(X)] = COARSE_RANKS
    for some in np.array_split(chosen, len(X) * len(chosen) // 2**20 + 1):
        values[some, by_row[:, some]] = X[:, some]
    return Coarse(n_values, by_row, values)


def rank_levels(positions: np.ndarray, level_starts: np.ndarray) -> np.ndarray:
    """(trees, levels): the order of each tree's `positions` within each column."""
    ranks = np.empty(positions.shape, np.uint32)
    if positions.size:
        column_start = np.repeat(level_starts[:-1], np.diff(level_starts))
        order = np.lexsort((positions, np.broadcast_to(column_start, positions.shape)))
        np.put_along_axis(ranks, order, np.arange(len(column_start)) - column_start, axis=1)
    return ranks


@inline
def value_in(X: np.ndarray, row: int, column: int, level_starts: np.ndarray, positions: np.ndarray) -> float:
    """What a tree compares with its thresholds: the number itself, or the tree's position of the level."""
    x = X[row, column]
    start = level_starts[column]
    if start < level_starts[column + np.uint32(1)] and x == x:
        return float(positions[np.uint64(start + int(x))])
    return x
