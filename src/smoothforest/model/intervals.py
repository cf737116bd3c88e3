"""A regressor's intervals and standard deviations."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from smoothforest.model.ensemble import Ensemble
from smoothforest.model.uncertainty import Uncertainty, rank_for
from smoothforest.tasks.ranges import Bend, Range

_FEWEST_ROWS, _ALWAYS_GIVEN = 3, 0.9


class Widening(NamedTuple):
    """What is added to the error's size, in quadrature: hypot(always, most * tanh(rate * novelty / most))."""

    rate: float = 0.0
    most: float = 1.0
    always: float = 0.0  # a compressed model's error in imitating its original

    def applied(self, sizes: np.ndarray, novelty: np.ndarray | float) -> np.ndarray:
        return np.hypot(sizes, np.hypot(self.always, self.most * np.tanh(novelty * (self.rate / self.most))))


@dataclass(frozen=True, eq=False)
class Intervals(Uncertainty):
    """On the scale that `bend` straightens, an interval is

        prediction + (shift +- quantile of the scores) * size

    so it is skewed in the user's units. It is then cut to the bounds, and always holds the prediction.
    """

    scale: Ensemble  # the expected size of the error near the data, from the columns and then the prediction
    bounds: Range = field(default_factory=Range)
    bend: Bend = field(default_factory=Bend)
    shift: float = 0.0  # from the mean, which is predicted, to the median
    widening: Widening = field(default_factory=Widening)

    @property
    def highest_confidence(self) -> float:
        return max(super().highest_confidence, _ALWAYS_GIVEN * (len(self.scores) >= _FEWEST_ROWS))

    def quantile(self, confidence: float) -> float:
        """Where there are too few rows to count on, errors are taken to be normal."""
        count = len(self.scores)
        if rank_for(confidence, count) <= count or confidence > self.highest_confidence:
            return super().quantile(confidence)
        from scipy.special import stdtrit

        return max(float(self.scores[-1]), float(stdtrit(count, (1 + confidence) / 2)) * self._typical_score)

    def ends(self, X: np.ndarray, predictions: np.ndarray, confidence: float, threads: int = 1) -> np.ndarray:
        quantile, sizes = self.quantile(confidence), self.sizes(X, predictions, threads)
        reaches = np.array([min(self.shift - quantile, 0), max(self.shift + quantile, 0)])
        low, high = self.bend(self.bend.straighten(predictions) + reaches[:, None] * sizes).clip(*self.bounds)
        return np.column_stack([np.minimum(low, predictions), np.maximum(high, predictions)])

    def deviations(self, X: np.ndarray, predictions: np.ndarray, threads: int = 1) -> np.ndarray:
        if len(self.scores) < 2:
            raise ValueError("A standard deviation needs 2 independent left-out rows, and this model has fewer.")
        return self._typical_score * self.sizes(X, predictions, threads) * self.bend.slope_at(predictions)

    def check(
        self, X: np.ndarray, answers: np.ndarray, targets: np.ndarray, confidence: float, threads: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        low, high = self.ends(X, answers, confidence, threads).T
        return (low <= targets[:, 0]) & (targets[:, 0] <= high), high - low

    def sizes(self, X: np.ndarray, predictions: np.ndarray, threads: int = 1) -> np.ndarray:
        near = self.scale.predict(np.column_stack([X, predictions]), threads)
        return self.widening.applied(near, 0.0 if self.support is None else self.support.novelty(X))

    @property
    def _typical_score(self) -> float:
        return float(np.sqrt(np.mean(self.scores.astype(np.float64) ** 2)))
