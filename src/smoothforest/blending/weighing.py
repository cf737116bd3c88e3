"""How much each member of the blend counts, by its left-out scores."""

from typing import NamedTuple

import numpy as np

from smoothforest.numerics.calibration import Prior, base_scores, calibrate
from smoothforest.numerics.losses import Loss

_FEWEST_ROWS = 8
_OUTSIZE = 10  # median errors, at which a row counts half
_EXTREME = 3  # standard deviations
_CAUTION = 8  # rows outside the commonest class at which the fitted slopes are half trusted
_CAUTIOUS_FACTOR = 0.69  # on the expected slopes: that about reproduces a plain forest


class Expectation(NamedTuple):
    """About the members' slopes, before the rows are seen."""

    shares: np.ndarray  # by member, in any units
    units: np.ndarray  # of each slope: small for a member whose scores are log odds already, beside class shares
    total: float  # of the slopes, in those units
    trade: float  # the standard deviation of the slope that members trade with each other
    factor: float  # and of a factor on them all

    def take(self, chosen: np.ndarray) -> "Expectation":
        return self._replace(shares=self.shares[chosen], units=self.units[chosen])

    @property
    def prior(self) -> Prior:
        count, mean = len(self.shares), self.shares / self.shares.sum() * self.total * self.units
        covariance = self.trade**2 * np.outer(self.units, self.units) * (1.001 * np.eye(count) - 1 / count)
        return Prior(mean, np.linalg.inv(covariance + self.factor**2 * np.outer(mean, mean)))


class Weights(NamedTuple):
    slopes: np.ndarray
    intercept: np.ndarray


def weigh_values(left_out: np.ndarray, loss: Loss, prior: Prior) -> Weights:
    """`left_out` is (rows, 1, members).

    Outsize errors count less, or one row beside a step would hide that a member has all the others right. Not so
    at extreme targets, where a member that ignores them would win.
    """
    errors = np.abs(left_out[:, 0] - loss.targets)
    if len(errors) < _FEWEST_ROWS:  # some mix of the members would fit them exactly
        return Weights(prior.mean, np.zeros(1))
    best = errors.mean(axis=0).argmin()
    errors, start = errors[:, best], np.eye(left_out.shape[2] + 1)[best]  # if it is nearly exact, that must be found
    for _ in range(3):
        kept = 1 / (1 + (errors / (_OUTSIZE * np.median(errors) + 1e-3)) ** 2)
        kept[np.abs(loss.targets[:, 0]) > _EXTREME] = 1
        calibration = calibrate(left_out, loss._replace(evidence=loss.evidence * kept / kept.mean()), prior, start)
        errors, start = np.abs(calibration.scores - loss.targets)[:, 0], calibration.parameters
    slopes = calibration.slopes
    return Weights(slopes, np.average(loss.targets - left_out @ slopes, axis=0, weights=loss.evidence))


def weigh_classes(left_out: np.ndarray, loss: Loss, prior: Prior) -> Weights:
    """From a few rows of the rarer classes, slopes come out as often near zero as far too steep, hence the doubt."""
    slopes, intercept = calibrate(left_out, loss, prior)[:2]
    by_class, total = loss.evidence @ loss.targets, loss.evidence.sum()
    outside_commonest = total - max(by_class.max(), total - by_class.sum())
    doubt, cautious = _CAUTION / (outside_commonest + _CAUTION), _CAUTIOUS_FACTOR * prior.mean
    cautious_intercept = base_scores(loss) - np.average(left_out, axis=0, weights=loss.evidence) @ cautious
    return Weights(slopes + doubt * (cautious - slopes), intercept + doubt * (cautious_intercept - intercept))
