"""A Gaussian process with a length scale for each column, fitted by its marginal likelihood under priors.

With p a row's coordinates and t its trend terms, both times their column's scale, the covariance of two rows is

    shape(|p - p'|) + straight * t . t' (of straight terms) + bends * t . t' (of bends) + unit * [same unit] + noise

The priors are what make this work on few rows: they keep a column with little evidence near the others.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas
from scipy.optimize import Bounds, minimize

from smoothforest.bumps.shape import WIDTH, Matrix, pull_back, squared_distances, write_shapes
from smoothforest.numerics.ridge import inverse_root
from smoothforest.threads import run_tasks

# The shape is a wide and a narrow profile, each a fixed mix of the three Gaussians.
_PROFILES = np.array([[0.6, 0.4, 0.0], [0.0, 0.4, 0.6]])
LEAST_NOISE = 1e-7  # of a row's variance
_MOST_SPREADS = 4


class Variances(NamedTuple):
    wide: float
    narrow: float
    straight: float
    bends: float
    unit: float
    noise: float

    @property
    def mix(self) -> np.ndarray:
        return np.array([self.wide, self.narrow]) @ _PROFILES


class Beliefs(NamedTuple):
    """Normal priors on logarithms, for targets of unit variance and coordinates whose variances sum to 1."""

    variances: Variances = Variances(1.0, 0.1, 0.1, 0.05, 0.1, 0.1)
    variance_spreads: Variances = Variances(1.5, 2.0, 2.5, 2.0, 3.0, 3.0)
    scale: float = 0.5
    scale_spread: float = 1.0  # of the factor that all columns share
    column_spread: float = 0.8  # of each column's own


class Observed(NamedTuple):
    points: np.ndarray  # (rows, coordinates)
    terms: np.ndarray  # (rows, trend terms); there may be none
    targets: np.ndarray  # (rows, outputs)
    weights: np.ndarray  # about 1: a row's noise is divided by its weight
    units: np.ndarray

    def take(self, rows: np.ndarray) -> "Observed":
        return Observed(*(field[rows] for field in self))


class Owners(NamedTuple):
    """The column of each coordinate and of each trend term."""

    n_columns: int
    of_coordinate: np.ndarray
    of_term: np.ndarray
    is_bend: np.ndarray  # by term


class Process(NamedTuple):
    variances: Variances
    scales: np.ndarray  # by column
    cost: float = 0.0  # minus the log of the posterior

    def term_scales(self, owners: Owners) -> np.ndarray:
        """The prior standard deviation of each trend term's coefficient."""
        variances = np.where(owners.is_bend, self.variances.bends, self.variances.straight)
        return np.sqrt(variances) * self.scales[owners.of_term]


def fit_process(blocks: Sequence[Observed], owners: Owners, beliefs: Beliefs, steps: int, threads: int = 1) -> Process:
    """The blocks count as independent, so a step costs the sum of their cubes."""
    likelihoods, n_variances = [Likelihood(block, owners) for block in blocks], len(Variances._fields)
    means = np.concatenate([np.log([*beliefs.variances, beliefs.scale]), np.zeros(owners.n_columns)])
    spreads = np.array([*beliefs.variance_spreads, beliefs.scale_spread, *[beliefs.column_spread] * owners.n_columns])

    def process_at(logs: np.ndarray) -> Process:
        return Process(Variances(*np.exp(logs[:n_variances])), np.exp(logs[n_variances] + logs[n_variances + 1 :]))

    def cost_and_slopes(logs: np.ndarray) -> tuple[float, np.ndarray]:
        process, surprises = process_at(logs), (logs - means) / spreads
        of_blocks = run_tasks(lambda likelihood: likelihood(process), likelihoods, threads)
        cost, of_variances, of_scales = (np.sum(part, axis=0) for part in zip(*of_blocks, strict=True))
        slopes = np.concatenate([of_variances, [of_scales.sum()], of_scales])
        return cost + surprises @ surprises / 2, slopes + surprises / spreads

    bounds = Bounds(means - _MOST_SPREADS * spreads, means + _MOST_SPREADS * spreads)
    effort = {"maxfun": steps, "ftol": 1e-6, "gtol": 0.05}
    found = minimize(cost_and_slopes, means, jac=True, method="L-BFGS-B", bounds=bounds, options=effort)
    return process_at(found.x)._replace(cost=float(found.fun))


class Likelihood:
    """Minus the log marginal likelihood of some rows. It keeps its matrices, since allocating them is slow."""

    def __init__(self, rows: Observed, owners: Owners) -> None:
        self.rows, self.owners = rows, owners
        self.squares, self.covariance, self.spare = (Matrix(len(rows.points), len(rows.points)) for _ in range(3))
        has_replicates = len(np.unique(rows.units)) < len(rows.units)
        self.same_unit = np.nonzero(rows.units[:, None] == rows.units) if has_replicates else (rows.units[:0],) * 2

    def __call__(self, process: Process) -> tuple[float, np.ndarray, np.ndarray]:
        """The cost, and its derivatives in the logarithms of the variances and of the columns' scales."""
        rows, owners, variances = self.rows, self.owners, process.variances
        points, terms = rows.points * process.scales[owners.of_coordinate], rows.terms * process.term_scales(owners)
        self._fill_covariance(points, terms, variances)
        cost, pulls = self._cost_and_pulls()

        of_terms, of_mix = np.einsum("rt,rt->t", terms, pulls @ terms), np.empty((3, WIDTH))
        pull_back(self.squares.flat, variances.mix, self.spare.flat, of_mix)
        of_wide, of_narrow = _PROFILES @ of_mix.sum(axis=1)
        of_variances = Variances(
            wide=variances.wide * of_wide,
            narrow=variances.narrow * of_narrow,
            straight=of_terms[~owners.is_bend].sum(),
            bends=of_terms[owners.is_bend].sum(),
            unit=variances.unit * pulls[self.same_unit].sum(),
            noise=variances.noise * (pulls.diagonal() / rows.weights).sum(),
        )
        of_squares = self.squares.values
        of_coordinates = 4 * (of_squares.sum(axis=1) @ points**2 - np.einsum("rc,rc->c", points, of_squares @ points))
        of_scales = np.bincount(owners.of_coordinate, of_coordinates, owners.n_columns)
        return cost, np.array(of_variances), of_scales + np.bincount(owners.of_term, 2 * of_terms, owners.n_columns)

    def _fill_covariance(self, points: np.ndarray, terms: np.ndarray, variances: Variances) -> None:
        covariance = self.covariance.values
        squared_distances(points, points, self.squares.values)
        write_shapes(self.squares.flat, variances.mix, self.covariance.flat)
        trend = np.column_stack([terms, np.ones(len(terms))])  # the constant has unit variance
        covariance += np.matmul(trend, trend.T.copy(), out=self.spare.values)
        covariance[self.same_unit] += variances.unit
        covariance.flat[:: len(points) + 1] += variances.noise / self.rows.weights + LEAST_NOISE * covariance.diagonal()

    def _cost_and_pulls(self) -> tuple[float, np.ndarray]:
        """The pulls are the cost's derivatives in the entries of the covariance. They are left in `spare`."""
        targets, pulls = self.rows.targets, self.spare.values
        root = inverse_root(self.covariance.values)
        whitened = root @ targets
        cost = np.vdot(whitened, whitened) / 2 - targets.shape[1] * np.log(root.diagonal()).sum()
        duals = root.T @ whitened
        np.matmul(root.T, root, out=pulls)
        blas.dgemm(-0.5, duals, duals, targets.shape[1] / 2, pulls.T, trans_b=True, overwrite_c=True)
        return float(cost), pulls
