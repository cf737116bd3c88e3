"""Making the additive term monotone in some columns."""

import numpy as np
from scipy.optimize import isotonic_regression

from smoothforest.curves.splines import Curves


def made_monotone(curves: Curves, monotonic: tuple[int, ...], X: np.ndarray) -> Curves:
    """With each constrained column's term moved to about the nearest that never goes the wrong way, on the rows X."""
    values, slopes = curves.values.copy(), curves.slopes.copy()
    for column in np.flatnonzero(np.array(monotonic) * np.diff(curves.knot_starts)):
        own, direction = slice(*curves.knot_starts[column : column + 2]), monotonic[column]
        knots, x = curves.knots[own], X[~np.isnan(X[:, column]), column]
        nearby = np.bincount(np.searchsorted(knots[:-1] / 2 + knots[1:] / 2, x), minlength=len(knots)) + 1e-3
        rising = isotonic_regression(direction * values[own, 1], weights=nearby).x
        # A cubic is monotone if neither end's slope exceeds three times its secant (Fritsch and Carlson).
        secants = np.diff(rising) / np.diff(knots)
        steepest = 3 * np.minimum(np.append(secants, np.inf), np.append(np.inf, secants))
        values[own, 1], slopes[own, 1] = (
            direction * rising,
            direction * np.clip(direction * slopes[own, 1], 0, steepest),
        )
    return curves._replace(values=values, slopes=slopes)
