"""A last calibration of many classes' scores: a slope and an intercept for each, and one along their order.

The members' common slopes suit the common classes, and leave the rare ones far too timid.
"""

import numpy as np
from scipy.optimize import minimize

from smoothforest.numerics.losses import Loss

# Prior standard deviations of the change in: all slopes, each class's slope, each intercept.
_OF_ALL, _OF_EACH, _OF_INTERCEPTS = 0.6, 0.6, 2.0
# With an order: the expected change in all slopes, and in the slope along the order, with its deviation.
_ALL_WITH_ORDER, _ALONG_ORDER, _OF_ORDER = -0.35, 0.8, 0.8


def calibrate_classes(scores: np.ndarray, loss: Loss, ranks: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """A matrix and an intercept: `scores @ matrix + intercept` fit the left-out rows."""
    n_classes = scores.shape[1]
    centring = np.eye(n_classes) - 1 / n_classes
    centre = np.average(scores @ centring, axis=0, weights=loss.evidence)
    away = scores @ centring - centre
    direction = np.zeros(n_classes) if ranks is None else ranks - ranks.mean()
    along_order = np.outer(direction, direction) / (direction @ direction or 1)
    means = np.zeros(2 + 2 * n_classes)
    means[:2] = (0, 0) if ranks is None else (_ALL_WITH_ORDER, _ALONG_ORDER)
    spreads = np.repeat([_OF_ALL, _OF_ORDER, _OF_EACH, _OF_INTERCEPTS], [1, 1, n_classes, n_classes])

    def matrix_and_shift(standard: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        (of_all, of_order), of_each, shift = np.split(means + spreads * standard, [2, 2 + n_classes])
        return np.diag(1 + of_all + of_each) + of_order * along_order, centre + shift

    def cost_and_slopes(standard: np.ndarray) -> tuple[float, np.ndarray]:
        matrix, shift = matrix_and_shift(standard)
        evaluation = loss(away @ matrix + shift)
        errors = -evaluation.pull * loss.evidence[:, None]
        of_each = (errors * away).sum(axis=0)
        slopes = np.concatenate([[of_each.sum(), np.vdot(errors, away @ along_order)], of_each, errors.sum(axis=0)])
        return evaluation.value + standard @ standard / 2, slopes * spreads + standard

    found = minimize(cost_and_slopes, 0 * means, jac=True, method="L-BFGS-B", options={"maxfun": 150, "ftol": 1e-7})
    matrix, shift = matrix_and_shift(found.x)
    return centring @ matrix, shift - centre @ matrix
