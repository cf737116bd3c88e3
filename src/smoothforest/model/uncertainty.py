"""Conformal intervals and sets, from predictions for rows that the model did not see."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from numbers import Real

import numpy as np

from smoothforest.model.ensemble import Ensemble
from smoothforest.tasks.task import Classification

MOST_SCORES = 999


@dataclass(frozen=True, eq=False)
class Uncertainty(ABC):
    scores: np.ndarray  # ascending; one per independent row, thinned to at most MOST_SCORES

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

    @property
    def highest_confidence(self) -> float:
        return len(self.scores) / (len(self.scores) + 1)

    @abstractmethod
    def check(
        self, X: np.ndarray, answers: np.ndarray, targets: np.ndarray, confidence: float, threads: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each row, whether its interval or set holds its target, and its width or number of classes."""


@dataclass(frozen=True, eq=False)
class Intervals(Uncertainty):
    """A row's score is its absolute error over `scale`."""

    scale: Ensemble  # the expected absolute error, from the columns and then the prediction

    def ends(self, X: np.ndarray, predictions: np.ndarray, confidence: float, threads: int = 1) -> np.ndarray:
        half_widths = self.quantile(confidence) * self._scales(X, predictions, threads)
        return np.column_stack([predictions - half_widths, predictions + half_widths])

    def deviations(self, X: np.ndarray, predictions: np.ndarray, threads: int = 1) -> np.ndarray:
        if len(self.scores) < 2:
            raise ValueError("A standard deviation needs 2 independent left-out rows, and this model has fewer.")
        return float(np.sqrt(np.mean(self.scores.astype(np.float64) ** 2))) * self._scales(X, predictions, threads)

    def check(
        self, X: np.ndarray, answers: np.ndarray, targets: np.ndarray, confidence: float, threads: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        low, high = self.ends(X, answers, confidence, threads).T
        return (low <= targets[:, 0]) & (targets[:, 0] <= high), high - low

    def _scales(self, X: np.ndarray, predictions: np.ndarray, threads: int) -> np.ndarray:
        return self.scale.predict(np.column_stack([X, predictions]), threads)


@dataclass(frozen=True, eq=False)
class Sets(Uncertainty):
    """A row's score is as in `set_scores`, for its true class."""

    task: Classification

    def members(self, probabilities: np.ndarray, confidence: float) -> np.ndarray:
        return set_scores(probabilities) <= self.quantile(confidence)

    def check(
        self, X: np.ndarray, answers: np.ndarray, targets: np.ndarray, confidence: float, threads: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        sets = self.members(answers, confidence)
        return sets[np.arange(len(sets)), self.task.labels_of(targets)], sets.sum(axis=1)


def set_scores(probabilities: np.ndarray) -> np.ndarray:
    """(rows, classes): 1 - probability, but 0 for the likeliest class, which is therefore in every set."""
    scores = (1 - probabilities).astype(np.float32)
    scores[np.arange(len(scores)), probabilities.argmax(axis=1)] = 0
    return scores
