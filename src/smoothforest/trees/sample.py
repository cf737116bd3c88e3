"""The training rows as the compiled loops see them."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from smoothforest.tasks.task import Regression, Task


@dataclass(frozen=True)
class Sample:
    X: np.ndarray  # (rows, columns) float64 in C order; NaN is a blank, and a category is its level's index
    level_starts: np.ndarray  # as in Trees
    targets: np.ndarray  # (rows, outputs): the target, "is the second class" of two, or one indicator per class
    weights: np.ndarray  # (rows,) positive, at most 1
    units: np.ndarray  # (rows,) numbered from 0: the rows of a unit share every bag and fold
    task: Task = field(default_factory=Regression)

    def __len__(self) -> int:
        return len(self.X)

    @property
    def n_columns(self) -> int:
        return int(self.X.shape[1])

    @cached_property
    def n_units(self) -> int:
        return int(self.units.max()) + 1

    @cached_property
    def is_numeric(self) -> np.ndarray:
        return np.diff(self.level_starts) == 0

    @cached_property
    def mean(self) -> np.ndarray:
        """The weighted mean of the targets, exact where they are constant."""
        return self.targets[0] + self.weights @ (self.targets - self.targets[0]) / self.weights.sum()

    @cached_property
    def evidence(self) -> np.ndarray:
        """The weights, scaled to sum to the number of independent observations that they are worth."""
        of_units = np.bincount(self.units, self.weights)
        return self.weights * (of_units.sum() / (of_units @ of_units))

    @cached_property
    def labels(self) -> np.ndarray | None:
        """(rows,) class indices, where there are classes."""
        return self.task.labels_of(self.targets)

    @cached_property
    def is_constant(self) -> bool:
        return bool((self.targets == self.targets[0]).all())

    def with_every_class(self, rows: np.ndarray, left_out: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Left-out rows and their scores or answers, completed by the rows of the classes that they lack.

        A class of one unit is in every bag, so it is never left out, and would seem never to occur. A model without
        that unit could not know it, so its rows get the mean of the others' answers.
        """
        lacking = rows[:0] if self.labels is None else np.flatnonzero(~np.isin(self.labels, self.labels[rows]))
        if not len(lacking):
            return rows, left_out
        return np.append(rows, lacking), np.vstack([left_out, np.tile(left_out.mean(axis=0), (len(lacking), 1))])

    def take(self, rows: np.ndarray) -> "Sample":
        units = np.unique(self.units[rows], return_inverse=True)[1]
        per_row = {name: getattr(self, name)[rows] for name in ("X", "targets", "weights")}
        return replace(self, **per_row, units=units)

    def with_targets(self, targets: np.ndarray) -> "Sample":
        return replace(self, targets=np.ascontiguousarray(targets), task=Regression())

    def folds(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """A fold for each row. Units stay whole, and classes are dealt out evenly."""
        order = rng.permutation(self.n_units)
        if self.labels is not None:
            label_of_unit = np.empty(self.n_units, np.int64)
            label_of_unit[self.units] = self.labels
            order = order[np.argsort(label_of_unit[order], kind="stable")]
        return (np.argsort(order) % count)[self.units]


def some_rows(count: int, most: int, rng: np.random.Generator) -> np.ndarray:
    """All of `count` rows, or a random `most` of them, in order."""
    return np.arange(count) if count <= most else np.sort(rng.choice(count, most, replace=False))
