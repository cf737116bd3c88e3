"""A classifier's prediction sets."""

from dataclasses import dataclass

import numpy as np

from smoothforest.model.uncertainty import Uncertainty, rank_for
from smoothforest.tasks.task import Classification


@dataclass(frozen=True, eq=False)
class Sets(Uncertainty):
    """A row's score is as in `set_scores`, for its true class."""

    task: Classification
    of_classes: tuple[np.ndarray, ...] = ()  # each class's own ascending scores; files of format 1 have none

    def thresholds(self, confidence: float, per_class: bool = True) -> np.ndarray:
        """(classes,): the highest score at which each is in a set.

        A class with too few rows for the confidence gets its own worst score, or the common threshold if that is wider.
        """
        thresholds = np.full(len(self.task.classes), self.quantile(confidence), np.float32)
        for label, scores in enumerate(self.of_classes if per_class else ()):
            rank = rank_for(confidence, len(scores))
            thresholds[label] = scores[rank - 1] if rank <= len(scores) else scores.max(initial=thresholds[label])
        return thresholds

    def members(self, probabilities: np.ndarray, confidence: float, per_class: bool = True) -> np.ndarray:
        is_in = set_scores(probabilities) <= self.thresholds(confidence, per_class)
        if (ranks := self.task.ranks) is None:
            return is_in
        lowest, highest = np.where(is_in, ranks, len(ranks)).min(axis=1), np.where(is_in, ranks, 0).max(axis=1)
        return (lowest[:, None] <= ranks) & (ranks <= highest[:, None])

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
