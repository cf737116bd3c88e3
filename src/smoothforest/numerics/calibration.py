"""Weighing one or more models' left-out scores.

    scores = intercept + sum over models of slope * model's scores,    slope >= 0

For one model this is the affine recalibration of a smoothed forest. For several it is their blend.
"""

from typing import NamedTuple

import numpy as np

from smoothforest.numerics.losses import Evaluation, Loss


class Prior(NamedTuple):
    """A Gaussian belief about the slopes."""

    mean: np.ndarray
    precision: np.ndarray
    most: float = np.inf


class Calibration(NamedTuple):
    slopes: np.ndarray
    intercept: np.ndarray
    scores: np.ndarray
    evaluation: Evaluation
    value: float  # the loss and the prior
    design: np.ndarray  # (rows, outputs, models + 1): the scores' derivatives in `parameters`
    parameters: np.ndarray


def base_scores(loss: Loss) -> np.ndarray:
    """The scores that predict the mean target, or the classes' shares."""
    sums, total = loss.evidence @ loss.targets, loss.evidence.sum()
    if not loss.is_log_loss:
        return sums / total
    return np.log((sums + 0.1) / (total - sums + 0.1 if len(sums) == 1 else total))


def calibrate(members: np.ndarray, loss: Loss, prior: Prior, start: np.ndarray | None = None) -> Calibration:
    """Fit slopes for `members`, (rows, outputs, models), by Newton's method. With no signal, scores give the mean.

    The intercept has one free parameter. With many classes, that is how far the class shares count.
    """
    evidence = loss.evidence
    total = evidence.sum()
    base = base_scores(loss)
    shift = np.ones(1) if len(base) == 1 else base - base.mean()
    centres = np.einsum("n,nkm->km", evidence / total, members)
    design = np.empty((*members.shape[:2], members.shape[2] + 1))
    design[:, :, :-1], design[:, :, -1] = members - centres, shift
    weighted = (design * evidence[:, None, None]).reshape(-1, design.shape[2]).T
    believed, precision = np.append(prior.mean, 0), np.eye(design.shape[2])
    precision[:-1, :-1] = prior.precision

    def at(parameters: np.ndarray) -> Calibration:
        scores, away = base + design @ parameters, parameters - believed
        evaluation = loss(scores)
        intercept = base + shift * parameters[-1] - centres @ parameters[:-1]
        value = evaluation.value + away @ precision @ away / 2
        return Calibration(parameters[:-1], intercept, scores, evaluation, value, design, parameters)

    best = at(believed if start is None else start)
    for _ in range(30):
        hessian = weighted @ best.evaluation.curve(design).reshape(-1, design.shape[2]) + precision
        descent = weighted @ best.evaluation.pull.ravel() - precision @ (best.parameters - believed)
        step = _bounded_minimum(hessian, descent + hessian @ best.parameters, prior.most) - best.parameters
        if step @ descent < 1e-3:
            break
        while (trial := at(best.parameters + step)).value > best.value and step @ descent > 1e-3:
            step /= 2
        best = trial
    return best


def _bounded_minimum(hessian: np.ndarray, right: np.ndarray, most: float) -> np.ndarray:
    """Solve the system, pinning the slope that is furthest out of [0, most] until none is."""
    solution, free = np.linalg.solve(hessian, right), np.ones(len(right), bool)
    while (excess := np.abs(solution[:-1] - solution[:-1].clip(0, most))).any():
        worst = excess.argmax()
        solution[worst], free[worst] = solution[worst].clip(0, most), False
        pinned = hessian[free][:, ~free] @ solution[~free]
        solution[free] = np.linalg.solve(hessian[free][:, free], right[free] - pinned)
    return solution
