"""The search for bandwidths: damped Gauss-Newton on their logarithms, from the best of a few common values.

Each log bandwidth is that common value plus a shared offset and its own, both with a Gaussian prior. That is a weak
pull, which keeps a column with little evidence near the others.
"""

from typing import NamedTuple

import numpy as np

from smoothforest.numerics.calibration import Calibration, Prior, calibrate
from smoothforest.numerics.losses import Evaluation, Loss
from smoothforest.smoothing.left_out import LeftOutScores

_COMMON_VALUES = (0.03, 0.1, 0.2, 0.4, 0.8)
_NARROWEST = 1e-5
_CLEARLY_WORSE = 2.0  # in log likelihood
_LONGEST_STEP = 1.2
# The prior's precision and the most steps. The paper's objective has no prior, and gains from trees that differ.
_ENSEMBLE_EFFORT, _TREE_EFFORT = (1.0, 8), (0.1, 12)


class Problem(NamedTuple):
    loss: Loss  # of the rows
    unit_evidence: np.ndarray  # of each row's whole unit
    prior: Prior | None  # to calibrate inside the loss
    per_feature: bool
    per_tree: bool
    by_tree: bool  # the loss is that of single trees, not of their mean
    widest: float


class _Point(NamedTuple):
    offsets: np.ndarray  # (sets, 1 + columns) or (sets, 1)
    bandwidths: np.ndarray
    scores: np.ndarray  # uncalibrated, per observation of the loss
    slopes: np.ndarray
    evaluation: Evaluation
    calibration: Calibration | None
    value: float


def search(left_out: LeftOutScores, problem: Problem) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Bandwidths (1 or trees, columns), the rows' left-out scores under them, and those with the optimism taken out."""
    return _Search(left_out, problem).run()


class _Search:
    def __init__(self, left_out: LeftOutScores, problem: Problem) -> None:
        self.left_out, self.problem = left_out, problem
        self.rows = left_out.row_of if problem.by_tree else np.arange(len(left_out.X))
        self.loss = problem.loss._replace(
            targets=problem.loss.targets[self.rows], evidence=problem.loss.evidence[self.rows]
        )
        self.precision, self.n_steps = _TREE_EFFORT if problem.by_tree else _ENSEMBLE_EFFORT
        self.has_one_output = left_out.trees.n_outputs == 1

    def run(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        problem, trees = self.problem, self.left_out.trees
        offsets = np.zeros((trees.n_trees if problem.per_tree else 1, 1 + trees.n_columns * problem.per_feature))
        narrowest, *wider = np.log(sorted({min(common, problem.widest) for common in _COMMON_VALUES}))
        best = self.point(narrowest, offsets, False, None)
        for common in wider:
            trial = self.point(common, offsets, False, None)
            if trial.value > best.value + _CLEARLY_WORSE:  # wider still would cost the most, and be worse again
                break
            best = min(best, trial, key=lambda point: point.value)
        common = np.log(best.bandwidths[0, 0])
        system, damping = self.linearise(best), 0.3
        for _ in range(self.n_steps):
            step = system.step(damping).reshape(offsets.shape).clip(-_LONGEST_STEP, _LONGEST_STEP)
            trial = self.point(common, best.offsets + step, self.has_one_output, best.calibration)
            gain = best.value - trial.value
            if gain <= 0:
                damping = 5 * damping + 1
                continue
            best, system, damping = trial, self.linearise(trial), damping / 2
            if gain < 0.05:
                break
        honest = best.scores - system.optimism(problem.unit_evidence[self.rows])
        by_row = self.left_out.by_row if problem.by_tree else np.asarray
        return best.bandwidths, by_row(best.scores), by_row(honest)

    def point(self, common: float, offsets: np.ndarray, with_slopes: bool, near: Calibration | None) -> _Point:
        own = offsets[:, 1:] if self.problem.per_feature else np.zeros(self.left_out.trees.n_columns)
        bandwidths = np.exp((common + offsets[:, :1] + own).clip(np.log(_NARROWEST), np.log(self.problem.widest)))
        scores, slopes = self.left_out(bandwidths, with_slopes)
        if not self.problem.by_tree:
            scores = self.left_out.by_row(scores)
        if self.problem.prior is None:
            calibration, evaluation = None, self.loss(scores)
        else:
            calibration = calibrate(scores[:, :, None], self.loss, self.problem.prior, near and near.parameters)
            evaluation = calibration.evaluation
        value = (calibration or evaluation).value + self.precision * (offsets**2).sum() / 2
        return _Point(offsets, bandwidths, scores, slopes, evaluation, calibration, value)

    def linearise(self, point: _Point) -> "_System":
        """With several outputs, each observation counts along the direction of its residual only."""
        left_out, problem, pull = self.left_out, self.problem, point.evaluation.pull
        directions, slopes = np.ones_like(pull), point.slopes
        if not self.has_one_output:
            directions = pull / (np.linalg.norm(pull, axis=1, keepdims=True) + 1e-300)
        if not slopes.size:
            slopes = left_out(point.bandwidths, True, directions if problem.by_tree else directions[left_out.row_of])[1]
        jacobian = np.column_stack([slopes.sum(axis=1), slopes])[:, : point.offsets.shape[1]]
        offsets, blocks = point.offsets, None
        if problem.per_tree and problem.by_tree:
            blocks = left_out.is_pair[:, : left_out.plan.counts.max()]
        elif problem.per_tree:
            spread = np.zeros((len(pull), *offsets.shape))
            spread[left_out.row_of, left_out.is_pair.nonzero()[0]] = jacobian
            jacobian = spread.reshape(len(pull), -1) / left_out.trees_per_row[:, None]
            offsets = offsets.reshape(1, -1)
        slope = 1.0
        if point.calibration is not None:
            slope = point.calibration.slopes[0]
            refitted = 3 * np.einsum("nk,nkp->np", directions, point.calibration.design)  # 3: hardly held back
            jacobian = np.column_stack([slope * jacobian, refitted])
        curvature = (point.evaluation.curve(directions[:, :, None])[:, :, 0] * directions).sum(axis=1) + 1e-6
        along = (pull * directions).sum(axis=1)
        return _System(
            jacobian,
            along,
            curvature,
            self.loss.evidence,
            (offsets, self.precision),
            blocks,
            directions / max(slope, 0.3),
        )


class _System:
    """The Gauss-Newton equations. `blocks` deals the observations out to independent sets of offsets."""

    def __init__(
        self,
        jacobian: np.ndarray,
        pull: np.ndarray,
        curvature: np.ndarray,
        evidence: np.ndarray,
        prior: tuple[np.ndarray, float],
        blocks: np.ndarray | None,
        directions: np.ndarray,
    ) -> None:
        self.pull, self.curvature, self.evidence, self.directions = pull, curvature, evidence, directions
        offsets, self.precision = prior
        self.n_offsets, self.blocks = offsets.shape[1], blocks
        root = np.sqrt(curvature * evidence)
        self.rooted = self.in_blocks(jacobian * root[:, None])
        self.descent = self.rooted.mT @ self.in_blocks((pull * evidence / root)[:, None])
        self.descent[:, : self.n_offsets, 0] -= self.precision * offsets
        self.is_wide = self.rooted.shape[2] > self.rooted.shape[1]
        self.gram = self.rooted @ self.rooted.mT if self.is_wide else self.rooted.mT @ self.rooted
        self.identity = np.eye(self.gram.shape[1])

    def in_blocks(self, values: np.ndarray) -> np.ndarray:
        if self.blocks is None:
            return values[None]
        padded = np.zeros((*self.blocks.shape, values.shape[1]))
        padded[self.blocks] = values
        return padded

    def step(self, damping: float) -> np.ndarray:
        damped = self.gram + (self.precision + damping) * self.identity
        if self.is_wide:
            step = (self.descent - self.rooted.mT @ np.linalg.solve(damped, self.rooted @ self.descent)) / (
                self.precision + damping
            )
        else:
            step = np.linalg.solve(damped, self.descent)
        return step[:, : self.n_offsets, 0]

    def optimism(self, unit_evidence: np.ndarray) -> np.ndarray:
        """How far each observation's unit pulled its own score, by the leave-one-out formula of least squares."""
        inverse = np.linalg.inv(self.gram + self.precision * self.identity)
        if self.is_wide:
            leverage = 1 - self.precision * np.diagonal(inverse, axis1=1, axis2=2)
        else:
            leverage = ((self.rooted @ inverse) * self.rooted).sum(axis=2)
        leverage = leverage[0] if self.blocks is None else leverage[self.blocks]
        leverage = np.minimum(leverage * unit_evidence / self.evidence, 0.8)
        # A confident mistake has hardly any curvature, where the formula would overshoot.
        moved = leverage / (1 - leverage) * self.pull / self.curvature
        return self.directions * moved.clip(-4, 4)[:, None]
