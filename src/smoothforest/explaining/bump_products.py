"""Bumps as sums of products. Each is three Gaussians, and each Gaussian has a factor for every column that it reads."""

from collections.abc import Iterator

import numpy as np

from smoothforest.bumps.shape import RATES, gaussians_at
from smoothforest.bumps.term import Bumps
from smoothforest.compiled import compiled
from smoothforest.explaining.products import WIDTH, Products, Terms
from smoothforest.lanes import fill, load, store
from smoothforest.trees.arrays import starts_of

_FACTORS_AT_ONCE = 30_000


def bump_products(bumps: Bumps) -> Iterator[Products]:
    """A few bumps at a time."""
    step = max(1, _FACTORS_AT_ONCE // (len(RATES) * len(np.unique(bumps.coordinates.column))))
    for first in range(0, len(bumps.centres), step):
        some = slice(first, first + step)
        yield _products_of(bumps._replace(centres=bumps.centres[some], heights=bumps.heights[some]))


def _products_of(bumps: Bumps) -> Products:
    order = np.argsort(bumps.coordinates.column, kind="stable")
    columns, counts = np.unique(bumps.coordinates.column, return_counts=True)
    centres, column_starts = bumps.centres.take(order, axis=1), starts_of(counts)

    def fill_table(X: np.ndarray, warped: np.ndarray, table: np.ndarray) -> None:
        _fill_gaussians(bumps.coordinates.of(X, warped).T.take(order, axis=0), centres, column_starts, table)

    heights = (bumps.heights[:, None] * bumps.mix[:, None]).reshape(-1, bumps.heights.shape[1])
    starts = np.arange(len(heights) + 1) * len(columns)
    return Products(Terms(starts, np.arange(starts[-1]), np.tile(columns, len(heights)), heights), fill_table)


@compiled
def _fill_gaussians(points: np.ndarray, centres: np.ndarray, column_starts: np.ndarray, table: np.ndarray) -> None:
    """`points` is (coordinates, WIDTH), column by column. The table is (bumps, Gaussians, columns, WIDTH)."""
    n_columns = len(column_starts) - 1
    for bump in range(len(centres)):
        for column in range(n_columns):
            squares = fill(load(points, 0, WIDTH), 0)
            for coordinate in range(column_starts[column], column_starts[column + 1]):
                away = load(points, coordinate * WIDTH, WIDTH) - centres[bump, coordinate]
                squares = squares + away * away
            gaussians = gaussians_at(squares)
            for index in range(len(gaussians)):
                store(table, ((bump * len(gaussians) + index) * n_columns + column) * WIDTH, gaussians[index])
