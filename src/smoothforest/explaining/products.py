"""Shapley values of a sum of terms, each a product of factors that depend on one column apiece.

Against independent columns, leaving a column out turns its factor from the row's own, a, into its mean, b. So

    value of column j = (a[j] - b[j]) * integral from 0 to 1 of (product over k != j of b[k] + t (a[k] - b[k])) dt

That is a polynomial in t, which Gauss-Legendre points integrate exactly if there are half as many as factors. A term of
hundreds of factors is far smoother than its degree. It gets more points only until its values add up.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from smoothforest.compiled import compiled, inline
from smoothforest.lanes import aligned_arrays, any_lane, fill, load, magnitude, store
from smoothforest.trees.arrays import starts_of

WIDTH = 16  # rows in a block
_ALWAYS_EXACT = 12  # points, enough for 24 factors
_RULE_SIZES = (*range(1, _ALWAYS_EXACT + 1), 24, 48, 96, 192)
_TOLERANCE = 1e-10  # of a product, which lies between 0 and 1


class Terms(NamedTuple):
    starts: np.ndarray  # (terms + 1,) each term's span in `factors`
    factors: np.ndarray  # rows of the table of factors, which terms may share
    column: np.ndarray  # (rows of that table,)
    heights: np.ndarray  # (terms, outputs)


class Products(NamedTuple):
    terms: Terms
    # From a block of encoded rows and their warped form, fills the table of factors, (factors, WIDTH).
    fill_table: Callable[[np.ndarray, np.ndarray, np.ndarray], None]

    def new_table(self) -> np.ndarray:
        return aligned_arrays([len(self.terms.column)], WIDTH, np.float64)[0].reshape(-1, WIDTH)

    def mean(self, means: np.ndarray) -> np.ndarray:
        """(outputs,) from the mean of each factor."""
        products = np.multiply.reduceat(means[self.terms.factors], self.terms.starts[:-1])
        return np.einsum("t,to->o", products, self.terms.heights)

    def add_values(self, table: np.ndarray, means: np.ndarray, values: np.ndarray) -> None:
        """Add the Shapley values of a block to `values`, (columns, outputs, WIDTH)."""
        room = aligned_arrays([int(np.diff(self.terms.starts).max())] * 3, WIDTH, np.float64)
        _add_values(self.terms, table, means, _rules(), _Room(*room), values)


class _Rules(NamedTuple):
    """Gauss-Legendre rules on [0, 1], one after another."""

    starts: np.ndarray
    points: np.ndarray
    weights: np.ndarray


class _Room(NamedTuple):
    """`WIDTH` lanes for each factor of one term."""

    rise: np.ndarray  # a - b
    before: np.ndarray  # the product of the factors before it, at one point
    integral: np.ndarray


@cache
def _rules() -> _Rules:
    points, weights = map(np.concatenate, zip(*map(np.polynomial.legendre.leggauss, _RULE_SIZES), strict=True))
    return _Rules(starts_of(_RULE_SIZES), (points + 1) / 2, weights / 2)


@compiled
def _add_values(
    terms: Terms, table: np.ndarray, means: np.ndarray, rules: _Rules, room: _Room, values: np.ndarray
) -> None:
    n_outputs, one = terms.heights.shape[1], fill(load(table, 0, WIDTH), 1)
    for term in range(len(terms.starts) - 1):
        factors = terms.factors[terms.starts[term] : terms.starts[term + 1]]
        of_row, of_background = one, 1.0
        for place, factor in enumerate(factors):
            own = load(table, factor * WIDTH, WIDTH)
            store(room.rise, place * WIDTH, own - means[factor])
            of_row, of_background = of_row * own, of_background * means[factor]

        for rule in range(min((len(factors) + 1) // 2, _ALWAYS_EXACT) - 1, len(rules.starts) - 1):
            first, end = rules.starts[rule], rules.starts[rule + 1]
            _integrate(factors, means, rules.points[first:end], rules.weights[first:end], one, room)
            if 2 * (end - first) >= len(factors) or _adds_up(of_row - of_background, len(factors), room):
                break

        for place, factor in enumerate(factors):
            value = load(room.rise, place * WIDTH, WIDTH) * load(room.integral, place * WIDTH, WIDTH)
            for output in range(n_outputs):
                at = (terms.column[factor] * n_outputs + output) * WIDTH
                store(values, at, load(values, at, WIDTH) + value * terms.heights[term, output])


@inline
def _integrate(
    factors: np.ndarray, means: np.ndarray, points: np.ndarray, weights: np.ndarray, one: Any, room: _Room
) -> None:
    """The product of all factors but one is that of those before it times that of those after it."""
    for place in range(len(factors)):
        store(room.integral, place * WIDTH, fill(one, 0))
    for index in range(len(points)):
        t, before, after = points[index], one, one * weights[index]
        for place in range(len(factors)):
            store(room.before, place * WIDTH, before)
            before = before * (load(room.rise, place * WIDTH, WIDTH) * t + means[factors[place]])
        for place in range(len(factors) - 1, -1, -1):
            at = place * WIDTH
            store(room.integral, at, load(room.integral, at, WIDTH) + load(room.before, at, WIDTH) * after)
            after = after * (load(room.rise, at, WIDTH) * t + means[factors[place]])


@inline
def _adds_up(total: Any, n_factors: int, room: _Room) -> bool:
    for place in range(n_factors):
        total = total - load(room.rise, place * WIDTH, WIDTH) * load(room.integral, place * WIDTH, WIDTH)
    return not any_lane(magnitude(total) > _TOLERANCE)
