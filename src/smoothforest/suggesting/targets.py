"""A target and its goal: what a run would be worth, and what result to expect of it."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import ndtr, stdtrit

from smoothforest.suggesting.space import Space
from smoothforest.suggesting.surface import Surface, fit_surface
from smoothforest.suggesting.symmetry import Symmetry, symmetry_for
from smoothforest.tasks.ranges import Range, guess_range

Goal = str | float  # "max", "min" or a value to hit
_CONFIDENCE = 0.9
# Runs are made where results are good, so settings far from all of them are expected to be worse than their mean.
_PESSIMISM = 0.6
_FAR_TAIL = 6.0  # deviations
_ENOUGH_TO_GUESS_A_RANGE = 8


@dataclass(frozen=True)
class Target:
    """A run's worth is its score, or minus its score's distance from the aim."""

    surface: Surface
    symmetry: Symmetry  # of the results times `sign`
    sign: float
    aim: float | None  # a score
    possible: Range

    def worth(self, means: np.ndarray) -> np.ndarray:
        return means if self.aim is None else -np.abs(means - self.aim)

    def excess(self, means: np.ndarray, deviations: np.ndarray, bars: np.ndarray) -> np.ndarray:
        """(bars, runs): by how much each run's worth is expected to pass each bar, a miss counting as 0."""
        worth, bars = self.worth(means), bars[:, None]
        if self.aim is None:
            return _expected_excess(worth - bars, deviations)
        bars = np.minimum(bars, 0)  # the excess is a tent over the aim, which three ramps add up to
        rise, peak, fall = (_expected_excess(worth - corner, deviations) for corner in (bars, 0, -bars))
        return np.maximum(rise - 2 * peak + fall, 0)

    def expecting(self, points: np.ndarray) -> "Target":
        return replace(self, surface=self.surface.expecting(points))

    def forecast(self, points: np.ndarray) -> np.ndarray:
        """(runs, 3): the median result, and the ends of its interval."""
        means, deviations = self.surface.at(points)
        surprises = self.surface.surprises
        # Student's distribution, since the surface's scales come from the same few runs.
        quantile = stdtrit(len(surprises) / 2, (1 + _CONFIDENCE) / 2) * math.sqrt(max(1, np.mean(surprises**2)))
        reach = quantile * np.sqrt(deviations**2 + self.surface.noise)
        scores = means[:, None] + self.sign * np.outer(reach, [0, -1, 1])
        return (self.sign * self.symmetry.value_of(scores)).clip(*self.possible) + 0.0


def checked_goals(goal: Any, n_targets: int) -> list[Goal]:
    goals = [goal] * n_targets if isinstance(goal, str) or not np.iterable(goal) else list(goal)
    if len(goals) != n_targets:
        raise ValueError(f"There are {len(goals)} goals for {n_targets} target(s). Give one, or one for each.")
    for each in goals:
        if each not in ("max", "min") and not (isinstance(each, Real) and math.isfinite(each)):
            raise ValueError(f"A goal must be 'max', 'min' or a number to hit, but is {each!r}.")
    return [each if isinstance(each, str) else float(each) for each in goals]


def fit_target(space: Space, points: np.ndarray, results: np.ndarray, goal: Goal, rng: np.random.Generator) -> Target:
    sign = -1.0 if goal == "min" else 1.0
    symmetry = symmetry_for(sign * results)
    aim = None if isinstance(goal, str) else float(symmetry.score_of(np.array(goal)))
    surface = fit_surface(space, points, symmetry.score_of(sign * results), -_PESSIMISM * (aim is None), rng)
    # Intervals from few runs are the widest, so they need bounds the most.
    seen = results if aim is None else np.append(results, goal)
    return Target(surface, symmetry, sign, aim, guess_range(np.resize(seen, max(len(seen), _ENOUGH_TO_GUESS_A_RANGE))))


def _expected_excess(means: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """The mean of max(0, a normal value). Its far tail is drawn out, so that hopeless runs still have an order."""
    z = means / deviations
    z = np.maximum(z, -_FAR_TAIL) - np.log1p(np.maximum(-z - _FAR_TAIL, 0))
    return deviations * (z * ndtr(z) + np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi))
