"""Tables and awkward rows for the tests of imports and exports."""

import numpy as np


def numeric_table(n_classes=0, n_rows=150, blanks=True, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4))
    y = np.sin(2 * X[:, 0]) + X[:, 1] + 0.3 * rng.normal(size=n_rows)
    X[:, 2] = X[:, 2].round()
    if blanks:
        X[(y > 1) & (rng.random(n_rows) < 0.7), 3] = np.nan  # so that some split parts blanks from all numbers
        X[rng.random(n_rows) < 0.1, 1] = np.nan
    return X, labels_of(y, n_classes)


def labels_of(y, n_classes):
    return np.argsort(np.argsort(y)) * n_classes // len(y) if n_classes else y


def rows_on_thresholds(trees, X, most=150, seed=0):
    """Rows of X with one number moved onto a threshold, and onto its neighbours in float64 and float32."""
    rng = np.random.default_rng(seed)
    is_numeric = np.diff(trees.level_starts) == 0
    splits = np.flatnonzero(~trees.is_leaf & is_numeric[trees.feature] & (np.abs(trees.threshold) < 1e30))
    splits = rng.permutation(splits)[:most]
    exact = trees.threshold[splits]
    sides = [np.nextafter(start, side) for start in (exact, exact.astype(np.float32)) for side in (-np.inf, np.inf)]
    values = np.concatenate([exact, exact.astype(np.float32), *sides])
    rows = X[rng.integers(len(X), size=len(values))]
    rows[np.arange(len(rows)), np.tile(trees.feature[splits], 6)] = values
    return rows


def with_blanks(X, seed=0):
    return np.where(np.random.default_rng(seed).random(X.shape) < 0.25, np.nan, X)
