"""Made-up rows that are like the training rows."""

import numpy as np

_SWAP_SHARE, _NUDGE = 0.15, 0.15


def jitter(X: np.ndarray, rows: np.ndarray, is_numeric: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """New rows near the given ones: measurements move a little, and some cells come from another row."""
    shape, near = (len(rows), X.shape[1]), X[rows]
    is_measurement = is_numeric & ((np.diff(np.sort(X[:: len(X) // 1000 + 1], axis=0), axis=0) > 0).sum(axis=0) > 5)
    towards = np.take_along_axis(X, rng.integers(len(X), size=shape), axis=0) - near
    near += np.nan_to_num(towards) * rng.normal(0, _NUDGE, shape) * is_measurement
    return crossed(near, X, _SWAP_SHARE, rng)


def crossed(rows: np.ndarray, X: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """The rows, each with about that share of its cells taken from one row of X."""
    return np.where(rng.random(rows.shape) < share, X[rng.integers(len(X), size=len(rows))], rows)
