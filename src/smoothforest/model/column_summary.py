"""What the training table looked like, without its rows: each column's distribution, and how they move together."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from smoothforest.columns.schema import Schema
from smoothforest.limits import require
from smoothforest.model.arrays import Arrays, checked
from smoothforest.trees.arrays import starts_of

_PREFIX = "summary."


def quantile_levels(count: int) -> np.ndarray:
    """The middles of `count` equal shares."""
    return (np.arange(count) + 0.5) / count


@dataclass(frozen=True, eq=False)
class ColumnSummary:
    """A Gaussian copula: column j is its own distribution at the normal score `loadings[j] @ factors + noise`."""

    n_units: int  # the independent rows that it was made from
    target_mean: np.ndarray  # (outputs,)
    quantiles: np.ndarray  # (columns, points) at `quantile_levels`, of the values that are not blank
    level_counts: np.ndarray  # (columns,) the number of levels of a category or an ordinal, and otherwise 0
    level_shares: np.ndarray  # (all levels,) among the values that are not blank
    blank_shares: np.ndarray  # (columns,)
    loadings: np.ndarray  # (columns, factors)
    groups: np.ndarray  # (columns,) the same number for columns that correlate tightly

    def known_values(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """A column's values when it is not blank, ascending and encoded, and their shares."""
        if count := self.level_counts[index]:
            first = self.level_counts[:index].sum()
            return np.arange(count, dtype=np.float64), self.level_shares[first : first + count].astype(np.float64)
        values, counts = np.unique(self.quantiles[index], return_counts=True)
        return values, counts / counts.sum()

    def distribution(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """A column on its own: values, the last of which is the blank, and shares that sum to 1."""
        (values, shares), blank = self.known_values(index), float(self.blank_shares[index])
        return np.append(values, np.nan), np.append((1 - blank) * shares / shares.sum(), blank)

    def made_up_rows(self, count: int) -> np.ndarray:
        """(count, columns): encoded rows like the training rows, the same at every call."""
        rng, loadings = np.random.default_rng(0), self.loadings.astype(np.float64)
        own_spread = np.sqrt((1 - (loadings**2).sum(axis=1)).clip(0))
        scores = np.einsum("rf,cf->rc", rng.normal(size=(count, loadings.shape[1])), loadings)
        scores += own_spread * rng.normal(size=scores.shape)
        # Evenly spaced ranks give each column exactly its distribution, however few rows are drawn.
        ranks = quantile_levels(count)[np.argsort(np.argsort(scores, axis=0), axis=0)]
        X = np.column_stack([self._values_at(index, each) for index, each in enumerate(ranks.T)])
        X[rng.random(X.shape) < self.blank_shares] = np.nan
        return X

    def _values_at(self, index: int, ranks: np.ndarray) -> np.ndarray:
        values, shares = self.known_values(index)
        if not self.level_counts[index] and len(values) == self.quantiles.shape[1] > 4:  # no ties: a measurement
            return np.interp(ranks, quantile_levels(len(values)), values)
        return values[np.cumsum(shares / shares.sum())[:-1].searchsorted(ranks)]


def pack_summary(summary: ColumnSummary) -> tuple[Arrays, dict[str, Any]]:
    arrays = {
        "target_mean": summary.target_mean,
        "quantiles": summary.quantiles,
        "level_shares": summary.level_shares,
        "blank_shares": summary.blank_shares,
        "loadings": summary.loadings,
        "groups": summary.groups.astype(np.uint32),
    }
    return {_PREFIX + name: array for name, array in arrays.items()}, {"n_units": summary.n_units}


def unpack_summary(arrays: Arrays, header: dict[str, Any], schema: Schema, n_outputs: int) -> ColumnSummary:
    n_units, n_columns, counts = header["n_units"], len(schema.columns), level_counts_of(schema)
    require(type(n_units) is int and 0 < n_units < 2**53, "its number of training rows is impossible")
    summary = ColumnSummary(
        n_units,
        checked(arrays, _PREFIX + "target_mean", np.float64, n_outputs),
        checked(arrays, _PREFIX + "quantiles", np.float64, n_columns, None),
        counts,
        checked(arrays, _PREFIX + "level_shares", np.float32, counts.sum()),
        checked(arrays, _PREFIX + "blank_shares", np.float32, n_columns),
        checked(arrays, _PREFIX + "loadings", np.float32, n_columns, None),
        checked(arrays, _PREFIX + "groups", np.unsignedinteger, n_columns),
    )
    quantiles, shares = summary.quantiles, np.append(summary.level_shares, summary.blank_shares)
    require(quantiles.size and (quantiles[:, 1:] >= quantiles[:, :-1]).all(), "its quantiles are out of order")
    require(((shares >= 0) & (shares <= 1)).all(), "a share of its training rows is impossible")
    totals = np.diff(np.append(0, np.cumsum(summary.level_shares, dtype=np.float64))[starts_of(counts)])
    require(np.allclose(totals, counts > 0, atol=1e-3), "the shares of a column's levels do not add up")
    require(np.abs(summary.loadings).max(initial=0) <= 1.001, "its columns' correlations are impossible")
    require(summary.groups.max() < n_columns, "its groups of columns are impossible")
    return summary


def level_counts_of(schema: Schema) -> np.ndarray:
    return np.array([len(column.levels) for column in schema.columns], np.int64)
