"""What conformal intervals and sets share. Both come from predictions for rows that the model did not see."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from numbers import Real

import numpy as np

from smoothforest.bumps.support import Support

MOST_SCORES = 999


@dataclass(frozen=True, eq=False)
class Uncertainty(ABC):
    scores: np.ndarray  # ascending; one per independent row, thinned to at most MOST_SCORES
    support: Support | None  # files of format 1 have none

    def quantile(self, confidence: float) -> float:
        count, rank = len(self.scores), rank_for(confidence, len(self.scores))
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


def rank_for(confidence: float, count: int) -> int:
    """Which of so many ascending scores, counting from 1, a new row's stays under with that chance."""
    if not isinstance(confidence, Real) or not 0 < confidence < 1:
        raise ValueError(f"confidence must lie between 0 and 1, such as 0.9, not {confidence!r}.")
    return max(1, math.ceil((count + 1) * confidence - 1e-9))
