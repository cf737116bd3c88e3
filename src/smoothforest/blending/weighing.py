"""How much each member of the blend counts."""

from typing import NamedTuple

import numpy as np

from smoothforest.numerics.calibration import Prior, base_scores, calibrate
from smoothforest.numerics.losses import Loss
from smoothforest.trees.sample import Sample


class _Belief(NamedTuple):
    """About a member's slope, before the rows are seen."""

    expected: float
    unit: float = 1.0  # of the slope: small for a member whose scores are log odds already, beside class shares
    cautious: float = 0.0  # what about reproduces a plain forest


_ABOUT_VALUES = {"random_forest": _Belief(0.2), "best_forest": _Belief(0.2), "refitted": _Belief(0.6)}
_ABOUT_CLASSES = {
    "random_forest": _Belief(2.2, cautious=1.0),
    "best_forest": _Belief(2.2, cautious=3.0),
    "refitted": _Belief(2.0, cautious=1.0),
    "logistic": _Belief(1.3, unit=0.15, cautious=0.3),
}
MEMBERS = tuple(_ABOUT_CLASSES)
# Standard deviations: of the slope that members trade with each other, and of a factor on them all.
_LEEWAY_OF_VALUES, _LEEWAY_OF_CLASSES = (0.28, 0.05), (1.7, 0.35)
_OUTSIZE = 10  # median errors, at which a row counts half
_CAUTION = 8  # rows outside the commonest class at which the fitted slopes are half trusted


def weigh(sample: Sample, rows: np.ndarray, left_out: np.ndarray, names: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The members' slopes and the intercept, from their (rows, outputs, members) left-out scores."""
    is_regression = sample.labels is None
    beliefs = _ABOUT_VALUES if is_regression else _ABOUT_CLASSES
    expected, unit, cautious = np.array([beliefs[name] for name in names]).T
    expected *= unit * sum(belief.expected for belief in beliefs.values()) / expected.sum()
    trade, factor = _LEEWAY_OF_VALUES if is_regression else _LEEWAY_OF_CLASSES
    covariance = trade**2 * np.outer(unit, unit) * (1.001 * np.eye(len(names)) - 1 / len(names))
    covariance += factor**2 * np.outer(expected, expected)
    loss = Loss(sample.targets[rows], sample.evidence[rows], not is_regression)
    prior = Prior(expected, np.linalg.inv(covariance))
    if sample.labels is None:
        return _weigh_values(left_out, loss, prior)

    # From a few rows of the rarer classes, slopes come out as often near zero as far too steep.
    slopes, intercept = calibrate(left_out, loss, prior)[:2]
    by_class = np.bincount(sample.labels, sample.evidence)
    doubt, cautious = _CAUTION / (by_class.sum() - by_class.max() + _CAUTION), cautious * unit
    cautious_intercept = base_scores(loss) - np.average(left_out, axis=0, weights=loss.evidence) @ cautious
    return slopes + doubt * (cautious - slopes), intercept + doubt * (cautious_intercept - intercept)


def _weigh_values(left_out: np.ndarray, loss: Loss, prior: Prior) -> tuple[np.ndarray, np.ndarray]:
    """Outsize errors count less, or one row beside a step would hide that a member has all the others right."""
    errors = np.abs(left_out[:, 0] - loss.targets)
    errors = errors[:, errors.mean(axis=0).argmin()]
    for _ in range(3):
        kept = 1 / (1 + (errors / (_OUTSIZE * np.median(errors) + 1e-3)) ** 2)
        calibration = calibrate(left_out, loss._replace(evidence=loss.evidence * kept / kept.mean()), prior)
        errors = np.abs(calibration.scores - loss.targets)[:, 0]
    return calibration.slopes, np.average(loss.targets - left_out @ calibration.slopes, axis=0, weights=loss.evidence)
