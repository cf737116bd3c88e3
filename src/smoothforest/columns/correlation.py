"""How columns move together."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import gammaln, ndtri

from smoothforest.threads import one_blas_thread

TIGHT = 0.9  # columns that correlate more than this cannot be changed apart without leaving the data
_MOST_ROWS, _BLOCK = 500, 256


def normal_scores(X: np.ndarray, level_starts: np.ndarray) -> np.ndarray:
    """(columns, some rows): ranks as normal quantiles, scaled so that the product of two columns is their correlation.

    A blank is 0, as is a whole category of more than two levels, which have no order.
    """
    rows = np.random.default_rng(0).permutation(len(X))[:_MOST_ROWS]
    scores = np.zeros((X.shape[1], len(rows)))
    for index in np.flatnonzero(np.diff(level_starts) <= 2):
        x = X[rows, index]
        is_known = ~np.isnan(x)
        known = x[is_known]
        ordered = np.sort(known)
        if len(known) and ordered[0] < ordered[-1]:
            middles = ndtri((ordered.searchsorted(known) + ordered.searchsorted(known, "right")) / (2 * len(known)))
            middles -= middles.mean()
            scores[index, is_known] = middles / np.sqrt((middles**2).sum())
    return scores


def tight_groups(scores: np.ndarray) -> np.ndarray:
    """A number for each column, shared by those that a chain of tight correlations joins, as in a spectrum."""
    n_columns, n_rows = scores.shape
    groups, scores = np.arange(n_columns), scores.astype(np.float32)
    # Among many columns of few rows, some pairs correlate tightly by chance, or even sort the rows alike.
    chance = 0.005 / n_columns**2
    if n_rows <= 3 or -gammaln(n_rows + 1) > np.log(chance):
        return groups
    least = max(TIGHT, np.tanh(-ndtri(chance) / np.sqrt(n_rows - 3)))
    for first in range(0, n_columns, _BLOCK):
        with one_blas_thread():
            correlations = scores[first : first + _BLOCK] @ scores[first:].T
        ones, others = np.nonzero(np.abs(correlations) > least)
        links = coo_array((np.ones(len(ones), bool), (groups[first + ones], groups[first + others])), (n_columns,) * 2)
        groups = connected_components(links, directed=False)[1][groups]
    return np.unique(groups, return_inverse=True)[1]


def members_of(groups: np.ndarray) -> list[np.ndarray]:
    """The columns of each group."""
    return np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
