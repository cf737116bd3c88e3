"""Regression and classification, each with the behaviour in which it differs from the other.

Targets are (rows, outputs), as scores are. Answers are values (rows,) or probabilities (rows, classes).
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from smoothforest.tasks.links import Bounded, Identity, Link, Shares, Softmax
from smoothforest.tasks.ranges import Range


class Task(ABC):
    name: ClassVar[str]
    links: ClassVar[tuple[type[Link], ...]]  # those that give this task's answers
    plain_link: ClassVar[Link]  # of a mean of trees grown on the targets
    classes: np.ndarray | None

    @property
    def n_outputs(self) -> int:
        return 1

    def labels_of(self, targets: np.ndarray) -> np.ndarray | None:
        """The class index of each row, where there are classes."""
        return None

    def for_user(self, answers: np.ndarray) -> np.ndarray:
        """A link's answers, or their gradient, in the shape that the user expects."""
        return answers

    def as_targets(self, answers: np.ndarray) -> np.ndarray:
        return answers.reshape(len(answers), -1)[:, -self.n_outputs :]

    def squared_errors(self, targets: np.ndarray, answers: np.ndarray, unit: float = 1.0) -> np.ndarray:
        """Of each row. For classes this is the Brier score: up to 1 for two classes, and up to 2 for more."""
        return (((self.as_targets(answers) - targets) / unit) ** 2).sum(axis=1)

    @abstractmethod
    def in_user_terms(self, targets: np.ndarray) -> np.ndarray:
        """The targets as `fit` was given them."""


@dataclass(frozen=True, eq=False)
class Regression(Task):
    name = "regression"
    links = (Identity, Bounded)
    plain_link = Identity()
    classes = None
    bounds: Range = field(default_factory=Range)  # that every possible target respects

    def in_user_terms(self, targets: np.ndarray) -> np.ndarray:
        return targets[:, 0]


@dataclass(frozen=True, eq=False)
class Classification(Task):
    name = "classification"
    links = (Shares, Softmax)
    plain_link = Shares()
    classes: np.ndarray  # sorted
    ranks: np.ndarray | None = None  # of each class, from 0, if they have an order

    @property
    def n_outputs(self) -> int:
        """Two classes need one output only, which halves the work on them."""
        return 1 if len(self.classes) == 2 else len(self.classes)

    def targets_of(self, labels: np.ndarray) -> np.ndarray:
        """An indicator for each class, or for the second of two."""
        return (labels[:, None] == np.arange(len(self.classes))[-self.n_outputs :]).astype(np.float64)

    def labels_of(self, targets: np.ndarray) -> np.ndarray:
        return targets[:, 0].astype(np.int64) if len(self.classes) == 2 else targets.argmax(axis=1)

    def for_user(self, answers: np.ndarray) -> np.ndarray:
        return answers[..., -len(self.classes) :]  # a lone class has one score, like the second of two

    def in_user_terms(self, targets: np.ndarray) -> np.ndarray:
        return self.classes[self.labels_of(targets)]


def task_for(classes: np.ndarray | None) -> Task:
    return Regression() if classes is None else Classification(classes)
