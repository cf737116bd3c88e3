"""The fitted model: how to read a table, and what to answer for it. It needs no scikit-learn."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from smoothforest.columns.frames import Data
from smoothforest.columns.schema import Schema
from smoothforest.model.column_summary import ColumnSummary
from smoothforest.model.ensemble import Ensemble
from smoothforest.model.predictor import Predictor
from smoothforest.model.uncertainty import Uncertainty
from smoothforest.tasks.task import Task


@dataclass(frozen=True, eq=False)
class Model:
    schema: Schema
    predictor: Predictor
    notes: dict[str, Any] = field(default_factory=dict)  # plain JSON that is saved along, and that no prediction uses
    summary: ColumnSummary | None = None  # of the training columns; files of format 1 have none
    target: str | None = None  # its name, if it was fitted as one of several

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(copy.deepcopy(state))  # joblib may give read-only arrays, which would be compiled for anew

    @property
    def task(self) -> Task:
        return self.predictor.task

    @property
    def classes(self) -> np.ndarray | None:
        return self.task.classes

    @property
    def ensemble(self) -> Ensemble:
        return self.predictor.ensemble

    @property
    def uncertainty(self) -> Uncertainty | None:
        return self.predictor.uncertainty

    def with_parts(self, **parts: Any) -> "Model":
        """A copy whose predictor has another `ensemble` or `uncertainty`."""
        return replace(self, predictor=replace(self.predictor, **parts))

    def predict(self, data: Data, threads: int = 1) -> np.ndarray:
        """Values (rows,), or probabilities (rows, classes)."""
        return self.in_blocks(data, lambda X: self.predictor.predict(X, threads))

    def gradient(self, data: Data, threads: int = 1) -> np.ndarray:
        """(rows, columns[, classes])"""
        slopes = self.in_blocks(data, lambda X: self.predictor.gradient(X, threads))
        slopes[:, ~self.schema.is_numeric] = 0  # an ordered category is a number to the trees alone
        return slopes

    def outside_training(self, data: Data) -> np.ndarray:
        """(rows, columns) booleans: values beyond the training range, new levels, new blanks, and gaps in the data."""
        is_outside = self.schema.outside_training(data)
        support = None if self.uncertainty is None else self.uncertainty.support
        is_always_known = np.array([not column.has_blanks for column in self.schema.columns])

        def is_new(X: np.ndarray) -> np.ndarray:
            is_blank = np.isnan(X) & is_always_known
            return is_blank if support is None else is_blank | (support.gap_columns(X) & ~np.isnan(X))

        return is_outside | np.concatenate([is_new(X) for X in self.schema.blocks(data, warn=False)])

    def predictions_and_deviations(self, data: Data, threads: int = 1) -> np.ndarray:
        """(rows, 2): the prediction and the standard deviation of its error."""
        return self._beside_predictions(data, threads, partial(self.predictor.deviations, threads=threads))

    def predictions_and_intervals(self, data: Data, confidence: float, threads: int = 1) -> np.ndarray:
        """(rows, 3): the prediction, and the low and high ends of its interval."""
        intervals = partial(self.predictor.intervals, confidence=confidence, threads=threads)
        return self._beside_predictions(data, threads, intervals)

    def in_blocks(self, data: Data, of_block: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """A function of encoded rows, applied to a table a block at a time."""
        answers = [of_block(X) for X in self.schema.blocks(data)]
        return answers[0] if len(answers) == 1 else np.concatenate(answers)

    def _beside_predictions(self, data: Data, threads: int, more: Callable[..., np.ndarray]) -> np.ndarray:
        def answer(X: np.ndarray) -> np.ndarray:
            predictions = self.predictor.predict(X, threads)
            return np.column_stack([predictions, more(X, predictions)])

        return self.in_blocks(data, answer)


def position_of(target: str | int, names: Sequence[str | None]) -> int:
    """Of a target that is given by name or by position."""
    if isinstance(target, Integral) and 0 <= int(target) < len(names):
        return int(target)
    if str(target) in names:
        return names.index(str(target))
    known = "There is only one" if names[0] is None else f"They are {', '.join(map(repr, names))}"
    raise ValueError(f"{target!r} is neither the name nor the position of a target. {known}.")


class NeedsOneTarget(ValueError, AttributeError):
    """An AttributeError too, so that `hasattr` finds no attribute that only a model of one target has."""

    @classmethod
    def of(cls, names: Sequence[str | None]) -> "NeedsOneTarget":
        return cls(
            f"This works on one target at a time, and the model has {len(names)}: {', '.join(map(repr, names))}. Take "
            f"one with model.for_target({names[0]!r})."
        )
