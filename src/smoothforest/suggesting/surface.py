"""What the runs say about one target at any settings: a Gaussian process on its scores.

    score = bumps over all settings + a curve for each number + an effect for each level + steps + noise

The curves and effects carry what was learnt about one setting over to untried combinations. There is no straight
trend, which would send runs to the corners.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from smoothforest.bumps.coordinates import VALUE
from smoothforest.bumps.process import LEAST_NOISE, Beliefs, Observed, Owners, Process, Variances, fit_process
from smoothforest.bumps.shape import shapes_between
from smoothforest.numerics.ridge import inverse_root
from smoothforest.suggesting.space import Space
from smoothforest.suggesting.steps import Regions, costs_of_choosing, propose_regions
from smoothforest.trees.sample import some_rows

# Firmer than those for predicting, and expecting less noise: a surface that calls a good run luck never follows it up.
_BELIEFS = Beliefs(
    Variances(wide=1.0, narrow=0.05, straight=0.2, bends=0.15, unit=0.1, noise=0.012),
    Variances(wide=1.0, narrow=1.5, straight=1.0, bends=1.5, unit=1.0, noise=1.6),
    scale=1.2,
    scale_spread=0.7,
)
_CURVE_CENTRES, _CURVE_WIDTH = np.linspace(-1.4, 1.4, 5), 0.7  # in coordinates, which reach 1.7
_STEP_SIZE = 2.0  # so that a step is expected to be about as high as the scores' deviation
_MOST_STEPS, _FITTING_EFFORT, _MOST_RUNS_TO_TUNE_ON = 4, 15, 200
_PLANNED_NOISE = 1e-5


@dataclass(frozen=True)
class Basis:
    """The coordinates and trend terms. The steps share a scale, as if they were one more setting.

    A step is a term, which shifts its region, and also a coordinate, so that runs beyond a cliff say little of its top.
    """

    space: Space
    steps: Regions

    @cached_property
    def _is_number(self) -> np.ndarray:
        return self.space.coordinates.reading == VALUE

    @cached_property
    def owners(self) -> Owners:
        column, n_settings = self.space.coordinates.column, len(self.space)
        of_levels, of_curves = column[~self._is_number], np.repeat(column[self._is_number], len(_CURVE_CENTRES))
        of_steps = np.full(len(self.steps.threshold), n_settings)
        of_terms = np.concatenate([of_levels, of_curves, of_steps])
        return Owners(n_settings + 1, np.append(column, of_steps), of_terms, np.arange(len(of_terms)) >= len(of_levels))

    def of(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points and their terms, shrunk so that variances sum to about 1 however many settings there are."""
        shrink = self.space.n_varied**-0.5
        curves = np.exp(-(((points[:, self._is_number, None] - _CURVE_CENTRES) / _CURVE_WIDTH) ** 2))
        of_settings = np.hstack([points[:, ~self._is_number], curves.reshape(len(points), -1)])
        inside = self.steps.hold(points)
        coordinates = np.hstack([shrink * points, inside])
        return coordinates, np.hstack([shrink * of_settings, _STEP_SIZE * inside])


@dataclass(frozen=True)
class Surface:
    basis: Basis
    process: Process
    points: np.ndarray  # of the runs
    scores: np.ndarray
    noises: np.ndarray  # the variance of each
    baseline: float  # what is expected far from every run

    def at(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the deviation of the score, without noise."""
        points, terms = self._scaled(points)
        shared = self._covariances(points, terms)
        explained = shared @ self._root.T
        variances = self._mix.sum() + np.einsum("rt,rt->r", terms, terms) - np.einsum("rk,rk->r", explained, explained)
        return self.baseline + shared @ self._duals, np.sqrt(np.maximum(variances, 1e-10))

    def expecting(self, points: np.ndarray) -> "Surface":
        """As if runs at these points had come out just as predicted, so that nothing is left to learn there."""
        if not len(points):
            return self
        return replace(
            self,
            points=np.vstack([self.points, points]),
            scores=np.append(self.scores, self.at(points)[0]),
            noises=np.append(self.noises, np.full(len(points), _PLANNED_NOISE)),
        )

    @property
    def noise(self) -> float:
        return self.process.variances.noise

    @property
    def surprises(self) -> np.ndarray:
        """Each run's error when it is left out, in the deviations that were expected."""
        return self._duals / np.linalg.norm(self._root, axis=0)

    def evidence_for(self, terms: np.ndarray) -> np.ndarray:
        """How much each of these (runs, terms) would add to the log likelihood, with a coefficient of variance 1."""
        news = ((self._root @ terms) ** 2).sum(axis=0)
        return ((self._duals @ terms) ** 2 / (1 + news) - np.log1p(news)) / 2

    @cached_property
    def _mix(self) -> np.ndarray:
        return self.process.variances.mix

    @cached_property
    def _scales(self) -> tuple[np.ndarray, np.ndarray]:
        return self.process.scales[self.basis.owners.of_coordinate], self.process.term_scales(self.basis.owners)

    def _scaled(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        points, terms = self.basis.of(points)
        return points * self._scales[0], terms * self._scales[1]

    @cached_property
    def _own(self) -> tuple[np.ndarray, np.ndarray]:
        return self._scaled(self.points)

    def _covariances(self, points: np.ndarray, terms: np.ndarray) -> np.ndarray:
        return shapes_between(points, self._own[0], self._mix) + terms @ self._own[1].T

    @cached_property
    def _root(self) -> np.ndarray:
        covariance = self._covariances(*self._own)
        return inverse_root(covariance + np.diag(self.noises + LEAST_NOISE * covariance.diagonal()))

    @cached_property
    def _duals(self) -> np.ndarray:
        return self._root.T @ (self._root @ (self.scores - self.baseline))


def fit_surface(
    space: Space, points: np.ndarray, scores: np.ndarray, baseline: float, rng: np.random.Generator
) -> Surface:
    """Steps join one at a time, for as long as each makes the results likelier by more than its choice costs."""
    some = some_rows(len(points), _MOST_RUNS_TO_TUNE_ON, rng)
    regions = propose_regions(points, scores, rng)
    costs, inside = costs_of_choosing(regions, points), regions.hold(points[some])

    def fit(chosen: list[int]) -> Surface:
        basis, count = Basis(space, regions.take(np.array(chosen, np.int64))), len(some)
        observed = Observed(*basis.of(points[some]), scores[some, None], np.ones(count), np.arange(count))
        process = fit_process([observed], basis.owners, _BELIEFS, _FITTING_EFFORT)
        return Surface(basis, process, points[some], scores[some], np.full(count, process.variances.noise), baseline)

    chosen: list[int] = []
    surface = fit(chosen)
    while len(chosen) < min(_MOST_STEPS, len(costs)):
        best = int(np.argmax(surface.evidence_for(2.0 * inside) - costs))
        stepped = fit([*chosen, best])
        if surface.process.cost - stepped.process.cost < costs[best]:
            break
        surface, chosen = stepped, [*chosen, best]
    return replace(surface, points=points, scores=scores, noises=np.full(len(points), surface.noise))
