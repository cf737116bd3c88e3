"""A rank-based coordinate for each numeric column, in which one bandwidth suits the whole column."""

import numpy as np
from scipy.special import ndtr, ndtri

from smoothforest.curves.splines import Curves
from smoothforest.numerics.scales import centre_and_spread
from smoothforest.trees.arrays import starts_of
from smoothforest.trees.sample import Sample

_KNOTS = 16
_RANK_SHARE = 0.7  # the rest is the standardised value, which keeps gaps between clusters


def fit_warp(sample: Sample) -> Curves:
    """Increasing curves of about unit variance through some quantiles' normal scores. The additive term is zero."""
    ascending = np.sort(sample.X.T)  # blanks go last
    counts = np.maximum((~np.isnan(ascending)).sum(axis=1), 1)[:, None]
    levels = ndtr(ndtri(0.5 / counts) * np.linspace(1, -1, _KNOTS))
    knots = np.take_along_axis(ascending, (levels * counts).astype(np.int64), axis=1)
    is_new = np.diff(knots, prepend=-np.inf) > 1e-290  # any closer, and a slope would overflow
    is_new &= (sample.is_numeric & (is_new.sum(axis=1) > 1))[:, None]
    column = is_new.nonzero()[0]

    ends = [
        sum(np.searchsorted(values, at, side) for side in ("left", "right"))
        for values, at in zip(ascending, knots, strict=True)
    ]
    scores = ndtri(np.clip(np.array(ends) / (2 * counts), 1e-9, 1 - 1e-9))
    share = np.exp(-0.5 * ndtri(levels) ** 2)  # of the rows that each knot stands for
    share /= share.sum(axis=1, keepdims=True)
    scores -= (share * scores).sum(axis=1, keepdims=True)
    scores /= np.maximum(np.sqrt((share * scores**2).sum(axis=1, keepdims=True)), 0.2)
    centre, spread = centre_and_spread(sample.X)
    flat = knots[is_new]
    values = _RANK_SHARE * scores[is_new] + (1 - _RANK_SHARE) * (flat - centre[column]) / spread[column]

    reach = np.where(is_new.any(axis=1), (knots[:, -1] - knots[:, 0]) / 2, 1)
    starts, slopes = starts_of(is_new.sum(axis=1)), _monotone_slopes(flat, values, column)
    # Two extreme values that happen to be close must not set the slope beyond them.
    firsts, lasts = np.unique(starts)[:-1], np.unique(starts)[1:] - 1
    for end in firsts, lasts:
        slopes[end] = np.minimum(slopes[end], (values[lasts] - values[firsts]) / (flat[lasts] - flat[firsts]))
    sizes = len(flat), sample.level_starts[-1], sample.n_columns
    at_knots, *effects = (np.zeros((size, sample.targets.shape[1])) for size in sizes)
    return Curves(
        starts, flat, np.column_stack([values, at_knots]), np.column_stack([slopes, at_knots]), reach, *effects
    )


def _monotone_slopes(knots: np.ndarray, values: np.ndarray, column: np.ndarray) -> np.ndarray:
    """The harmonic mean of the secants on either side, which keeps each cubic increasing."""
    runs = np.full(len(knots) + 1, np.nan)
    is_inside = np.diff(column) == 0
    runs[1:-1][is_inside] = np.diff(knots)[is_inside] / np.maximum(np.diff(values)[is_inside], 1e-12)
    before, after = runs[:-1], runs[1:]
    return 2 / (np.where(np.isnan(before), after, before) + np.where(np.isnan(after), before, after))
