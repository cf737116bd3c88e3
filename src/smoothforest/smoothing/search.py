"""The search for bandwidths: damped Gauss-Newton on their logarithms, from the best of a few common values.

    log bandwidth[set, column] = common + offset[set, 0] + offset[set, 1 + column]

There is one set, or one for each tree, and a column has its own offset only if the problem is `per_feature`. Every
offset has a Gaussian prior around zero. That is a weak pull, which keeps a column with little evidence near the others.

An *observation* of the loss is a row's mean over the trees that left it out or, `by_tree`, one such tree's value.
"""

from typing import NamedTuple

import numpy as np

from smoothforest.numerics.calibration import Calibration, Prior, calibrate
from smoothforest.numerics.losses import Evaluation, Loss
from smoothforest.smoothing.gauss_newton import GaussNewton, Observations
from smoothforest.smoothing.left_out import LeftOutScores

_COMMON_VALUES = (0.03, 0.1, 0.2, 0.4, 0.8)  # in standard deviations
_NARROWEST = 1e-5
_CLEARLY_WORSE, _HARDLY_BETTER = 2.0, 0.05  # in log likelihood
_LONGEST_STEP = 1.2  # of one offset
_FIRST_DAMPING = 0.3
_CALIBRATION_FREEDOM = 3  # scales its derivatives up, so that the offsets' prior hardly holds its parameters back
_LEAST_SLOPE = 0.3  # undoing a flatter calibration would magnify the optimism without bound


class _Effort(NamedTuple):
    precision: float  # of the offsets' prior
    most_steps: int


_ENSEMBLE_EFFORT = _Effort(1.0, 8)
_TREE_EFFORT = _Effort(0.1, 12)  # the paper's objective has no prior, and gains from trees that differ


class Problem(NamedTuple):
    loss: Loss  # of the rows
    unit_evidence: np.ndarray  # of each row's whole unit
    prior: Prior | None  # to calibrate inside the loss
    per_feature: bool
    per_tree: bool
    by_tree: bool  # the loss is that of single trees, not of their mean
    widest: float


class _Point(NamedTuple):
    """One choice of bandwidths, and how well it does."""

    offsets: np.ndarray  # (sets, 1 + columns) or (sets, 1)
    bandwidths: np.ndarray  # (sets, columns)
    scores: np.ndarray  # (observations, outputs), uncalibrated
    slopes: np.ndarray  # their derivatives in the log bandwidths; empty until they are needed
    evaluation: Evaluation
    calibration: Calibration | None
    value: float  # the loss and the priors


def search(left_out: LeftOutScores, problem: Problem) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Bandwidths (1 or trees, columns), the rows' left-out scores under them, and those with the optimism taken out."""
    objective = _Objective(left_out, problem)
    best, equations = _descend(objective, _best_common_value(objective))
    honest = best.scores - objective.optimism(best, equations)
    return best.bandwidths, objective.by_row(best.scores), objective.by_row(honest)


def _best_common_value(objective: "_Objective") -> _Point:
    """Try one bandwidth for everything, from narrow to wide."""
    problem, trees = objective.problem, objective.left_out.trees
    n_sets = trees.n_trees if problem.per_tree else 1
    no_offsets = np.zeros((n_sets, 1 + trees.n_columns if problem.per_feature else 1))
    narrowest, *wider = np.log(sorted({min(common, problem.widest) for common in _COMMON_VALUES}))
    best = objective.at(narrowest, no_offsets)
    for common in wider:
        trial = objective.at(common, no_offsets)
        if trial.value > best.value + _CLEARLY_WORSE:  # wider still would cost the most, and be worse again
            break
        if trial.value < best.value:
            best = trial
    return best


def _descend(objective: "_Objective", start: _Point) -> tuple[_Point, GaussNewton]:
    """Levenberg-Marquardt: damp the steps more after one that fails, and less after one that gains."""
    common = np.log(start.bandwidths[0, 0])
    best, equations, damping = start, objective.linearise(start), _FIRST_DAMPING
    for _ in range(objective.effort.most_steps):
        step = equations.step(damping).reshape(best.offsets.shape).clip(-_LONGEST_STEP, _LONGEST_STEP)
        trial = objective.at(common, best.offsets + step, previous=best)
        gain = best.value - trial.value
        if gain <= 0:
            damping = 5 * damping + 1
            continue
        best, equations, damping = trial, objective.linearise(trial), damping / 2
        if gain < _HARDLY_BETTER:
            break
    return best, equations


class _Objective:
    """The problem's loss as a function of the offsets."""

    def __init__(self, left_out: LeftOutScores, problem: Problem) -> None:
        self.left_out, self.problem = left_out, problem
        self.effort = _TREE_EFFORT if problem.by_tree else _ENSEMBLE_EFFORT
        self.has_one_output = left_out.trees.n_outputs == 1
        rows = left_out.row_of if problem.by_tree else np.arange(len(left_out.X))  # of each observation
        self.loss = problem.loss._replace(targets=problem.loss.targets[rows], evidence=problem.loss.evidence[rows])
        self.unit_evidence = problem.unit_evidence[rows]

    def at(self, common: float, offsets: np.ndarray, previous: _Point | None = None) -> _Point:
        """`previous` is the point that a step left from."""
        bandwidths = self._bandwidths(common, offsets)
        # Most steps are kept, so their slopes are taken in the same pass. With several outputs they need the residuals.
        scores, slopes = self.left_out(bandwidths, previous is not None and self.has_one_output)
        if not self.problem.by_tree:
            scores = self.left_out.by_row(scores)
        if self.problem.prior is None:
            calibration, evaluation = None, self.loss(scores)
        else:
            start = previous.calibration.parameters if previous and previous.calibration else None
            calibration = calibrate(scores[:, :, None], self.loss, self.problem.prior, start)
            evaluation = calibration.evaluation
        value = (calibration or evaluation).value + self.effort.precision * (offsets**2).sum() / 2
        return _Point(offsets, bandwidths, scores, slopes, evaluation, calibration, value)

    def linearise(self, point: _Point) -> GaussNewton:
        """The equations for a step from `point`."""
        left_out, problem = self.left_out, self.problem
        directions = self._directions(point)
        jacobian, offsets, blocks = self._derivatives_in_offsets(point, directions), point.offsets, None
        if problem.per_tree and problem.by_tree:  # each tree is a problem of its own
            blocks = left_out.is_pair[:, : left_out.plan.counts.max()]
        elif problem.per_tree:  # a row's mean ties the trees together
            jacobian, offsets = self._pairs_into_rows(jacobian), offsets.reshape(1, -1)
        if point.calibration is not None:
            in_calibration = _CALIBRATION_FREEDOM * np.einsum("nk,nkp->np", directions, point.calibration.design)
            jacobian = np.column_stack([point.calibration.slopes[0] * jacobian, in_calibration])
        pull = (point.evaluation.pull * directions).sum(axis=1)
        curvature = (point.evaluation.curve(directions[:, :, None])[:, :, 0] * directions).sum(axis=1) + 1e-6
        observations = Observations(jacobian, pull, curvature, self.loss.evidence, blocks)
        return GaussNewton(observations, offsets, self.effort.precision)

    def optimism(self, point: _Point, equations: GaussNewton) -> np.ndarray:
        """How much of `point.scores` comes from having fitted the bandwidths to the same rows."""
        slope = 1.0 if point.calibration is None else point.calibration.slopes[0]
        return self._directions(point) / max(slope, _LEAST_SLOPE) * equations.optimism(self.unit_evidence)[:, None]

    def by_row(self, of_observations: np.ndarray) -> np.ndarray:
        return self.left_out.by_row(of_observations) if self.problem.by_tree else of_observations

    def _bandwidths(self, common: float, offsets: np.ndarray) -> np.ndarray:
        of_columns = offsets[:, 1:] if self.problem.per_feature else np.zeros(self.left_out.trees.n_columns)
        return np.exp((common + offsets[:, :1] + of_columns).clip(np.log(_NARROWEST), np.log(self.problem.widest)))

    def _directions(self, point: _Point) -> np.ndarray:
        """An observation counts along its residual only, so that several outputs need one derivative, like one."""
        pull = point.evaluation.pull
        if self.has_one_output:
            return np.ones_like(pull)
        return pull / (np.linalg.norm(pull, axis=1, keepdims=True) + 1e-300)

    def _derivatives_in_offsets(self, point: _Point, directions: np.ndarray) -> np.ndarray:
        """Those of the scores along `directions`, in the offsets of one set. The first offset moves every column."""
        slopes = point.slopes
        if not slopes.size:
            directions = directions if self.problem.by_tree else directions[self.left_out.row_of]
            slopes = self.left_out(point.bandwidths, True, directions)[1]
        return np.column_stack([slopes.sum(axis=1), slopes])[:, : point.offsets.shape[1]]

    def _pairs_into_rows(self, of_pairs: np.ndarray) -> np.ndarray:
        """From each (tree, row) pair's derivatives in its tree's offsets to each row's in those of all trees."""
        left_out = self.left_out
        of_rows = np.zeros((len(left_out.X), left_out.trees.n_trees, of_pairs.shape[1]))
        of_rows[left_out.row_of, left_out.is_pair.nonzero()[0]] = of_pairs
        return of_rows.reshape(len(of_rows), -1) / left_out.trees_per_row[:, None]
