"""Conformal intervals and sets, from predictions for rows that the model did not see."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from smoothforest.model.ensemble import Ensemble

MOST_SCORES = 999


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """A row's score is its absolute error over `scale`, or for classifiers as in `set_scores`."""

    scores: np.ndarray  # ascending; one per independent row, thinned to at most MOST_SCORES
    scale: Ensemble | None  # regressors: the expected absolute error, from the columns and then the prediction

    def quantile(self, confidence: float) -> float:
        if not isinstance(confidence, Real) or not 0 < confidence < 1:
            raise ValueError(f"confidence must lie between 0 and 1, such as 0.9, not {confidence!r}.")
        count = len(self.scores)
        rank = max(1, math.ceil((count + 1) * confidence - 1e-9))
        if rank > count:
            raise ValueError(
                f"A confidence of {confidence} needs {math.ceil(confidence / (1 - confidence) - 1e-9)} independent "
                f"left-out rows, and this model keeps {count}. The most it supports is {count / (count + 1):.4g}."
            )
        return float(self.scores[rank - 1])

    def scales(self, X: np.ndarray, predictions: np.ndarray, threads: int) -> np.ndarray:
        assert self.scale is not None
        return self.scale.predict(np.column_stack([X, predictions]), threads)

    @property
    def std_per_scale(self) -> float:
        if len(self.scores) < 2:
            raise ValueError("A standard deviation needs 2 independent left-out rows, and this model has fewer.")
        return float(np.sqrt(np.mean(self.scores.astype(np.float64) ** 2)))


def set_scores(probabilities: np.ndarray) -> np.ndarray:
    """(rows, classes): 1 - probability, but 0 for the likeliest class, which is therefore in every set."""
    scores = (1 - probabilities).astype(np.float32)
    scores[np.arange(len(scores)), probabilities.argmax(axis=1)] = 0
    return scores
