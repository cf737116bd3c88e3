"""The fitted model: how to read a table, and what to answer for it. It needs no scikit-learn."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from smoothforest.columns.frames import Data
from smoothforest.columns.schema import Schema
from smoothforest.model.ensemble import Ensemble
from smoothforest.model.uncertainty import Uncertainty, set_scores


@dataclass(frozen=True, eq=False)
class Model:
    schema: Schema
    ensemble: Ensemble
    classes: np.ndarray | None = None  # sorted; None for regression
    uncertainty: Uncertainty | None = None
    notes: dict[str, Any] = field(default_factory=dict)  # plain JSON that is saved along, and that no prediction uses

    def predict(self, data: Data, threads: int = 1) -> np.ndarray:
        """Values (rows,), or probabilities (rows, classes)."""
        return self._answer(data, lambda X: self._predict(X, threads))

    def gradient(self, data: Data, threads: int = 1) -> np.ndarray:
        if self.ensemble.bandwidths is None:
            raise ValueError("Plain trees are flat between their steps. Only a smoothed model has a gradient.")
        return self._answer(data, lambda X: self._known_classes(self.ensemble.gradient(X, threads)))

    def with_std(self, data: Data, threads: int = 1) -> np.ndarray:
        """(rows, 2): the prediction and the standard deviation of its error."""
        return self._with_spread(data, self._calibrated().std_per_scale, threads)

    def with_interval(self, data: Data, confidence: float, threads: int = 1) -> np.ndarray:
        """(rows, 3): the prediction, and the low and high ends of its interval."""
        predictions, half_width = self._with_spread(data, self._calibrated().quantile(confidence), threads).T
        return np.column_stack([predictions, predictions - half_width, predictions + half_width])

    def sets(self, probabilities: np.ndarray, confidence: float) -> np.ndarray:
        """(rows, classes) booleans, for probabilities from `predict`."""
        return set_scores(probabilities) <= self._calibrated().quantile(confidence)

    def _calibrated(self) -> Uncertainty:
        if self.uncertainty is None:
            raise ValueError(
                "This model has no honest measure of its errors, so it gives no intervals or sets. Fit it with "
                "intervals=True where it takes that option, or call calibrate_intervals(X, y) on rows it has not seen."
            )
        return self.uncertainty

    def _with_spread(self, data: Data, factor: float, threads: int) -> np.ndarray:
        def answer(X: np.ndarray) -> np.ndarray:
            predictions = self._predict(X, threads)
            return np.column_stack([predictions, factor * self._calibrated().scales(X, predictions, threads)])

        return self._answer(data, answer)

    def _predict(self, X: np.ndarray, threads: int) -> np.ndarray:
        return self._known_classes(self.ensemble.predict(X, threads))

    def _known_classes(self, answers: np.ndarray) -> np.ndarray:
        """A lone class has one score, like the second of two."""
        return answers[..., 1:] if self.classes is not None and len(self.classes) == 1 else answers

    def _answer(self, data: Data, of_block: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        answers = [of_block(X) for X in self.schema.blocks(data)]
        return answers[0] if len(answers) == 1 else np.concatenate(answers)
