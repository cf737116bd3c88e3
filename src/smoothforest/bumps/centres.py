"""Where bumps and landmarks stand. A model holds no training rows, so each is a mix of a few neighbours."""

import numpy as np

from smoothforest.bumps.shape import squared_distances
from smoothforest.trees.sample import some_rows

_MOST_CANDIDATES = 3000
_MIXED = 3


def distinct_rows(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The indices of a bounded number of points that differ."""
    rows = some_rows(len(points), _MOST_CANDIDATES, rng)
    keys = (points[rows] * rng.random(points.shape[1])).sum(axis=1).round(7)
    return rows[np.sort(np.unique(keys, return_index=True)[1])]


def spread_out(points: np.ndarray, count: int) -> np.ndarray:
    """The indices of some points, each the furthest from those before it, so that no small cluster is missed."""
    if count >= len(points):
        return np.arange(len(points))
    chosen, lengths, gaps = [0], np.einsum("rc,rc->r", points, points), np.full(len(points), np.inf)
    while len(chosen) < count:
        gaps = np.minimum(gaps, lengths - 2 * (points @ points[chosen[-1]]) + lengths[chosen[-1]])
        chosen.append(int(gaps.round(7).argmax()))
    return np.array(chosen)


def mixes_near(points: np.ndarray, anchors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each anchor among distinct points, a place between it and its neighbours, exact in float32 as it is saved."""
    n_mixed = min(_MIXED, len(points))
    # Ties go by chance and not by rounding, so that a column's units do not matter.
    distances = squared_distances(points[anchors], points) * rng.uniform(1, 1.001, len(points))
    neighbours = np.sort(np.argpartition(distances, n_mixed - 1, axis=1)[:, :n_mixed], axis=1)
    shares = rng.dirichlet(np.full(n_mixed, 2.0), len(anchors))
    mixes = (points[anchors] + np.einsum("an,anc->ac", shares, points[neighbours])) / 2
    return mixes.astype(np.float32).astype(np.float64)
