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
    monotonic: tuple[int, ...] | None = None  # by column: 1 where the answer may not fall, -1 where it may not rise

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
    def is_free(self) -> np.ndarray:
        """By column: whether it has no monotonic constraint."""
        return np.ones(self.n_columns, bool) if self.monotonic is None else np.array(self.monotonic) == 0

    @cached_property
    def mean(self) -> np.ndarray:
        """The weighted mean of the targets, exact where they are constant."""
        return self.targets[0] + self.weights @ (self.targets - self.targets[0]) / self.weights.sum()

    @cached_property
    def evidence(self) -> np.ndarray:
        """The weights, scaled to sum to the number of independent observations that they are worth.

        The m rows of a unit are worth m / (1 + (m - 1) * likeness): one if they are copies, and m if they are unlike.
        """
        of_units = np.bincount(self.units, self.weights)
        alike = of_units @ of_units
        return self.weights * (of_units.sum() / (alike + (1 - self.likeness) * (self.weights @ self.weights - alike)))

    @cached_property
    def likeness(self) -> float:
        """The share of the targets' variance that lies between units, and not within them."""
        if self.n_units == len(self) or self.is_constant:
            return 1.0
        deviations = self.targets - self.mean
        deviations /= np.abs(deviations).max()
        means = sums_by(self.units, deviations) / np.bincount(self.units)[:, None]
        within = ((deviations - means[self.units]) ** 2).sum() / (len(self) - self.n_units)
        return float(np.clip(1 - within / deviations.var(axis=0).sum(), 0.05, 1))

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

    def some_units(self, most: int, rng: np.random.Generator) -> np.ndarray:
        """At most so many rows, in order. Units are taken whole, or thinned if they are few."""
        if len(self) <= most:
            return np.arange(len(self))
        rows = rng.permutation(len(self))
        rows = rows[np.argsort(rng.permutation(self.n_units)[self.units[rows]], kind="stable")]
        starts = np.flatnonzero(np.diff(self.units[rows], prepend=-1))
        within_unit = np.arange(len(rows)) - np.repeat(starts, np.diff(starts, append=len(rows)))
        return np.sort(rows[within_unit < max(10, most // self.n_units)][:most])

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


def sums_by(numbers: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(numbers, outputs): the sum of the rows of `values` that have each number."""
    return np.column_stack([np.bincount(numbers, output) for output in values.T])
