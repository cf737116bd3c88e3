"""Finding where a model's training rows lie, in the columns that matter to it."""

from typing import NamedTuple

import numpy as np

from smoothforest.bumps.centres import distinct_rows, mixes_near, spread_out
from smoothforest.bumps.coordinates import coordinates_for
from smoothforest.bumps.shape import squared_distances
from smoothforest.bumps.support import Support
from smoothforest.model.ensemble import Ensemble, Fade
from smoothforest.trees.sample import Sample

MOST_LANDMARKS, _FEW_LANDMARKS = 96, 16
_MOST_FADE_ROWS, _FADE_MARGIN = 10_000, 1.25
_MOST_PROBES, _MOST_PROBED_ROWS, _FEWEST_PROBED_ROWS = 1500, 48, 8
_LEAST_SHARE = 0.1  # of the weight is dealt out evenly, since a column that seems idle may matter elsewhere
_MOST_CELLS = 2**20


class Survey(NamedTuple):
    support: Support
    distances: np.ndarray  # of each row, to the nearest landmark that is not its own unit's


def fade_for(ensemble: Ensemble, sample: Sample, is_small: bool, rng: np.random.Generator, threads: int) -> Fade | None:
    """For a classifier: away from all its rows, the scores return to those of the class shares."""
    if sample.is_constant:
        return None
    near = sample.take(sample.some_units(_MOST_FADE_ROWS, rng))
    weights = column_weights(ensemble, near.X, rng, threads) * sample.is_free  # or fading would undo a constraint
    support, distances = survey(near, weights, 0.99, rng, _FEW_LANDMARKS if is_small else MOST_LANDMARKS)
    base = ensemble.link.moves(np.zeros((1, len(sample.mean))), sample.mean[None])[0]
    # Where some rows lie far apart, as in a heavy tail, it is ordinary to be far, and scores fade slowly.
    tail = support.radius - float(np.median(distances))
    length = 0.15 + 3 * tail + 6 * tail**2
    return Fade(support._replace(radius=_FADE_MARGIN * support.radius), base, length**-2)


def survey(
    sample: Sample, weights: np.ndarray, share_inside: float, rng: np.random.Generator, most: int = MOST_LANDMARKS
) -> Survey:
    """`weights` are by column, and `share_inside` of ordinary new rows are to lie within the radius."""
    coordinates = coordinates_for(sample.X, sample.level_starts).scaled(weights)
    points = coordinates.of(sample.X, sample.X)
    candidates = distinct_rows(points, rng)
    anchors = spread_out(points[candidates], min(most, max(8, _MOST_CELLS // 32 // max(1, points.shape[1]))))
    landmarks = mixes_near(points[candidates], anchors, rng)

    squares = squared_distances(points, landmarks).clip(0)
    is_own = (sample.units[:, None] == sample.units[candidates[anchors]]) & (sample.n_units > 1)
    distances = np.sqrt(np.where(is_own & ~is_own.all(axis=1, keepdims=True), np.inf, squares).min(axis=1))
    radius = float(np.quantile(distances, share_inside))
    return Survey(Support(coordinates, landmarks, radius, weights * ~np.isnan(sample.X).any(axis=0)), distances)


def column_weights(ensemble: Ensemble, X: np.ndarray, rng: np.random.Generator, threads: int) -> np.ndarray:
    """By how far the scores move when a column takes another row's value. Their squares sum to 1."""
    varies = np.flatnonzero(np.fmax.reduce(X, axis=0) > np.fmin.reduce(X, axis=0))
    shares, n_rows = np.zeros(X.shape[1]), min(_MOST_PROBED_ROWS, _MOST_PROBES // (len(varies) + 1))
    if len(varies) and n_rows >= _FEWEST_PROBED_ROWS:
        probes = np.tile(X[rng.integers(len(X), size=n_rows)], (len(varies) + 1, 1, 1))
        probes[np.arange(len(varies)), :, varies] = X[rng.integers(len(X), size=n_rows)][:, varies].T
        scores = ensemble.scores(probes.reshape(-1, X.shape[1]), threads).reshape(len(probes), -1)
        moves = scores[:-1] - scores[-1]
        shares[varies] = ((moves / (np.abs(moves).max() or 1)) ** 2).sum(axis=1)
    shares = (1 - _LEAST_SHARE) * shares / (shares.sum() or 1) + _LEAST_SHARE / len(shares)
    return np.sqrt(shares / shares.sum())
