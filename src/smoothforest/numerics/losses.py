"""The losses that bandwidths and calibration minimise, as negative log likelihoods of scores (rows, outputs)."""

from typing import NamedTuple

import numpy as np


def softmax(scores: np.ndarray) -> np.ndarray:
    """Probabilities along axis 1. A single output is the log odds of the second of two classes."""
    if scores.shape[1] == 1:
        return np.exp(-np.logaddexp(0, -scores))
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def softmax_slopes(probabilities: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """The derivatives of the probabilities, from those of the scores: (rows, outputs, anything)."""
    weighted = probabilities[:, :, None] * slopes
    return weighted - probabilities[:, :, None] * weighted.sum(axis=1, keepdims=True)


class Evaluation(NamedTuple):
    value: float
    pull: np.ndarray  # minus the derivative in each score, per unit of evidence
    probabilities: np.ndarray | None
    variance: float

    def curve(self, changes: np.ndarray) -> np.ndarray:
        """Each row's second derivatives times `changes`, (rows, outputs, anything), per unit of evidence."""
        return changes / self.variance if self.probabilities is None else softmax_slopes(self.probabilities, changes)


class Loss(NamedTuple):
    """Log loss of the softmax, or squared error with its variance profiled out. Targets have about unit scale."""

    targets: np.ndarray
    evidence: np.ndarray
    is_log_loss: bool

    def __call__(self, scores: np.ndarray) -> Evaluation:
        if not self.is_log_loss:
            residuals, total = self.targets - scores, self.evidence.sum()
            variance = (self.evidence @ residuals**2).sum() / total + 1e-10
            return Evaluation(total / 2 * np.log(variance), residuals / variance, None, variance)
        probabilities = softmax(scores)
        residuals = self.targets - probabilities
        right = 1 - np.abs(residuals[:, 0]) if scores.shape[1] == 1 else (probabilities * self.targets).sum(axis=1)
        return Evaluation(-self.evidence @ np.log(right + 1e-15), residuals, probabilities, 1.0)
