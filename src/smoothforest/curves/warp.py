"""A rank-based coordinate for each numeric column, in which one bandwidth suits the whole column."""

import numpy as np
from scipy.special import ndtr, ndtri

from smoothforest.curves.splines import Curves
from smoothforest.numerics.scales import centre_and_spread
from smoothforest.trees.arrays import starts_of
from smoothforest.trees.sample import Sample

_KNOTS = 16
_RANK_SHARE = 0.7  # the rest is the standardised value, which keeps gaps between clusters
_TAILS = (1.9, 2.6)  # of the furthest value, in standard deviations: no tail, and a clear one
_WINDOW_ROWS, _LEEWAY = 12, 2.0
_REACH = 0.5  # of a column's range: how far past its ends a curve goes on before it levels off


def fit_warp(sample: Sample) -> Curves:
    """Increasing curves of about unit variance through some quantiles' normal scores. The additive term is zero."""
    ascending = np.sort(sample.X.T)  # blanks go last
    counts = np.maximum((~np.isnan(ascending)).sum(axis=1), 1)[:, None]
    levels = ndtr(ndtri(0.5 / counts) * np.linspace(1, -1, _KNOTS))
    places = (levels * counts).astype(np.int64)
    knots = np.take_along_axis(ascending, places, axis=1)
    is_new = np.diff(knots, prepend=-np.inf) > 1e-290  # any closer, and a slope would overflow
    is_new &= (sample.is_numeric & (is_new.sum(axis=1) > 1))[:, None]
    column = is_new.nonzero()[0]

    scores = _steady_scores(ascending, counts, places)
    share = np.exp(-0.5 * ndtri(levels) ** 2)  # of the rows that each knot stands for
    share /= share.sum(axis=1, keepdims=True)
    scores -= (share * scores).sum(axis=1, keepdims=True)
    scores /= np.maximum(np.sqrt((share * scores**2).sum(axis=1, keepdims=True)), 0.2)
    centre, spread = centre_and_spread(sample.X)
    flat = knots[is_new]
    # A column without tails needs no warp, and would get only noise from one.
    furthest = np.maximum(knots[:, -1] - centre, centre - knots[:, 0]) / spread
    rank_share = _RANK_SHARE * np.interp(furthest, _TAILS, (0.15, 1))[column]
    values = rank_share * scores[is_new] + (1 - rank_share) * (flat - centre[column]) / spread[column]

    reach = np.where(is_new.any(axis=1), _REACH * (knots[:, -1] - knots[:, 0]), 1)
    starts, slopes = starts_of(is_new.sum(axis=1)), _monotone_slopes(flat, values, column)
    # Beyond the data, the warp is no steeper than it is on average.
    firsts, lasts = np.unique(starts)[:-1], np.unique(starts)[1:] - 1
    for end in firsts, lasts:
        slopes[end] = np.minimum(slopes[end], (values[lasts] - values[firsts]) / (flat[lasts] - flat[firsts]))
    sizes = len(flat), sample.level_starts[-1], sample.n_columns
    at_knots, *effects = (np.zeros((size, sample.targets.shape[1])) for size in sizes)
    return Curves(
        starts, flat, np.column_stack([values, at_knots]), np.column_stack([slopes, at_knots]), reach, *effects
    )


def _steady_scores(ascending: np.ndarray, counts: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(columns, knots): normal scores that rise no faster between two knots than over a window of rows around them.

    Otherwise two values that happen to be close would make the warp, and so every gradient, steep between them.
    """
    missing = np.maximum(np.maximum(_WINDOW_ROWS, 2 * np.sqrt(counts).astype(np.int64)) - np.diff(places), 0)
    lower = np.clip(places[:, :-1] - missing // 2, 0, np.maximum(counts - 1 - missing - np.diff(places), 0))
    upper = np.minimum(lower + missing + np.diff(places), counts - 1)
    values = np.take_along_axis(ascending, np.column_stack([places, lower, upper]), axis=1)
    ends = [
        sum(np.searchsorted(each, at, side) for side in ("left", "right"))
        for each, at in zip(ascending, values, strict=True)
    ]
    scores = ndtri(np.clip(np.array(ends) / (2 * counts), 1e-9, 1 - 1e-9))

    (knots, low, high), (at_knots, at_low, at_high) = (
        np.split(each, [_KNOTS, 2 * _KNOTS - 1], axis=1) for each in (values, scores)
    )
    steady = (at_high - at_low) * np.nan_to_num(np.diff(knots) / np.maximum(high - low, 1e-300))
    return np.cumsum(np.column_stack([0 * counts, np.minimum(np.diff(at_knots), _LEEWAY * steady)]), axis=1)


def _monotone_slopes(knots: np.ndarray, values: np.ndarray, column: np.ndarray) -> np.ndarray:
    """The harmonic mean of the secants on either side, which keeps each cubic increasing."""
    runs = np.full(len(knots) + 1, np.nan)
    is_inside = np.diff(column) == 0
    runs[1:-1][is_inside] = np.diff(knots)[is_inside] / np.maximum(np.diff(values)[is_inside], 1e-12)
    before, after = runs[:-1], runs[1:]
    return 2 / (np.where(np.isnan(before), after, before) + np.where(np.isnan(after), before, after))
