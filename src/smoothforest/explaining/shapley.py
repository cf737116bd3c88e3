"""Exact Shapley values of an ensemble's scores against independent columns."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from smoothforest.curves.splines import Curves, apply_curves
from smoothforest.explaining.bump_products import bump_products
from smoothforest.explaining.leaf_products import leaf_products
from smoothforest.explaining.products import WIDTH, Products
from smoothforest.model.column_summary import ColumnSummary, quantile_levels
from smoothforest.model.ensemble import Ensemble
from smoothforest.threads import run_tasks, spans


class Background(NamedTuple):
    """Each column's own distribution. Both are (points, columns), and a row of them is no row of any table."""

    values: np.ndarray
    shares: np.ndarray

    @classmethod
    def of_summary(cls, summary: ColumnSummary) -> "Background":
        return cls._padded([summary.distribution(index) for index in range(len(summary.blank_shares))])

    @classmethod
    def of_rows(cls, X: np.ndarray) -> "Background":
        counted = (np.unique(column, return_counts=True) for column in X.T)
        return cls._padded([(values, counts / len(X)) for values, counts in counted])

    def made_up_rows(self, count: int) -> np.ndarray:
        """Each column's values at evenly spaced ranks, shuffled apart from the others. The same at every call."""
        places = [np.cumsum(shares).searchsorted(quantile_levels(count) * shares.sum()) for shares in self.shares.T]
        return np.random.default_rng(0).permuted(np.take_along_axis(self.values, np.transpose(places), axis=0), axis=0)

    @classmethod
    def _padded(cls, distributions: Sequence[tuple[np.ndarray, np.ndarray]]) -> "Background":
        shape = max(len(values) for values, _ in distributions), len(distributions)
        padded = cls(np.full(shape, np.nan), np.zeros(shape))
        for index, (values, shares) in enumerate(distributions):
            padded.values[: len(values), index], padded.shares[: len(values), index] = values, shares
        return padded


class Parts(NamedTuple):
    """A row's whole is its base plus its values over all columns."""

    values: np.ndarray  # (rows, columns, outputs)
    base: np.ndarray  # (rows, outputs)


def parts_of_scores(ensemble: Ensemble, X: np.ndarray, background: Background, threads: int = 1) -> Parts:
    """The Shapley values of `ensemble.scores`. The base is the mean score over the background."""
    n_rows, n_columns = X.shape
    blocks, of_background = _in_blocks(ensemble, X), _in_blocks(ensemble, background.values)
    shares = _whole_blocks(background.shares, 0)
    by_block, base = np.zeros((len(blocks), n_columns, len(ensemble.intercept), WIDTH)), ensemble.intercept.copy()

    def explain_some(products: Products, means: np.ndarray, span: slice) -> None:
        table = products.new_table()
        for block, values in zip(blocks[span], by_block[span], strict=True):
            products.fill_table(*block, table)
            products.add_values(table, means, values)

    for products in _all_products(ensemble):
        means = _mean_factors(products, of_background, shares)
        base += products.mean(means)
        tasks = spans(len(blocks), 2 * WIDTH * len(products.terms.factors), threads)
        run_tasks(partial(explain_some, products, means), tasks, threads)

    values = by_block.transpose(0, 3, 1, 2).reshape(len(blocks) * WIDTH, n_columns, -1)[:n_rows]
    if ensemble.curves is not None:
        for index in range(n_columns):
            curve = partial(_additive_term, ensemble.curves, ensemble.trees.level_starts, index)
            mean = np.einsum("p,po->o", background.shares[:, index], curve(background.values))
            values[:, index] += curve(X) - mean
            base += mean
    return Parts(values, np.tile(base, (n_rows, 1)))


def _all_products(ensemble: Ensemble) -> Iterator[Products]:
    yield from leaf_products(ensemble)
    if ensemble.bumps is not None:
        yield from bump_products(ensemble.bumps)


def _whole_blocks(rows: np.ndarray, padding: float) -> np.ndarray:
    """(blocks, WIDTH, columns)"""
    padded = np.pad(rows, ((0, -len(rows) % WIDTH), (0, 0)), constant_values=padding)
    return np.ascontiguousarray(padded).reshape(-1, WIDTH, rows.shape[1])


def _in_blocks(ensemble: Ensemble, X: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each block as it is, and warped."""
    return list(zip(_whole_blocks(X, np.nan), _whole_blocks(ensemble.warp(X)[0], np.nan), strict=True))


def _mean_factors(products: Products, blocks: list[tuple[np.ndarray, np.ndarray]], shares: np.ndarray) -> np.ndarray:
    column = products.terms.column
    table, means = products.new_table(), np.zeros(len(column))
    for block, its_shares in zip(blocks, shares, strict=True):
        products.fill_table(*block, table)
        means += np.einsum("fp,fp->f", table, its_shares.T.take(column, axis=0))
    return means


def _additive_term(curves: Curves, level_starts: np.ndarray, index: int, X: np.ndarray) -> np.ndarray:
    """(rows, outputs): that of one column."""
    own, ends = slice(index, index + 1), slice(index, index + 2)
    alone = curves._replace(
        knot_starts=curves.knot_starts[ends], reach=curves.reach[own], blank_effects=curves.blank_effects[own]
    )
    return apply_curves(alone, level_starts[ends], X[:, own]).additive
