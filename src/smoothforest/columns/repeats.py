"""Rows that are not independent observations: pasted copies and replicates."""

from itertools import islice

import numpy as np


def copy_units(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Number the rows so that copies share a number. Repeats that chance explains keep their own.

    Chance is the columns drawn independently. Three yes/no columns repeat all the time; measurements do not.
    """
    n_rows = len(X)
    own = np.arange(n_rows)
    for column in y, *X.T[:3]:
        if (np.diff(np.sort(column)) > 0).all():
            return own
    table = np.column_stack([X, y]) + 0.0  # -0.0 becomes 0.0
    table[np.isnan(table)] = np.inf
    as_bytes = table.view(np.dtype((np.void, table.strides[0]))).ravel()
    _, first, pattern, counts = np.unique(as_bytes, return_index=True, return_inverse=True, return_counts=True)
    repeated = np.flatnonzero(counts > 1)
    if not len(repeated):
        return own

    expected_copies, expected_pairs = np.full(len(repeated), float(n_rows)), n_rows * (n_rows - 1) / 2
    for column in table.T:
        values, frequency = np.unique(column, return_counts=True)
        expected_copies *= frequency[np.searchsorted(values, column[first[repeated]])] / n_rows
        expected_pairs *= float(frequency @ (frequency - 1)) / (n_rows * (n_rows - 1))
    if counts @ (counts - 1) / 2 <= 2 * expected_pairs:
        return own
    is_copy = np.isin(pattern, repeated[expected_copies < counts[repeated] / 10])
    is_copy &= np.isin(pattern, repeated[expected_copies < 0.5])
    return np.unique(np.where(is_copy, first[pattern], own), return_inverse=True)[1]


def look_like_replicates(X: np.ndarray, units: np.ndarray) -> bool:
    """Whether most rows sit in tight little clusters, as repeated measurements of a specimen do.

    `X` holds numeric columns. Only those with many distinct values count, so a replicate's number hides nothing. Rows
    of one unit count as one, as do exact ties, which coarse scales make by chance.
    """
    X = X[np.unique(units, return_index=True)[1]]
    fewest_values = np.clip(len(X) // 20, 10, 100)
    measured = list(islice((x for x in X.T if len(np.unique(x)) >= fewest_values), 50))
    if len(measured) < 2:
        return False
    # Ranks, so that heavy tails do not make the ordinary rows look close.
    ranks = np.unique(np.column_stack([np.searchsorted(np.sort(x), x) for x in measured]), axis=0).astype(np.float32)
    if len(ranks) < 20:
        return False
    asked, n_near = ranks[:: max(1, len(ranks) // 200)], min(30, len(ranks) // 5)
    distances = np.array([np.sort(np.linalg.norm(ranks - row, axis=1))[1 : n_near + 1] for row in asked])
    # A cluster ends where the next neighbour is twice as far. In a plane, a third of scattered rows see such a gap.
    is_clustered = (2 * distances[:, :-1] < distances[:, 1:]).any(axis=1)
    return bool(is_clustered.mean() > 0.5 + 0.7 / np.sqrt(len(asked)))
