"""The range of a numeric target, and the scales that stretch it out near its ends."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

_FEWEST_ROWS_FOR_BOUNDS = 8
_LARGEST_EXPONENT = 700.0


class Range(NamedTuple):
    low: float = -math.inf
    high: float = math.inf

    @property
    def is_bounded(self) -> bool:
        return self != Range()


def guess_range(y: np.ndarray) -> Range:
    """0, and with it 1 or 100, wherever no target crosses them. That holds for a new row with chance n / (n + 1)."""
    if len(y) < _FEWEST_ROWS_FOR_BOUNDS or y.min() < 0 < y.max():
        return Range()
    if y.min() < 0:
        return Range(high=0.0)
    return Range(0.0, next(high for high in (1.0, 100.0, math.inf) if y.max() <= high))


@dataclass(frozen=True)
class Bend:
    """A scale for values that lie between a floor and a ceiling:

        straighten(y) = log(y - floor) - log(ceiling - y)

    A term is left out where its end is infinite, and with neither the scale is the values' own.
    """

    floor: float = -math.inf
    ceiling: float = math.inf

    @property
    def has_floor(self) -> bool:
        return math.isfinite(self.floor)

    @property
    def has_ceiling(self) -> bool:
        return math.isfinite(self.ceiling)

    @property
    def is_straight(self) -> bool:
        return not (self.has_floor or self.has_ceiling)

    def straighten(self, values: np.ndarray) -> np.ndarray:
        if self.is_straight:
            return values
        tiny = np.finfo(np.float64).tiny
        above = np.log(np.maximum(values - self.floor, tiny)) if self.has_floor else 0 * values
        return above - (np.log(np.maximum(self.ceiling - values, tiny)) if self.has_ceiling else 0)

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        """The inverse of `straighten`."""
        if self.is_straight:
            return scores
        scores = scores.clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT)
        if not self.has_ceiling:
            return self.floor + np.exp(scores)
        if not self.has_floor:
            return self.ceiling - np.exp(-scores)
        return self.floor + (self.ceiling - self.floor) / (1 + np.exp(-scores))

    def slope_at(self, values: np.ndarray) -> np.ndarray:
        """The values' derivative in their scores."""
        if self.has_floor and self.has_ceiling:
            return (values - self.floor) / (self.ceiling - self.floor) * (self.ceiling - values)
        return values - self.floor if self.has_floor else self.ceiling - values if self.has_ceiling else 1 + 0 * values


def bends_for(y: np.ndarray, bounds: Range) -> list[Bend]:
    """The scales worth trying, the straight one first: log-like near each bound that the targets come close to.

    A floor lies a little under its bound, so that a target of zero has a logarithm.
    """
    floors = [bounds.low - margin for margin in _margins(y - bounds.low)]
    ceilings = [bounds.high + margin for margin in _margins(bounds.high - y)]
    both = [Bend(floors[0], ceilings[0])] if floors and ceilings else []
    return [Bend(), *(Bend(floor=each) for each in floors), *(Bend(ceiling=each) for each in ceilings), *both]


def _margins(distances: np.ndarray) -> list[float]:
    """For a nearly true logarithm and for a milder one. None if the bound is too far away to bend anything."""
    if not distances.max() > 2.5 * distances.min() >= 0:
        return []
    low, middle = np.quantile(distances[distances > 0], [0.1, 0.5])
    return [float(low) * (0.2 if distances.min() > 0 else 1), float(middle + low)]
