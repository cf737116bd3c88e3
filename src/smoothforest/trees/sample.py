"""The training rows as the kernels see them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Sample:
    X: np.ndarray  # (rows, columns) float64 in C order; NaN is a blank, and a category is its level's index
    level_starts: np.ndarray  # as in Trees
    targets: np.ndarray  # (rows, outputs): the target, "is the second class" of two, or one indicator per class
    weights: np.ndarray  # (rows,) positive, at most 1
    units: np.ndarray  # (rows,) numbered from 0: the rows of a unit share every bag and fold
    labels: np.ndarray | None = None  # (rows,) class indices, for classifiers
    classes: np.ndarray | None = None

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

    @property
    def plain_link(self) -> str:
        """The link of a mean of trees grown on these targets."""
        return "identity" if self.labels is None else "shares"

    @cached_property
    def is_constant(self) -> bool:
        return bool((self.targets == self.targets[0]).all())

    def rows_of_other_classes(self, rows: np.ndarray) -> np.ndarray:
        """The rows of classes that `rows` lack. A class of one unit is in every bag, so it is never left out."""
        return rows[:0] if self.labels is None else np.flatnonzero(~np.isin(self.labels, self.labels[rows]))

    def take(self, rows: np.ndarray) -> "Sample":
        units = np.unique(self.units[rows], return_inverse=True)[1]
        labels = None if self.labels is None else self.labels[rows]
        per_row = {name: getattr(self, name)[rows] for name in ("X", "targets", "weights")}
        return replace(self, **per_row, units=units, labels=labels)

    def with_targets(self, targets: np.ndarray) -> "Sample":
        return replace(self, targets=np.ascontiguousarray(targets), labels=None, classes=None)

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


def class_targets(labels: np.ndarray, n_classes: int) -> np.ndarray:
    """Two classes need one output only, which halves the work on them."""
    return (labels[:, None] == (np.arange(n_classes) if n_classes != 2 else 1)).astype(np.float64)
