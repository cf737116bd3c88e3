"""Making the summary of a table's columns that a model keeps."""

import numpy as np

from smoothforest.columns.correlation import normal_scores, tight_groups
from smoothforest.columns.schema import Schema
from smoothforest.model.column_summary import ColumnSummary, level_counts_of, quantile_levels
from smoothforest.threads import one_blas_thread
from smoothforest.trees.sample import Sample, some_rows

_MOST_ROWS, _MOST_VALUES_OF_A_CODE = 20_000, 10
_FEWEST_NUMBERS, _MOST_NUMBERS, _NUMBERS_IN_ALL = 7, 25, 30_000  # quantiles, and again factors, for each column


def summarise(sample: Sample, schema: Schema) -> ColumnSummary:
    # Fewer numbers than rows, so that not even a tiny table can be read back from them.
    size = int(np.clip(_NUMBERS_IN_ALL // sample.n_columns, _FEWEST_NUMBERS, _MOST_NUMBERS))
    n_points, n_factors = min(size, max(1, len(sample) // 2)), min(size, len(sample) // 4)
    level_counts = level_counts_of(schema)
    rows = some_rows(len(sample), _MOST_ROWS, np.random.default_rng(0))
    quantiles, level_shares = np.zeros((sample.n_columns, n_points)), [np.zeros(0)]
    for index, n_levels in enumerate(level_counts):
        if n_levels:
            level_shares.append(_level_shares(sample.X[:, index], sample.weights, n_levels))
        else:
            quantiles[index] = _quantiles(sample.X[rows, index], sample.weights[rows], n_points)
    scores = normal_scores(sample.X, sample.level_starts)
    return ColumnSummary(
        sample.n_units,
        sample.mean,
        quantiles,
        level_counts,
        np.concatenate(level_shares).astype(np.float32),
        np.average(np.isnan(sample.X[rows]), axis=0, weights=sample.weights[rows]).astype(np.float32),
        _loadings(scores, n_factors).astype(np.float32),
        tight_groups(scores),
    )


def _level_shares(x: np.ndarray, weights: np.ndarray, n_levels: int) -> np.ndarray:
    is_known = ~np.isnan(x)
    totals = np.bincount(x[is_known].astype(np.int64), weights[is_known], n_levels)
    return totals / totals.sum() if is_known.any() else np.full(n_levels, 1 / n_levels)


def _quantiles(x: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """A common value, such as a count of zero, stays as it is. Any other is moved halfway to its neighbour."""
    is_known = ~np.isnan(x)
    values, inverse = np.unique(x[is_known], return_inverse=True)
    if len(values) < 2:
        return np.full(count, values.sum())
    shares = np.bincount(inverse, weights[is_known]) / weights[is_known].sum()
    places = np.cumsum(shares).searchsorted(quantile_levels(count))
    halfway = (values[:-1] / 2 + values[1:] / 2)[places.clip(max=len(values) - 2)]
    is_common = (shares[places] * count >= 1) | (len(values) <= _MOST_VALUES_OF_A_CODE < len(inverse))
    return np.sort(np.where(is_common, values[places], halfway))


def _loadings(scores: np.ndarray, n_factors: int) -> np.ndarray:
    """The columns' correlations with their leading principal components."""
    with one_blas_thread():
        directions, sizes, _ = np.linalg.svd(scores, full_matrices=False)
    return (directions * sizes)[:, :n_factors]
