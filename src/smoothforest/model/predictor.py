"""Everything that a fitted model can answer for encoded rows: float64 matrices, as a schema makes them."""

from dataclasses import dataclass

import numpy as np

from smoothforest.model.ensemble import Ensemble
from smoothforest.model.intervals import Intervals
from smoothforest.model.sets import Sets
from smoothforest.model.uncertainty import Uncertainty
from smoothforest.tasks.task import Task

_NOT_CALIBRATED = (
    "This model has no honest measure of its errors, so it gives no intervals or sets. Fit it with "
    "intervals=True where it takes that option, or call calibrate_intervals(X, y) on rows it has not seen."
)


@dataclass(frozen=True, eq=False)
class Predictor:
    task: Task
    ensemble: Ensemble
    uncertainty: Uncertainty | None = None

    def predict(self, X: np.ndarray, threads: int = 1) -> np.ndarray:
        """Values (rows,), or probabilities (rows, classes)."""
        return self.task.for_user(self.ensemble.predict(X, threads))

    def gradient(self, X: np.ndarray, threads: int = 1) -> np.ndarray:
        if self.ensemble.bandwidths is None:
            raise ValueError("Plain trees are flat between their steps. Only a smoothed model has a gradient.")
        return self.task.for_user(self.ensemble.gradient(X, threads))

    def deviations(self, X: np.ndarray, predictions: np.ndarray, threads: int = 1) -> np.ndarray:
        """(rows,): the standard deviations of the errors of these rows' predictions."""
        return self._intervals().deviations(X, predictions, threads)

    def intervals(self, X: np.ndarray, predictions: np.ndarray, confidence: float, threads: int = 1) -> np.ndarray:
        """(rows, 2): the low and high ends."""
        return self._intervals().ends(X, predictions, confidence, threads)

    def sets(self, probabilities: np.ndarray, confidence: float, per_class: bool = True) -> np.ndarray:
        """(rows, classes) booleans, for probabilities from `predict`."""
        if not isinstance(self.uncertainty, Sets):
            raise ValueError(_NOT_CALIBRATED)
        return self.uncertainty.members(probabilities, confidence, per_class)

    def _intervals(self) -> Intervals:
        if not isinstance(self.uncertainty, Intervals):
            raise ValueError(_NOT_CALIBRATED)
        return self.uncertainty
