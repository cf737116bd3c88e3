"""The scale that a numeric target is fitted on, and the way back to its mean in the user's units."""

from typing import NamedTuple

import numpy as np

from smoothforest.numerics.scales import centre_and_spread
from smoothforest.tasks.ranges import Bend

_SLOPE_SPREAD = 0.05  # a priori, of the factor on bent scores


class Scale(NamedTuple):
    """values = bend(origin + unit * standard scores)"""

    bend: Bend
    origin: float
    unit: float

    @classmethod
    def of(cls, bend: Bend, y: np.ndarray) -> "Scale":
        origin, unit = centre_and_spread(bend.straighten(y)[:, None])
        return cls(bend, float(origin[0]), float(unit[0]))

    def standard(self, y: np.ndarray) -> np.ndarray:
        return (self.bend.straighten(y) - self.origin) / self.unit

    def values(self, scores: np.ndarray) -> np.ndarray:
        return self.bend(self.origin + self.unit * scores)

    def for_the_mean(self, scores: np.ndarray, y: np.ndarray, evidence: np.ndarray) -> "Scale":
        """Moved so that these left-out scores give the targets' mean. Unmoved, a bend gives about their median."""
        if self.bend.is_straight:
            return self
        scale, design = self, np.column_stack([np.ones(len(y)), scores])
        for _ in range(8):  # Fisher scoring, for errors whose variance grows as the bend's slope to the power 1.5
            values = scale.values(scores)
            slopes = self.bend.slope_at(values)
            slopes = np.maximum(slopes, 1e-9 * slopes.max())
            misses, weights = (y - values) / slopes, evidence * np.sqrt(slopes / slopes.mean())
            precision = (np.average(misses**2, weights=weights) + 1e-12) / (_SLOPE_SPREAD * self.unit) ** 2
            system = design.T @ (design * weights[:, None]) + np.diag([0, precision])
            pull = design.T @ (weights * misses) - [0, precision * (scale.unit - self.unit)]
            step = np.linalg.solve(system, pull).clip(-1, 1)
            scale = Scale(self.bend, scale.origin + step[0], max(scale.unit + step[1], self.unit / 2))
        return scale

    def error(self, scores: np.ndarray, y: np.ndarray, evidence: np.ndarray) -> float:
        """The squared error of left-out scores in the user's units, up to a factor that all scales share."""
        values = self.for_the_mean(scores, y, evidence).values(scores)
        return float(evidence @ ((values - y) / (np.ptp(y) or 1.0)).clip(-1e3, 1e3) ** 2)
