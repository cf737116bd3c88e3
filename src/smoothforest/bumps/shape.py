"""The shape of a bump: a mix of three Gaussians that one exponential gives.

    shape(d) = sum over k of mix[k] * exp(-RATES[k] * d^2)

A few Gaussians do as well as a Matern kernel, and each is a product over columns, as a smoothed leaf is.
"""

from typing import Any

import numpy as np

from smoothforest.compiled import compiled, unrolled
from smoothforest.lanes import fill, larger, load, smaller, store, where

RATES = np.array([0.25, 1.0, 8.0])
WIDTH = 32
_WIDEST, _MIDDLE, _NARROWEST = RATES.tolist()
_REACH = 20.0  # of the widest one's exponent. Past it a bump is below 3e-9, and counts as zero
_HALVINGS = 5


@unrolled
def gaussians_at(squares: Any) -> tuple[Any, Any, Any]:
    """For lanes of squared distances: the widest by a Taylor series at a fraction of its exponent, then squaring."""
    exponent = larger(squares * _WIDEST, 0)
    small = smaller(exponent, _REACH) * -(0.5**_HALVINGS)
    widest = fill(small, 1)
    for order in range(11, 0, -1):
        widest = widest * (small * (1 / order)) + 1
    for _ in range(_HALVINGS):
        widest = widest * widest
    widest = where(exponent <= _REACH, widest, 0)
    middle = widest * widest
    middle = middle * middle
    narrowest = middle * middle
    narrowest = narrowest * narrowest
    return widest, middle, narrowest * narrowest


@unrolled
def shape_from(gaussians: tuple[Any, Any, Any], mix: np.ndarray) -> Any:
    return gaussians[0] * mix[0] + gaussians[1] * mix[1] + gaussians[2] * mix[2]


@unrolled
def slope_from(gaussians: tuple[Any, Any, Any], mix: np.ndarray) -> Any:
    """The shape's derivative in the squared distance."""
    wider = gaussians[0] * (-_WIDEST * mix[0]) + gaussians[1] * (-_MIDDLE * mix[1])
    return wider + gaussians[2] * (-_NARROWEST * mix[2])


@unrolled
def load_block(points: np.ndarray, first: int, block: np.ndarray) -> None:
    """Give each of the next rows a lane of `block`, (coordinates, WIDTH). The last row fills any that are left."""
    for lane in range(WIDTH):
        point = points[min(first + lane, len(points) - 1)]
        for coordinate in range(len(point)):
            block[coordinate, lane] = point[coordinate]


@unrolled
def distance_squared(block: np.ndarray, centre: np.ndarray, zero: Any) -> Any:
    squares = zero
    for coordinate in range(len(centre)):
        away = load(block, coordinate * WIDTH, WIDTH) - centre[coordinate]
        squares = squares + away * away
    return squares


class Matrix:
    """`values`, with zeros after them in `flat` up to a whole number of lanes."""

    def __init__(self, n_rows: int, n_columns: int) -> None:
        self.flat = np.zeros(-(-n_rows * n_columns // WIDTH) * WIDTH)
        self.values = self.flat[: n_rows * n_columns].reshape(n_rows, n_columns)


def squared_distances(points: np.ndarray, others: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """By one product of matrices, so rounding can leave one a little under zero."""
    first = np.column_stack([points, np.einsum("rc,rc->r", points, points), np.ones(len(points))])
    second = np.column_stack([-2 * others, np.ones(len(others)), np.einsum("rc,rc->r", others, others)])
    return np.matmul(first, second.T, out=out)


def shapes_between(points: np.ndarray, others: np.ndarray, mix: np.ndarray) -> np.ndarray:
    """(points, others)"""
    matrix = Matrix(len(points), len(others))
    squared_distances(points, others, matrix.values)
    write_shapes(matrix.flat, mix, matrix.flat)
    return matrix.values


@compiled
def write_shapes(squares: np.ndarray, mix: np.ndarray, out: np.ndarray) -> None:
    for at in range(0, len(squares), WIDTH):
        store(out, at, shape_from(gaussians_at(load(squares, at, WIDTH)), mix))


@compiled
def pull_back(squares: np.ndarray, mix: np.ndarray, pulls: np.ndarray, of_mix: np.ndarray) -> None:
    """From a cost's derivatives in the shapes, `pulls`, to those in the squares, which replace them, and in the mix.

    `of_mix` is (3, WIDTH), to be summed along its rows.
    """
    of_widest = of_middle = of_narrowest = fill(load(pulls, 0, WIDTH), 0)
    for at in range(0, len(squares), WIDTH):
        gaussians, pull = gaussians_at(load(squares, at, WIDTH)), load(pulls, at, WIDTH)
        of_widest = of_widest + pull * gaussians[0]
        of_middle = of_middle + pull * gaussians[1]
        of_narrowest = of_narrowest + pull * gaussians[2]
        store(squares, at, pull * slope_from(gaussians, mix))
    store(of_mix, 0, of_widest)
    store(of_mix, WIDTH, of_middle)
    store(of_mix, 2 * WIDTH, of_narrowest)
